// SPDX-License-Identifier: GPL-2.0
/*
 * A uprobe overwrites one byte with INT3, and has the kernel run or imitate the
 * instruction that began there. That corrupts the program if the byte is data or
 * lies inside an instruction, if the kernel gets the instruction wrong, or if the
 * program looks at its own code. So a place is refused unless all of this holds:
 *
 *  - The file tells the bounds of the function, and its tables agree on them.
 *  - Decoding in order from the function's start comes to the place.
 *  - The function's branches lead there too, or else the place is known to be code.
 *  - The instruction is of a kind that code.c lists.
 */
#include "symbols/place.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "symbols/code.h"
#include "symbols/self_check.h"
#include "symbols/unwind.h"
#include "util/array.h"
#include "util/error.h"

/* What is known of one byte of a function */
enum {
	/* Decoding in order from the function's start finds an instruction that begins here. */
	BYTE_DECODED = 1,
	/* That instruction is of a kind that the kernel runs rightly. */
	BYTE_LISTED = 2,
	/* The branches lead to an instruction that begins here. */
	BYTE_REACHED = 4,
	/* The branches lead to an instruction that has this as a later byte. */
	BYTE_INSIDE = 8,
};

struct proof {
	/* This is a link-time address, as in struct code. */
	uint64_t start, size;
	unsigned char *bytes;
	/* @start may begin no instruction, or a symbol begins inside one. */
	bool contradicted;
	/* It decodes from end to end, and shows no sign of data among its instructions. */
	bool looks_like_code;
};

struct proofs {
	/* This says why nothing in the file may be probed, or is NULL. */
	const char *refusal;
	struct address_range self_checked;
	/* A tree of struct proof, for tsearch() */
	void *functions;
};

static bool has_text_relocations(const struct binary *binary)
{
	GElf_Shdr header;
	Elf_Data *dynamic = binary_section(binary, ".dynamic", &header);
	GElf_Dyn entry;

	for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL)))
			return true;
	return false;
}

static const char *refusal_of_file(const struct binary *binary)
{
	GElf_Ehdr header;

	if (gelf_getclass(binary->elf) == ELFCLASS32)
		return "it is 32-bit code, whose trace cannot be decoded past a probe";
	if (!gelf_getehdr(binary->elf, &header) || header.e_machine != EM_X86_64)
		return "it is not x86-64 code";
	/* The kernel would run the instruction as the file has it, without its relocation. */
	if (has_text_relocations(binary))
		return "its file has text relocations, so the code that runs is not the file's";
	return NULL;
}

static struct proofs *proofs_of(struct binary *binary)
{
	if (!binary->proofs) {
		binary->proofs = xcalloc(1, sizeof(*binary->proofs));
		binary->proofs->refusal = refusal_of_file(binary);
		binary->proofs->self_checked = self_checked_code(binary);
	}
	return binary->proofs;
}

static void free_proof(void *proof)
{
	free(((struct proof *)proof)->bytes);
	free(proof);
}

void proofs_free(struct proofs *proofs)
{
	if (proofs)
		tdestroy(proofs->functions, free_proof);
	free(proofs);
}

static unsigned char *byte_at(const struct proof *proof, uint64_t address)
{
	return &proof->bytes[address - proof->start];
}

static void decode_in_order(struct proof *proof, const struct code *code)
{
	bool reads_itself = false, points_into_itself = false, jumps_by_pointer = false;
	uint64_t end = code->start;

	for_each_instruction(at, code) {
		*byte_at(proof, at.address) = BYTE_DECODED | (at.is_listed ? BYTE_LISTED : 0);
		reads_itself |= code_holds(code, at.memory);
		points_into_itself |= at.constant != code->start && code_holds(code, at.constant);
		jumps_by_pointer |= at.flow == FLOW_JUMP && !at.target;
		end = at.next;
	}
	/* An interpreter takes the addresses of its own labels in order to jump to them. */
	proof->looks_like_code = end == code->start + proof->size && !reads_itself &&
				 (!points_into_itself || jumps_by_pointer);
}

static bool leads_to_next(const struct code *code, const struct instruction *at)
{
	/* A call into the function's own middle never comes back, and may have data after it. */
	if (at->flow == FLOW_CALL)
		return at->target == code->start || !code_holds(code, at->target);
	return at->flow == FLOW_NEXT || at->flow == FLOW_BRANCH;
}

static void follow_branches(struct proof *proof, const struct code *code, uint64_t entry)
{
	uint64_t *pending = NULL;
	size_t count = 0;

	*ARRAY_APPEND(pending, count) = entry;
	for (size_t i = 0; i < count; i++) {
		struct instruction at = { .next = pending[i] };

		while (code_holds(code, at.next) && !(*byte_at(proof, at.next) & BYTE_REACHED) &&
		       code_decode(code, at.next, &at)) {
			*byte_at(proof, at.address) |= BYTE_REACHED;
			for (uint64_t later = at.address + 1; later < at.next; later++)
				*byte_at(proof, later) |= BYTE_INSIDE;
			proof->looks_like_code &= !!(*byte_at(proof, at.address) & BYTE_DECODED);
			if (code_holds(code, at.target))
				*ARRAY_APPEND(pending, count) = at.target;
			if (!leads_to_next(code, &at))
				break;
		}
	}
	free(pending);
}

/* Assembly code may have several entries, each with its symbol, in one function's bounds. */
static void follow_symbols(struct proof *proof, const struct code *code)
{
	const struct symbol_table *table = binary_symbols(code->binary);
	uint64_t offset = binary_offset_of(code->binary, code->start, PF_X);

	for (size_t i = BISECT(n, table->count, table->symbols[n].address < offset);
	     i < table->count && table->symbols[i].address - offset < code->size; i++) {
		uint64_t entry = code->start + (table->symbols[i].address - offset);

		proof->contradicted |= entry != code->start && !(*byte_at(proof, entry) & BYTE_DECODED);
		follow_branches(proof, code, entry);
	}
}

static int compare_proofs(const void *left, const void *right)
{
	const struct proof *a = left, *b = right;

	return a->start == b->start ? ORDER(a->size, b->size) : ORDER(a->start, b->start);
}

static const struct proof *proof_of(struct binary *binary, const struct bounds *bounds)
{
	const struct proof key = { .start = bounds->start, .size = bounds->size };
	struct proof **known = tfind(&key, &binary->proofs->functions, compare_proofs), *proof;
	struct code code;

	if (known)
		return *known;
	proof = xmemdup(&key, sizeof(key), sizeof(key));
	proof->bytes = xcalloc(proof->size, 1);
	/*
	 * The unwind entry of the signal trampoline begins a byte early, so
	 * its start is no instruction.
	 */
	proof->contradicted = unwind_is_signal_frame(binary, proof->start);
	code_read(binary, bounds, &code);
	decode_in_order(proof, &code);
	follow_branches(proof, &code, code.start);
	follow_symbols(proof, &code);
	code_free(&code);
	if (!tsearch(proof, &binary->proofs->functions, compare_proofs))
		xmalloc_failed(sizeof(*proof));
	return proof;
}

static bool is_usdt_site(const struct binary *binary, uint64_t offset)
{
	struct usdt_note *notes;
	size_t count = binary_usdt_notes(binary, &notes);

	while (count && notes[count - 1].offset != offset)
		count--;
	free(notes);
	return count;
}

/*
 * No branch leads to the cases of a switch, or to the code that catches an exception.
 * Something else must tell those from data: Go's compiler puts no data in a function,
 * nor a linker in the PLT; or the unwind tables describe a frame there; or the assembler
 * has noted a USDT probe.
 */
static bool is_vouched_for(struct binary *binary, const struct bounds *bounds, uint64_t address)
{
	if (bounds->is_plt)
		return true;
	if (bounds->go)
		return !bounds->go->assembly;
	/* The tables change at the end of an instruction, so a frame may end just before a return. */
	return unwind_frame_at(binary, address) == FRAME_SET_UP ||
	       unwind_frame_at(binary, address - 1) == FRAME_SET_UP ||
	       is_usdt_site(binary, binary_offset_of(binary, address, PF_X));
}

static int check_in_function(struct binary *binary, const struct bounds *bounds, uint64_t address)
{
	const struct proof *proof = proof_of(binary, bounds);
	unsigned char byte = *byte_at(proof, address);

	if (proof->contradicted ||
	    (bounds->inner_start != bounds->start &&
	     (bounds->go || !(*byte_at(proof, bounds->inner_start) & BYTE_DECODED))))
		return fail(EINVAL, "the file's tables disagree on where the function begins");
	if (!(byte & BYTE_DECODED) || (byte & BYTE_INSIDE))
		return fail(EINVAL, "no instruction is known to begin there");
	if (!(byte & BYTE_REACHED) &&
	    !(proof->looks_like_code && is_vouched_for(binary, bounds, address)))
		return fail(EINVAL, "no branch leads there, so it may be data");
	if (!(byte & BYTE_LISTED))
		return fail(EOPNOTSUPP, "the kernel may not run the instruction there rightly");
	return 0;
}

int place_check(struct binary *binary, uint64_t offset)
{
	const struct proofs *proofs = proofs_of(binary);
	uint64_t address = binary_address_of(binary, offset);
	struct bounds bounds;

	if (proofs->refusal)
		return fail(ENOEXEC, "%s", proofs->refusal);
	if (!address)
		return fail(EINVAL, "the file has no code there");
	if (binary_offset_of(binary, address, PF_W))
		return fail(EINVAL, "its code is writable, and the kernel sets no probe in such code");
	if (address >= proofs->self_checked.start && address < proofs->self_checked.end)
		return fail(EINVAL, "it is in a FIPS module, which checks that its code is unchanged");
	if (!code_find_bounds(binary, address, &bounds))
		return fail(EINVAL, "neither symbols nor unwind tables tell of a function there");
	return check_in_function(binary, &bounds, address);
}

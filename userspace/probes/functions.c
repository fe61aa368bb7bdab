// SPDX-License-Identifier: GPL-2.0
#include "probes/functions.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/match.h"
#include "symbols/unwind.h"
#include "util/array.h"
#include "util/error.h"

/* Go compares with the limit of the stack within so many instructions of the entry. */
#define GO_CHECK_INSTRUCTIONS 5

struct site site_at(struct binary *binary, uint64_t address)
{
	uint64_t offset = binary_offset_of(binary, address, PF_X);

	return (struct site){ .binary = binary, .address = offset,
			      .symbol = symbol_table_at(&binary->table, offset) };
}

static const struct symbol *go_function_of(const struct site *site)
{
	return site->binary ? symbol_table_at(&site->binary->go_table, site->address) : NULL;
}

bool site_is_go(const struct site *site)
{
	const struct symbol *function = go_function_of(site);

	return function && !function->assembly;
}

bool find_probe_place(struct binary *binary, uint64_t address, struct instruction *place)
{
	struct code code;
	bool found = false;

	code_read_from(binary, address, &code);
	for_each_instruction(instruction, &code) {
		*place = instruction;
		found = instruction.can_be_probed;
		if (found || instruction.flow != FLOW_NEXT || instruction.changes_sp)
			break;
	}
	code_free(&code);
	return found;
}

/* If the stack is too small, a Go function has it moved and then jumps back to its own entry. */
static uint64_t after_go_stack_check(struct binary *binary, uint64_t entry)
{
	unsigned int left = GO_CHECK_INSTRUCTIONS;
	uint64_t after = entry;
	bool checked = false;
	struct code code;

	code_read_from(binary, entry, &code);
	for_each_instruction(instruction, &code) {
		if (checked && instruction.flow == FLOW_BRANCH)
			after = instruction.next;
		if (checked || instruction.changes_sp || !left--)
			break;
		checked = instruction.checks_go_stack;
	}
	code_free(&code);
	return after;
}

bool move_to_entry_probe(struct site *site)
{
	struct instruction place;
	uint64_t address;

	if (!site->binary)
		return true;
	address = binary_address_of(site->binary, site->address);
	if (site_is_go(site) && go_function_of(site)->address == site->address)
		address = after_go_stack_check(site->binary, address);
	if (!find_probe_place(site->binary, address, &place))
		return false;
	site->address = binary_offset_of(site->binary, place.address, PF_X);
	return true;
}

static int check_entry(struct site site, const char *name)
{
	if (move_to_entry_probe(&site))
		return 0;
	return fail(EINVAL, "%s begins with no instruction that the kernel can probe safely\n"
		    "  Name a function that calls it.", name);
}

static bool begins_instruction(const struct code *code, uint64_t address)
{
	for_each_instruction(instruction, code)
		if (instruction.address == address)
			return true;
	return false;
}

static bool keeps_return_address(const char *name)
{
	static const char *const names[] = { "setjmp", "sigsetjmp", "getcontext", "swapcontext" };

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

/* An offset is taken on trust only where the file says nothing of the code there. */
static int check_offset(const struct site *site, const char *name, enum function_use use)
{
	uint64_t start = site->symbol ? site->symbol->address : site->address;
	struct code code = { 0 };
	int err = 0;

	if (site->binary && (!site->symbol || start != site->address)) {
		uint64_t address = binary_address_of(site->binary, site->address);

		if (code_read_function(site->binary, address, &code)) {
			start = site->address - (address - code.start);
			if (!begins_instruction(&code, address))
				err = fail(EINVAL, "no instruction begins at %s, so a probe there would "
					   "corrupt the program; 'objdump -dF' lists the offsets", name);
		}
		code_free(&code);
	}
	if (use != USE_PLACE && start != site->address)
		return fail(EINVAL, "%s is inside %s, which starts at 0x%" PRIx64, name,
			    site->symbol ? site->symbol->name : "a function", start);
	return err;
}

/* The program's first instruction has no caller, and a cold part is jumped to from its function. */
static bool is_called(const struct site *site)
{
	uint64_t address;
	GElf_Ehdr header;

	if (site->symbol && symbol_is_cold_part(site->symbol))
		return false;
	if (!site->binary)
		return true;
	address = binary_address_of(site->binary, site->address);
	return !(gelf_getehdr(site->binary->elf, &header) && header.e_entry == address) &&
	       unwind_frame_at(site->binary, address) != FRAME_SET_UP;
}

/* Calls in Go are known by their goroutine, which only compiled code is sure to keep in R14. */
static int check_go_calls(const struct site *site, const char *name)
{
	if (!binary_is_go(site->binary))
		return 0;
	if (!site->binary->go_table.count)
		return fail(EINVAL, "%s was not built by Go 1.18 or later for x86-64, so the ends of "
			    "its calls cannot be found\n  call: and usdt: triggers work.",
			    site->binary->path);
	if (go_function_of(site) && !site_is_go(site))
		return fail(EINVAL, "%s is Go assembly, so the ends of its calls cannot be found\n"
			    "  Name a function that calls it, or use call: or span:.", name);
	return 0;
}

/*
 * A uretprobe replaces the word at the top of the stack, which it takes for the
 * return address, with that of a trampoline. Some programs read that word.
 */
static int check_return_probe(const struct site *site, const char *name)
{
	struct binary *binary = site->binary;

	if (site->symbol && keeps_return_address(site->symbol->name))
		return fail(EINVAL, "%s keeps its return address, so a return probe would crash it",
			    name);
	if (binary_is_go(binary))
		return fail(EINVAL,
			    "%s is a Go program, which moves its stacks: a return probe would crash it\n"
			    "  slow:, call: and usdt: triggers are safe.",
			    binary->path);
	if (binary_uses_exceptions(binary))
		warning("%s uses exceptions: one that is thrown through %s while it is probed ends the program",
			binary->path, name);
	return 0;
}

static int check_use(const struct site *site, const char *name, enum function_use use)
{
	int err = check_offset(site, name, use);

	if (!err)
		err = check_entry(*site, name);
	if (err || use == USE_PLACE)
		return err;
	if (!is_called(site))
		return fail(EINVAL, "%s is not called, so it has no return to wait for\n"
			    "  call: and span: triggers work there.", name);
	if (!site->binary)
		return 0;
	return use == USE_CALLS ? check_go_calls(site, name) : check_return_probe(site, name);
}

static bool begins_function(struct binary *binary, uint64_t address)
{
	struct code code;
	bool begins = binary_offset_of(binary, address, PF_X) &&
		      code_read_function(binary, address, &code);

	if (begins) {
		begins = code.start == address;
		code_free(&code);
	}
	return begins;
}

/*
 * The code of an IFUNC returns the address of the variant that suits the CPU.
 * Probing every function whose address it takes covers whichever one a process
 * has chosen or will choose, and nothing of the target's has to be run. One that
 * makes an indirect call may find its variant elsewhere, as in the vDSO.
 */
static int add_variants(const struct site *ifunc, const char *name, struct sites *sites)
{
	struct binary *binary = ifunc->binary;
	bool found = false, calls = false;
	struct code code;

	code_read_function(binary, binary_address_of(binary, ifunc->address), &code);
	for_each_instruction(instruction, &code)
		calls |= instruction.flow == FLOW_CALL && !instruction.target;
	for_each_instruction(instruction, &code) {
		if (!calls && instruction.constant && begins_function(binary, instruction.constant)) {
			struct site variant = site_at(binary, instruction.constant);
			int err = check_entry(variant, name);

			if (err) {
				code_free(&code);
				return err;
			}
			sites_add(sites, &variant);
			found = true;
		}
	}
	code_free(&code);
	return found ? 0 : fail(EINVAL, "'%s' in %s is an IFUNC whose implementation is not among "
				"the functions that it names, and may be in the vDSO\n"
				"  Name the implementation, or a function that calls it.",
				name, binary->path);
}

int find_functions(struct resolver *resolver, const char *name, const char *binary,
		   enum function_use use, struct sites *sites)
{
	struct sites named = { 0 };
	int err = resolve_function(resolver, name, binary, &named);

	for (size_t i = 0; i < named.count; i++) {
		const struct site *site = &named.sites[i];
		int refusal = err ?: check_use(site, name, use);

		if (!refusal && site->symbol && site->symbol->indirect)
			refusal = add_variants(site, name, sites);
		else if (!refusal)
			sites_add(sites, site);
		/* A wildcard stands for those of its functions that will do. */
		if (!strchr(name, '*') || (i + 1 == named.count && !sites->count))
			err = refusal;
	}
	free(named.sites);
	return err;
}

int find_entry_probes(struct resolver *resolver, const char *name, const char *binary,
		      struct sites *sites)
{
	int err = find_functions(resolver, name, binary, USE_PLACE, sites);

	for (size_t i = 0; i < sites->count; i++)
		move_to_entry_probe(&sites->sites[i]);
	return err;
}

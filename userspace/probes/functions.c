// SPDX-License-Identifier: GPL-2.0
#include "probes/functions.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/match.h"
#include "symbols/place.h"
#include "symbols/unwind.h"
#include "util/array.h"
#include "util/error.h"

/* A Go function checks its stack's limit within this many instructions of its entry. */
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

int find_probe_place(struct binary *binary, uint64_t address, struct instruction *place)
{
	int err = place_check(binary, binary_offset_of(binary, address, PF_X));
	bool changed = false;
	struct code code;

	*place = (struct instruction){ .next = address };
	code_read_function(binary, address, &code);
	while (code_decode(&code, place->next, place) && err == -EOPNOTSUPP &&
	       place->flow == FLOW_NEXT && !place->changes_sp && code_holds(&code, place->next)) {
		changed |= place->changes_argument;
		err = place_check(binary, binary_offset_of(binary, place->next, PF_X));
	}
	code_free(&code);
	place->changes_argument = changed;
	return err;
}

/* If the stack is too small, a Go function has it moved and then jumps back to its own entry. */
static uint64_t after_go_stack_check(struct binary *binary, uint64_t entry)
{
	unsigned int left = GO_CHECK_INSTRUCTIONS;
	uint64_t after = entry;
	bool checked = false;
	struct code code;

	code_read_function(binary, entry, &code);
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

int move_to_entry_probe(struct site *site)
{
	struct instruction place;
	uint64_t address;
	int err;

	if (!site->binary)
		return 0;
	address = binary_address_of(site->binary, site->address);
	if (site_is_go(site) && go_function_of(site)->address == site->address)
		address = after_go_stack_check(site->binary, address);
	err = find_probe_place(site->binary, address, &place);
	if (err == -EOPNOTSUPP)
		return fail(EOPNOTSUPP, "it begins with no instruction that the kernel runs rightly "
			    "under a probe\n  Name a function that calls it.");
	if (err)
		return err;
	site->address = binary_offset_of(site->binary, place.address, PF_X);
	site->arguments_lost = place.changes_argument;
	return 0;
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

static int check_is_entry(const struct site *site)
{
	uint64_t start = site->symbol ? site->symbol->address : site->address, address;
	struct bounds bounds;

	if (site->binary && !(site->symbol && start == site->address)) {
		address = binary_address_of(site->binary, site->address);
		if (code_find_bounds(site->binary, address, &bounds))
			start = site->address - (address - bounds.start);
	}
	if (start != site->address)
		return fail(EINVAL, "it is inside %s, which starts at 0x%" PRIx64,
			    site->symbol ? site->symbol->name : "a function", start);
	return 0;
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
static int check_go_calls(const struct site *site)
{
	if (!binary_is_go(site->binary))
		return 0;
	if (!site->binary->go_table.count)
		return fail(EINVAL, "its file has no table of functions from Go 1.18 or later, so the "
			    "ends of its calls cannot be found\n  call: and usdt: triggers work.");
	if (go_function_of(site) && !site_is_go(site))
		return fail(EINVAL, "it is Go assembly, so the ends of its calls cannot be found\n"
			    "  Name a function that calls it, or use call: or span:.");
	return 0;
}

/*
 * A uretprobe replaces the word at the top of the stack, which it takes for the
 * return address, with that of a trampoline. Some programs read that word.
 */
static int check_return_probe(const struct site *site)
{
	if (site->symbol && keeps_return_address(site->symbol->name))
		return fail(EINVAL, "it keeps its return address, so a return probe would crash it");
	if (binary_is_go(site->binary))
		return fail(EINVAL, "its file is a Go program, which moves its stacks: a return probe "
			    "would crash it\n  slow:, call: and usdt: triggers are safe.");
	return 0;
}

static int check_place(struct site site, enum function_use use)
{
	if (use == USE_ENTRY || use == USE_CALLS)
		return move_to_entry_probe(&site);
	return site.binary ? place_check(site.binary, site.address) : 0;
}

static int check_use(const struct site *site, enum function_use use)
{
	int err = check_place(*site, use);

	if (err || use == USE_PLACE || use == USE_ENTRY)
		return err;
	err = check_is_entry(site);
	if (err)
		return err;
	if (!is_called(site))
		return fail(EINVAL, "it is not called, so it has no return to wait for\n"
			    "  call: and span: triggers work there.");
	if (!site->binary)
		return 0;
	return use == USE_CALLS ? check_go_calls(site) : check_return_probe(site);
}

static bool begins_function(struct binary *binary, uint64_t address)
{
	struct bounds bounds;

	return code_find_bounds(binary, address, &bounds) && bounds.inner_start == address;
}

/*
 * The code of an IFUNC returns the address of the variant that suits the CPU.
 * Probing every function whose address it takes covers whichever one a process
 * has chosen or will choose, and nothing of the target's has to be run. One that
 * makes an indirect call may find its variant elsewhere, as in the vDSO.
 */
static void find_variants(const struct site *ifunc, struct sites *variants)
{
	struct binary *binary = ifunc->binary;
	bool calls = false;
	struct code code;

	code_read_function(binary, binary_address_of(binary, ifunc->address), &code);
	for_each_instruction(instruction, &code)
		calls |= instruction.flow == FLOW_CALL && !instruction.target;
	for_each_instruction(instruction, &code) {
		if (!calls && instruction.constant && begins_function(binary, instruction.constant)) {
			struct site variant = site_at(binary, instruction.constant);

			sites_add(variants, &variant);
		}
	}
	code_free(&code);
}

static int admit_variants(const struct site *ifunc, enum function_use use, struct sites *sites)
{
	struct sites variants = { 0 };
	int err = 0;

	find_variants(ifunc, &variants);
	if (!variants.count)
		return fail(EINVAL, "it is an IFUNC whose implementation is not among the functions "
			    "that it names, and may be in the vDSO\n"
			    "  Name the implementation, or a function that calls it.");
	for (size_t i = 0; !err && i < variants.count; i++)
		err = check_use(&variants.sites[i], use);
	for (size_t i = 0; !err && i < variants.count; i++)
		sites_add(sites, &variants.sites[i]);
	free(variants.sites);
	return err ? fail(-err, "it is an IFUNC, and for one of its variants, %s", error_text()) : 0;
}

int function_admit(const struct site *function, enum function_use use, struct sites *sites)
{
	int err = check_use(function, use);

	if (err)
		return err;
	if (function->symbol && function->symbol->indirect)
		return admit_variants(function, use, sites);
	sites_add(sites, function);
	return 0;
}

static void warn_of_exceptions(const struct sites *sites, const char *name)
{
	for (size_t i = 0; i < sites->count; i++) {
		const struct binary *binary = sites->sites[i].binary;

		if (binary && (!i || binary != sites->sites[i - 1].binary) &&
		    binary_uses_exceptions(binary))
			warning("%s uses exceptions: one that is thrown through %s while it is probed ends the program",
				binary->path, name);
	}
}

static int admit_all(const struct sites *named, const char *name, enum function_use use,
		     struct sites *sites)
{
	size_t left_out = 0;

	for (const struct site *site = named->sites; site < named->sites + named->count; site++) {
		const char *file = site->binary ? site->binary->path : KERNEL_BINARY;
		int err = function_admit(site, use, sites);

		/* A wildcard fails only if none of its functions can be probed. */
		if (err && (!strchr(name, '*') || ++left_out == named->count))
			return fail(-err, "cannot probe '%s' in %s: %s", name, file, error_text());
	}
	if (left_out)
		warning("'%s' leaves out %zu of its %zu functions, which cannot be probed; "
			"'ptcap list' says which and why", name, left_out, named->count);
	return 0;
}

int find_functions(struct resolver *resolver, const char *name, const char *binary,
		   enum function_use use, struct sites *sites)
{
	struct sites named = { 0 };
	int err = resolve_function(resolver, name, binary, &named);

	if (!err)
		err = admit_all(&named, name, use, sites);
	if (!err && use == USE_RETURN_PROBE)
		warn_of_exceptions(sites, name);
	free(named.sites);
	return err;
}

int find_entry_probes(struct resolver *resolver, const char *name, const char *binary,
		      struct sites *sites)
{
	int err = find_functions(resolver, name, binary, USE_ENTRY, sites);

	for (size_t i = 0; !err && i < sites->count; i++)
		err = move_to_entry_probe(&sites->sites[i]);
	return err;
}

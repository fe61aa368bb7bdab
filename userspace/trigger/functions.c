// SPDX-License-Identifier: GPL-2.0
/*
 * A uretprobe replaces the word at the top of the stack, which it takes for the
 * return address, with that of a trampoline. These checks find the cases where
 * it is no return address, or where the program reads it.
 */
#include "trigger/functions.h"

#include <errno.h>
#include <inttypes.h>

#include "symbols/match.h"
#include "util/array.h"
#include "util/error.h"

static bool keeps_return_address(const char *name)
{
	static const char *const names[] = { "setjmp", "sigsetjmp", "getcontext", "swapcontext" };

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static bool is_entry_point(const struct site *site)
{
	GElf_Ehdr header;

	return gelf_getehdr(site->binary->elf, &header) && header.e_entry &&
	       binary_offset_of(site->binary, header.e_entry, PF_X) == site->address;
}

static int check_return_probe(const struct site *site, const char *name)
{
	const struct symbol *symbol = site->symbol;
	struct binary *binary = site->binary;

	if (symbol && symbol->address != site->address)
		return fail(EINVAL, "%s is inside %s, which starts at 0x%" PRIx64, name,
			    symbol->name, symbol->address);
	if ((symbol && symbol_is_cold_part(symbol)) || (binary && is_entry_point(site)))
		return fail(EINVAL, "%s is not called, so it has no return to wait for", name);
	if (!binary)
		return 0;
	if (symbol && keeps_return_address(symbol->name))
		return fail(EINVAL, "%s keeps its return address, so a return probe would crash it",
			    name);
	if (binary_has_section(binary, ".go.buildinfo"))
		return fail(EINVAL,
			    "%s is a Go program, which moves its stacks: a return probe would crash it\n"
			    "  call: and usdt: triggers are safe.",
			    binary->path);
	if (binary_uses_exceptions(binary))
		warning("%s uses exceptions: one that is thrown through %s while it is probed ends the program",
			binary->path, name);
	return 0;
}

int find_probe_sites(struct resolver *resolver, const char *name, const char *binary,
		     bool on_return, struct sites *sites)
{
	int err = resolve_function(resolver, name, binary, sites);

	for (size_t i = 0; on_return && i < sites->count && !err; i++)
		err = check_return_probe(&sites->sites[i], name);
	return err;
}

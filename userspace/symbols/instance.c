// SPDX-License-Identifier: GPL-2.0
#include "symbols/instance.h"

#include <stdlib.h>

#include "symbols/match.h"
#include "util/array.h"

struct arguments_search {
	uint64_t address;
	const char *arguments;
};

static int take_arguments(Dwarf_Die *function, void *context)
{
	struct arguments_search *search = context;

	if (dwarf_haspc(function, search->address) <= 0)
		return DWARF_CB_OK;
	search->arguments = strchr(dwarf_diename(function) ?: "", '<');
	return DWARF_CB_ABORT;
}

char *instance_name(struct binary *binary, const struct symbol *symbol)
{
	char *hashed = symbol_hashed_name(symbol->name), *name;
	struct arguments_search search = { 0 };
	Dwarf_Die unit;
	Dwarf *dwarf;

	if (!binary || !hashed) {
		free(hashed);
		return symbol_demangle(symbol->name);
	}
	search.address = binary_address_of(binary, symbol->address);
	dwarf = binary_dwarf(binary);
	if (dwarf && dwarf_addrdie(dwarf, search.address, &unit))
		dwarf_getfuncs(&unit, take_arguments, &search, 0);
	name = hashed;
	if (search.arguments) {
		name = symbol_demangle(symbol->name);
		name = reconcat(name, name, search.arguments, NULL);
		free(hashed);
	}
	return name;
}

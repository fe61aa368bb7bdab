// SPDX-License-Identifier: GPL-2.0
#include "symbols/self_check.h"

#include <stdlib.h>
#include <sys/param.h>

#include "symbols/pointers.h"
#include "util/array.h"

/* Go's fipsinfo has 16 bytes of magic, a hash of 32, its own address, and then the code's bounds. */
#define GO_FIPS_TEXT_WORD 7

/* BoringSSL, and AWS-LC after it, put these symbols at the ends of the module's code. */
#define BORINGSSL_PREFIX "BORINGSSL_bcm_text_"

static void widen(struct address_range *range, uint64_t address)
{
	range->start = MIN(range->start, address);
	range->end = MAX(range->end, address);
}

static void add_go_module(const struct binary *binary, struct address_range *range)
{
	uint64_t *words;

	if (pointers_read(binary, ".go.fipsinfo", &words) > GO_FIPS_TEXT_WORD + 1) {
		widen(range, words[GO_FIPS_TEXT_WORD]);
		widen(range, words[GO_FIPS_TEXT_WORD + 1]);
	}
	free(words);
}

/* The symbols have no type, so binary_symbols() leaves them out. */
static void add_boringssl(const struct binary *binary, const char *table, struct address_range *range)
{
	GElf_Shdr header;
	Elf_Data *symbols = binary_section(binary, table, &header);
	GElf_Sym sym;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &sym); i++) {
		const char *name = elf_strptr(binary->elf, header.sh_link, sym.st_name);

		if (name && (!strcmp(name, BORINGSSL_PREFIX "start") ||
			     !strcmp(name, BORINGSSL_PREFIX "end")) && sym.st_shndx != SHN_UNDEF)
			widen(range, sym.st_value);
	}
}

struct address_range self_checked_code(const struct binary *binary)
{
	struct address_range range = { .start = UINT64_MAX };

	add_go_module(binary, &range);
	add_boringssl(binary, ".symtab", &range);
	add_boringssl(binary, ".dynsym", &range);
	return range;
}

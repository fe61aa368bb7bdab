// SPDX-License-Identifier: GPL-2.0
#include "symbols/pointers.h"

#include "util/array.h"

static void relocate(Elf_Data *relocations, uint64_t address, uint64_t *words, size_t count)
{
	GElf_Rela entry;

	for (int i = 0; relocations && gelf_getrela(relocations, i, &entry); i++) {
		uint64_t distance = entry.r_offset - address;

		if (GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE && !(distance % sizeof(*words)) &&
		    distance / sizeof(*words) < count)
			words[distance / sizeof(*words)] = entry.r_addend;
	}
}

size_t pointers_read(const struct binary *binary, const char *name, uint64_t **words)
{
	GElf_Shdr header, other;
	Elf_Data *data = binary_section(binary, name, &header);
	size_t count = data && data->d_buf ? data->d_size / sizeof(**words) : 0;

	*words = NULL;
	if (!count)
		return 0;
	*words = xmemdup(data->d_buf, data->d_size, data->d_size);
	/* Go's own linker uses the shorter name. */
	relocate(binary_section(binary, ".rela", &other), header.sh_addr, *words, count);
	relocate(binary_section(binary, ".rela.dyn", &other), header.sh_addr, *words, count);
	return count;
}

// SPDX-License-Identifier: GPL-2.0
#include "report/debug_extras.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"

static void add_symbols(const struct binary *binary, Dwfl_Module *module, struct symbol_table *table)
{
	for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
		GElf_Addr address;
		GElf_Sym entry;
		const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
		uint64_t offset = name ? binary_offset_of(binary, entry.st_value, PF_X) : 0;
		struct symbol *symbol;

		if (!offset || !*name || GELF_ST_TYPE(entry.st_info) != STT_FUNC)
			continue;
		symbol = symbol_table_add(table, name, strlen(name));
		symbol->address = offset;
		symbol->size = entry.st_size;
	}
}

void debug_extras_read_symbols(const struct binary *binary, struct symbol_table *table)
{
	Dwfl_Module *module;
	GElf_Shdr header;
	Dwfl *session;

	if (!binary_section_header(binary, ".gnu_debugdata", &header))
		return;
	module = debug_module_open(binary->fd, &session);
	if (module)
		add_symbols(binary, module, table);
	dwfl_end(session);
}

/* Given no name of a file, libdwfl searches by the build ID alone, and asks debuginfod last. */
static int fetch(const unsigned char *id, size_t size)
{
	static const Dwfl_Callbacks callbacks;
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
	char *path = NULL;
	int fd = -1;

	if (module && !dwfl_module_report_build_id(module, id, size, 0))
		fd = dwfl_standard_find_debuginfo(module, NULL, NULL, 0, NULL, NULL, 0, &path);
	free(path);
	dwfl_end(session);
	return fd;
}

static int fetch_shared(int separate)
{
	Elf *elf = elf_begin(separate, ELF_C_READ, NULL);
	struct shared_link link;
	int fd = elf && debug_shared_link(elf, &link) ? fetch(link.id, link.id_size) : -1;

	elf_end(elf);
	return fd;
}

struct binary *debug_extras_fetch(const struct binary *binary, struct build_id id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct debug_files files = NO_DEBUG_FILES;
	struct binary *copy;

	if (!servers || !*servers || !id.size)
		return NULL;
	if (isatty(STDERR_FILENO))
		setenv("DEBUGINFOD_PROGRESS", "1", false);
	files.separate = fetch(id.bytes, id.size);
	if (files.separate < 0)
		return NULL;
	files.shared = fetch_shared(files.separate);
	if (binary_open(fcntl(binary->fd, F_DUPFD_CLOEXEC, 0), NULL, binary->path, &copy)) {
		debug_files_close(&files);
		return NULL;
	}
	copy->copies_dwarf = binary->copies_dwarf;
	binary_set_debug_files(copy, files);
	return copy;
}

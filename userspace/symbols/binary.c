// SPDX-License-Identifier: GPL-2.0
/* Reads ELF files with libelf. libdwfl reads .symtab, wherever that is kept. */
#include "symbols/binary.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/go.h"
#include "symbols/place.h"
#include "util/array.h"
#include "util/error.h"

#define VERSYM_HIDDEN 0x8000
#define NT_STAPSDT 3

int binary_open(int fd, const char *root, const char *path, struct binary **result)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->fd = fd;
	binary->debug = NO_DEBUG_FILES;
	binary->path = xstrdup(path);
	binary->root = xstrdup(root ?: "");
	elf_version(EV_CURRENT);
	if (!fstat(fd, &binary->stat))
		binary->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(binary->elf) != ELF_K_ELF) {
		binary_close(binary);
		return fail(ENOEXEC, "%s is not an ELF executable or library", path);
	}
	*result = binary;
	return 0;
}

static void close_dwarf(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}

void binary_close(struct binary *binary)
{
	proofs_free(binary->proofs);
	symbol_table_free(&binary->table);
	symbol_table_free(&binary->go_table);
	dwarf_cfi_end(binary->frames);
	close_dwarf(binary->dwarf);
	close_dwarf(binary->shared_dwarf);
	debug_files_close(&binary->debug);
	elf_end(binary->elf);
	close(binary->fd);
	free(binary->path);
	free(binary->root);
	free(binary);
}

bool binary_is_version(const struct binary *binary, const struct stat *stat)
{
	return binary_is_file(binary, stat) && binary->stat.st_ctim.tv_sec == stat->st_ctim.tv_sec &&
	       binary->stat.st_ctim.tv_nsec == stat->st_ctim.tv_nsec;
}

bool binary_is_unchanged(const struct binary *binary)
{
	struct stat now;

	return !fstat(binary->fd, &now) && binary_is_version(binary, &now);
}

bool binary_is_file(const struct binary *binary, const struct stat *stat)
{
	return binary->stat.st_dev == stat->st_dev && binary->stat.st_ino == stat->st_ino;
}

uint64_t binary_offset_of(const struct binary *binary, uint64_t address, unsigned int flags)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

uint64_t binary_address_of(const struct binary *binary, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr;
	return 0;
}

char *binary_interpreter(const struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		Elf_Data *data;

		if (segment.p_type != PT_INTERP)
			continue;
		data = elf_getdata_rawchunk(binary->elf, segment.p_offset, segment.p_filesz,
					    ELF_T_BYTE);
		if (data && data->d_size)
			return xstrndup(data->d_buf, strnlen(data->d_buf, data->d_size));
	}
	return NULL;
}

Elf_Scn *binary_section_header(const struct binary *binary, const char *name, GElf_Shdr *header)
{
	return section_by_name(binary->elf, name, header);
}

Elf_Data *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
	return elf_getdata(binary_section_header(binary, name, header), NULL);
}

static bool has_section(const struct binary *binary, const char *name)
{
	GElf_Shdr header;

	return binary_section_header(binary, name, &header);
}

bool binary_is_go(const struct binary *binary)
{
	return has_section(binary, ".go.buildinfo");
}

/* .gcc_except_table would be no sign: libc has one, for thread cancellation. */
bool binary_uses_exceptions(const struct binary *binary)
{
	static const char *const signs[] = { "__gxx_personality_v0", "__cxa_throw",
					     "rust_eh_personality" };
	static const char *const tables[] = { ".dynstr", ".strtab" };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		GElf_Shdr header;
		Elf_Data *names = binary_section(binary, tables[i], &header);

		for (size_t j = 0; names && names->d_buf && j < ARRAY_SIZE(signs); j++)
			if (memmem(names->d_buf, names->d_size, signs[j], strlen(signs[j])))
				return true;
	}
	return false;
}

static void add_symbol(struct binary *binary, const char *name, const GElf_Sym *sym, bool hidden)
{
	unsigned int type = GELF_ST_TYPE(sym->st_info);
	struct symbol *symbol;
	const char *version;
	uint64_t offset;

	if (!name || !*name || sym->st_shndx == SHN_UNDEF ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC))
		return;
	offset = binary_offset_of(binary, sym->st_value, PF_X);
	if (!offset)
		return;
	/* .symtab spells the default version NAME@@VERSION, and the others NAME@VERSION. */
	version = strchrnul(name, '@');
	symbol = symbol_table_add(&binary->table, name, version - name);
	symbol->address = offset;
	symbol->size = sym->st_size;
	symbol->global = GELF_ST_BIND(sym->st_info) != STB_LOCAL;
	symbol->indirect = type == STT_GNU_IFUNC;
	symbol->superseded = hidden || (version[0] && version[1] != '@');
}

/* libdwfl would read these too, but without their versions. */
static void read_exported_symbols(struct binary *binary)
{
	GElf_Shdr header;
	Elf_Data *versions = binary_section(binary, ".gnu.version", &header);
	Elf_Data *symbols = binary_section(binary, ".dynsym", &header);
	GElf_Sym sym;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &sym); i++) {
		GElf_Versym version = 0;

		gelf_getversym(versions, i, &version);
		add_symbol(binary, elf_strptr(binary->elf, header.sh_link, sym.st_name), &sym,
			   version & VERSYM_HIDDEN);
	}
}

static void read_symbols_of_file(struct binary *binary, int fd)
{
	Dwfl *session;
	Dwfl_Module *module = debug_module_open(fd, &session);
	int count = dwfl_module_getsymtab(module);
	GElf_Addr bias = 0;
	Elf *main_file = dwfl_module_getelf(module, &bias);
	GElf_Shdr header;
	bool has_symtab = section_by_name(main_file, ".symtab", &header);

	for (int i = 0; i < count; i++) {
		GElf_Addr address;
		GElf_Sym sym;
		Elf *file;
		const char *name = dwfl_module_getsym_info(module, i, &sym, &address, NULL, &file,
							   NULL);

		if (!name || (file == main_file && !has_symtab))
			continue;
		sym.st_value = address - bias;
		add_symbol(binary, name, &sym, false);
		binary->stripped = false;
	}
	dwfl_end(session);
}

void binary_set_debug_files(struct binary *binary, struct debug_files files)
{
	binary->debug = files;
	binary->debug_known = true;
}

static const struct debug_files *debug_files_of(struct binary *binary)
{
	if (!binary->debug_known)
		binary_set_debug_files(binary, debug_files_find(binary->fd, binary->root, binary->path));
	return &binary->debug;
}

static Dwarf *open_dwarf(const struct binary *binary, int fd)
{
	Elf *elf = elf_begin(fd, binary->copies_dwarf ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (!dwarf)
		elf_end(elf);
	return dwarf;
}

Dwarf *binary_dwarf(struct binary *binary)
{
	const struct debug_files *files = debug_files_of(binary);
	struct shared_link link;

	if (binary->dwarf_read)
		return binary->dwarf;
	binary->dwarf_read = true;
	binary->dwarf = open_dwarf(binary, files->separate >= 0 ? files->separate : binary->fd);
	if (!binary->dwarf || !debug_shared_link(dwarf_getelf(binary->dwarf), &link))
		return binary->dwarf;

	/* Unless it is given the shared file, libdw opens whatever the link names. */
	binary->shared_dwarf = open_dwarf(binary, files->shared);
	if (binary->shared_dwarf && !debug_shared_link(dwarf_getelf(binary->shared_dwarf), &link)) {
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	} else {
		close_dwarf(binary->dwarf);
		binary->dwarf = NULL;
	}
	return binary->dwarf;
}

/* Tries the debug file's .symtab if the binary has none, and then the binary's .gnu_debugdata. */
static void read_all_symbols(struct binary *binary)
{
	int separate = has_section(binary, ".symtab") ? -1 : debug_files_of(binary)->separate;

	if (separate >= 0)
		read_symbols_of_file(binary, separate);
	if (binary->stripped)
		read_symbols_of_file(binary, binary->fd);
}

static void read_go_symbols(struct binary *binary)
{
	go_read_functions(binary, &binary->go_table);
	symbol_table_sort(&binary->go_table);
	if (!binary->stripped || !binary->go_table.count)
		return;
	go_read_functions(binary, &binary->table);
	binary->stripped = false;
}

const struct symbol_table *binary_symbols(struct binary *binary)
{
	if (!binary->table_read) {
		binary->table_read = true;
		binary->stripped = true;
		read_exported_symbols(binary);
		read_all_symbols(binary);
		read_go_symbols(binary);
		symbol_table_sort(&binary->table);
	}
	return &binary->table;
}

/* The note holds the addresses of the probe, of .stapsdt.base and of the semaphore, then names. */
static bool parse_usdt_note(const struct binary *binary, const char *data, size_t size,
			    struct usdt_note *note)
{
	size_t width = gelf_fsize(binary->elf, ELF_T_ADDR, 1, EV_CURRENT);
	uint64_t probe = 0, base = 0, semaphore = 0, moved = 0;
	GElf_Shdr header;

	if (size <= 3 * width || data[size - 1])
		return false;
	memcpy(&probe, data, width);
	memcpy(&base, data + width, width);
	memcpy(&semaphore, data + 2 * width, width);
	note->provider = data + 3 * width;
	note->name = note->provider + strlen(note->provider) + 1;
	if (base && binary_section_header(binary, ".stapsdt.base", &header))
		moved = header.sh_addr - base;
	note->offset = binary_offset_of(binary, probe + moved, PF_X);
	note->semaphore = semaphore ? binary_offset_of(binary, semaphore + moved, PF_W) : 0;
	if (note->name >= data + size)
		return false;
	note->arguments = strchr(note->name, '\0');
	note->arguments += note->arguments + 1 < data + size;
	return note->offset;
}

size_t binary_usdt_notes(const struct binary *binary, struct usdt_note **notes)
{
	GElf_Shdr section;
	Elf_Data *data = binary_section(binary, ".note.stapsdt", &section);
	size_t count = 0, next = 0, name, body;
	GElf_Nhdr header;

	*notes = NULL;
	while (data && (next = gelf_getnote(data, next, &header, &name, &body))) {
		struct usdt_note note;

		if (header.n_type == NT_STAPSDT &&
		    parse_usdt_note(binary, (char *)data->d_buf + body, header.n_descsz, &note))
			*ARRAY_APPEND(*notes, count) = note;
	}
	return count;
}

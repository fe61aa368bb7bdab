// SPDX-License-Identifier: GPL-2.0
#include "sideband/jit_image.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/array.h"
#include "util/door.h"
#include "util/error.h"
#include "util/process.h"
#include "util/sysfile.h"

#include <libiberty/hashtab.h>

enum { SECTION_NOTE = 1, SECTION_TEXT, SECTION_SYMBOLS, SECTION_STRINGS, NR_SECTIONS };

/* All that comes before the code. An address in the file is the same as its offset. */
struct image_head {
	Elf64_Ehdr file;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[NR_SECTIONS];
	struct {
		Elf64_Nhdr header;
		char owner[4];
		uint8_t id[PERF_BUILD_ID_MAX];
	} note;
};

/* A process names its perf map by the PID that it has in its own namespace. */
static int open_map(uint32_t pid)
{
	char *pids = sysfile_field("NSpid", "/proc/%u/status", pid);
	const char *own = pids && strrchr(pids, '\t') ? strrchr(pids, '\t') + 1 : pids;
	char *root = xasprintf("/proc/%u/root", pid);
	char *path = xasprintf("/tmp/perf-%s.map", own ? own : "");
	int fd = door_open(root, path, DOOR_PERF_MAP);

	if (fd < 0 && fd != -ENOENT && fd != -ENODATA) {
		door_explain(fd, path, DOOR_PERF_MAP);
		warning("--jit: the code of process %u gets no names: %s", pid, error_text());
	}
	free(path);
	free(root);
	free(pids);
	return fd;
}

/* Returns the text that the perf map has now, to be freed, or NULL. The file may still grow. */
static char *read_map(uint32_t pid)
{
	int fd = open_map(pid);
	struct stat status;
	char *text = NULL;

	if (fd < 0)
		return NULL;
	/* Anyone can make a file in /tmp. */
	if (!fstat(fd, &status) && status.st_size <= DOOR_MAX_PERF_MAP &&
	    (!status.st_uid || status.st_uid == (uid_t)process_status(pid, "Uid"))) {
		text = xcalloc(status.st_size + 1, 1);
		if (read(fd, text, status.st_size) < 0)
			*text = '\0';
	}
	close(fd);
	return text;
}

/* Each line is "START SIZE NAME", with the numbers in hexadecimal. */
void jit_names_read(struct jit_names *names, uint32_t pid)
{
	names->text = read_map(pid);
	for (char *next = names->text; next;) {
		char *rest = strsep(&next, "\n");
		uint64_t start = strtoull(rest, &rest, 16), size = strtoull(rest, &rest, 16);

		rest += strspn(rest, " \t");
		if (size && *rest)
			*ARRAY_APPEND(names->items, names->count) = (struct jit_name){ start, size, rest };
	}
}

void jit_names_free(struct jit_names *names)
{
	free(names->text);
	free(names->items);
	*names = (struct jit_names){ 0 };
}

static uint32_t add_string(struct records *strings, const char *text)
{
	size_t offset = strings->len;

	records_put(strings, text, strlen(text) + 1);
	return offset;
}

/* A map only grows, so where two names overlap, the later is of the code that is there now. */
static void add_symbols(struct records *symbols, struct records *strings, uint64_t address,
			size_t len, const struct jit_names *names)
{
	unsigned char *named = xcalloc(len, 1);

	records_put(symbols, NULL, sizeof(Elf64_Sym));
	for (size_t i = names->count; i--;) {
		const struct jit_name *name = &names->items[i];
		uint64_t offset = name->start - address, size = MIN(name->size, len - offset);

		if (offset >= len || memchr(named + offset, 1, size))
			continue;
		memset(named + offset, 1, size);
		records_put(symbols, &(Elf64_Sym){
			.st_name = add_string(strings, name->name),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = SECTION_TEXT,
			.st_value = JIT_TEXT_OFFSET + offset, .st_size = size }, sizeof(Elf64_Sym));
	}
	free(named);
}

static Elf64_Shdr add_section(struct records *image, Elf64_Shdr header, const void *bytes, size_t len)
{
	records_put(image, NULL, -image->len % sizeof(uint64_t));
	header.sh_offset = image->len;
	header.sh_size = len;
	header.sh_addralign = 1;
	records_put(image, bytes, len);
	return header;
}

/* The ID depends on the contents alone, so the cache holds one copy of unchanged code. */
static struct build_id id_of(const struct records *image)
{
	const uint32_t words[] = { crc32_z(0, image->buf, image->len),
				   iterative_hash(image->buf, image->len, 0),
				   iterative_hash(image->buf, image->len, 1),
				   adler32_z(1, image->buf, image->len), image->len };
	struct build_id id = { .size = sizeof(words) };

	memcpy(id.bytes, words, sizeof(words));
	return id;
}

struct build_id jit_image_make(struct records *image, uint64_t address, const void *code,
			       size_t len, const struct jit_names *names)
{
	const size_t note = offsetof(struct image_head, note);
	struct records symbols = { 0 }, strings = { 0 };
	struct build_id id;
	struct image_head head = {
		.file = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				     EV_CURRENT },
			.e_type = ET_DYN, .e_machine = EM_X86_64, .e_version = EV_CURRENT,
			.e_phoff = offsetof(struct image_head, segments),
			.e_shoff = offsetof(struct image_head, sections),
			.e_ehsize = sizeof(Elf64_Ehdr), .e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = ARRAY_SIZE(head.segments), .e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = NR_SECTIONS, .e_shstrndx = SECTION_STRINGS,
		},
		.segments = {
			{ PT_LOAD, PF_R | PF_X, JIT_TEXT_OFFSET, JIT_TEXT_OFFSET, 0, len, len, 1 },
			{ PT_NOTE, PF_R, note, note, 0, sizeof(head.note), sizeof(head.note), 4 },
		},
		.note = { { sizeof(head.note.owner), sizeof(head.note.id), NT_GNU_BUILD_ID }, "GNU", "" },
	};
	Elf64_Shdr *sections = head.sections;

	add_string(&strings, "");
	sections[SECTION_NOTE] = (Elf64_Shdr){
		.sh_name = add_string(&strings, ".note.gnu.build-id"), .sh_type = SHT_NOTE,
		.sh_offset = note, .sh_size = sizeof(head.note), .sh_addralign = 4 };
	records_put(image, NULL, JIT_TEXT_OFFSET);
	sections[SECTION_TEXT] = add_section(image, (Elf64_Shdr){
		.sh_name = add_string(&strings, ".text"), .sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = JIT_TEXT_OFFSET }, code, len);
	add_symbols(&symbols, &strings, address, len, names);
	sections[SECTION_SYMBOLS] = add_section(image, (Elf64_Shdr){
		.sh_name = add_string(&strings, ".symtab"), .sh_type = SHT_SYMTAB,
		.sh_link = SECTION_STRINGS, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym) },
		symbols.buf, symbols.len);
	sections[SECTION_STRINGS].sh_name = add_string(&strings, ".strtab");
	sections[SECTION_STRINGS].sh_type = SHT_STRTAB;
	sections[SECTION_STRINGS] = add_section(image, sections[SECTION_STRINGS], strings.buf,
						strings.len);

	id = id_of(image);
	memcpy(head.note.id, id.bytes, sizeof(id.bytes));
	memcpy(image->buf, &head, sizeof(head));
	records_free(&symbols);
	records_free(&strings);
	return id;
}

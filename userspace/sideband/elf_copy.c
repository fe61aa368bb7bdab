// SPDX-License-Identifier: GPL-2.0
#include "sideband/elf_copy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/debug_files.h"
#include "util/array.h"

#define NOTE_SECTION ".note.gnu.build-id"

/* Finds the next executable segment from *@index on. */
static bool next_code(Elf *elf, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf, (*index)++, segment))
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			return true;
	return false;
}

static bool same_bytes(int fd, int other, uint64_t start, uint64_t end)
{
	unsigned char ours[1 << 15], theirs[sizeof(ours)];

	for (uint64_t at = start; at < end; at += sizeof(ours)) {
		ssize_t len = MIN(end - at, sizeof(ours));

		if (pread(fd, ours, len, at) != len || pread(other, theirs, len, at) != len ||
		    memcmp(ours, theirs, len) != 0)
			return false;
	}
	return true;
}

bool elf_same_code(int fd, int other)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL), *other_elf = elf_begin(other, ELF_C_READ, NULL);
	int index = 0, other_index = 0;
	GElf_Phdr ours, theirs;
	uint64_t done = sizeof(Elf64_Ehdr);	/* strip(1) changes the header, which may be loaded */
	bool same = elf && other_elf;

	while (same && next_code(elf, &index, &ours)) {
		same = next_code(other_elf, &other_index, &theirs) && ours.p_offset == theirs.p_offset &&
		       ours.p_vaddr == theirs.p_vaddr && ours.p_filesz == theirs.p_filesz &&
		       /* Segments that overlap would have us read one file any number of times. */
		       ours.p_offset + sizeof(Elf64_Ehdr) >= done &&
		       same_bytes(fd, other, MAX(ours.p_offset, sizeof(Elf64_Ehdr)),
				  ours.p_offset + ours.p_filesz);
		done = ours.p_offset + ours.p_filesz;
	}
	same = same && !next_code(other_elf, &other_index, &theirs);
	elf_end(elf);
	elf_end(other_elf);
	return same;
}

/* Appends @len bytes to the file, and makes @section's header point to them. */
static bool append(int fd, Elf64_Shdr *section, const void *bytes, size_t len)
{
	section->sh_offset = roundup(lseek(fd, 0, SEEK_END), sizeof(uint64_t));
	section->sh_size = len;
	return pwrite(fd, bytes, len, section->sh_offset) == (ssize_t)len;
}

static bool append_note(int fd, Elf64_Shdr *section, struct build_id id)
{
	struct {
		Elf64_Nhdr header;
		char owner[4];
		uint8_t id[PERF_BUILD_ID_MAX];
	} note = { { sizeof(note.owner), id.size, NT_GNU_BUILD_ID }, "GNU", "" };

	memcpy(note.id, id.bytes, sizeof(note.id));
	*section = (Elf64_Shdr){ .sh_name = section->sh_name, .sh_type = SHT_NOTE, .sh_addralign = 4 };
	return append(fd, section, &note, sizeof(note));
}

/* Appends the names of the sections with NOTE_SECTION added, and gives that name to @note. */
static bool append_name(int fd, const Elf_Data *old, Elf64_Shdr *names, Elf64_Shdr *note)
{
	size_t size = old->d_size + sizeof(NOTE_SECTION);
	char *text = xmemdup(old->d_buf, old->d_size, size);
	bool written;

	memcpy(text + old->d_size, NOTE_SECTION, sizeof(NOTE_SECTION));
	note->sh_name = old->d_size;
	written = append(fd, names, text, size);
	free(text);
	return written;
}

/* Appends a table of @count sections in the file's class, and makes its header point to that. */
static bool append_table(int fd, Elf *elf, const Elf64_Shdr *sections, size_t count)
{
	Elf32_Ehdr *narrow_header = elf32_getehdr(elf);
	Elf64_Ehdr *header = elf64_getehdr(elf);
	Elf32_Shdr *narrow;
	Elf64_Shdr table;
	bool written;

	if (header) {
		written = append(fd, &table, sections, count * sizeof(*sections));
		header->e_shoff = table.sh_offset;
		header->e_shnum = count;
		return written && pwrite(fd, header, sizeof(*header), 0) > 0;
	}
	narrow = XNEWVEC(Elf32_Shdr, count);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Shdr *s = &sections[i];

		narrow[i] = (Elf32_Shdr){ s->sh_name, s->sh_type, s->sh_flags, s->sh_addr, s->sh_offset,
					  s->sh_size, s->sh_link, s->sh_info, s->sh_addralign,
					  s->sh_entsize };
	}
	written = append(fd, &table, narrow, count * sizeof(*narrow));
	free(narrow);
	narrow_header->e_shoff = table.sh_offset;
	narrow_header->e_shnum = count;
	return written && pwrite(fd, narrow_header, sizeof(*narrow_header), 0) > 0;
}

/*
 * perf finds the ID by the section's name, so a note of that name is appended. A file without
 * sections is left as it is, since it has no symbols that a wrong ID could cost.
 */
int elf_set_build_id(int fd, struct build_id id)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	size_t count = 0, names = 0, note;
	const Elf_Data *old_names;
	Elf64_Shdr *sections, header;
	bool written = true;

	elf_getshdrnum(elf, &count);
	elf_getshdrstrndx(elf, &names);
	old_names = elf_rawdata(elf_getscn(elf, names), NULL);
	if (!old_names || !old_names->d_buf || count + 1 >= SHN_LORESERVE) {
		elf_end(elf);
		return 0;
	}
	sections = XCNEWVEC(Elf64_Shdr, count + 1);
	for (size_t i = 0; i < count; i++)
		gelf_getshdr(elf_getscn(elf, i), &sections[i]);

	note = elf_ndxscn(section_by_name(elf, NOTE_SECTION, &header));
	if (!note) {
		note = count++;
		written = append_name(fd, old_names, &sections[names], &sections[note]);
	}
	written = written && append_note(fd, &sections[note], id) &&
		  append_table(fd, elf, sections, count);
	free(sections);
	elf_end(elf);
	return written ? 0 : -ENOSPC;
}

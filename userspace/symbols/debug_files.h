/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for a binary's debug files, in the places that gdb looks in. libdw has such a search,
 * but it opens whatever a link in the binary names, and asks debuginfod servers.
 */
#ifndef PTCAP_SYMBOLS_DEBUG_FILES_H
#define PTCAP_SYMBOLS_DEBUG_FILES_H

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <stdbool.h>

/* Descriptors, each of which is negative if there is no such file. */
struct debug_files {
	int separate;	/* has the symbols and the DWARF that were stripped from the binary */
	int shared;	/* has the DWARF that dwz(1) found in several files */
};

#define NO_DEBUG_FILES ((struct debug_files){ -1, -1 })

/* The binary @fd is @path below @root, as for door_open(). Only files of its own build count. */
struct debug_files debug_files_find(int fd, const char *root, const char *path);
void debug_files_close(struct debug_files *files);

/* What a file tells of its code, from least to most. */
enum debug_level { DEBUG_NOTHING, DEBUG_SYMBOLS, DEBUG_DWARF };

enum debug_level debug_level_of(int fd);

/* The dwz file that the DWARF in @elf refers to. The pointers are into @elf. */
struct shared_link {
	const char *path;
	const unsigned char *id;
	size_t id_size;
};

/* Fills @link. Returns false if @elf refers to no dwz file. */
bool debug_shared_link(Elf *elf, struct shared_link *link);

/*
 * A libdwfl module for the symbols of the file @fd: its .symtab, or else its .gnu_debugdata.
 * Returns NULL on failure. Pass *@session to dwfl_end() in either case; @fd stays the caller's.
 */
Dwfl_Module *debug_module_open(int fd, Dwfl **session);

/* Returns NULL if @elf has no section of that name. */
Elf_Scn *section_by_name(Elf *elf, const char *name, GElf_Shdr *header);

#endif

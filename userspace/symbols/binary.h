/* SPDX-License-Identifier: GPL-2.0 */
/* One ELF file: its functions, its USDT probes, and what else triggers ask of it. */
#ifndef PTCAP_SYMBOLS_BINARY_H
#define PTCAP_SYMBOLS_BINARY_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "symbols/debug_files.h"
#include "symbols/table.h"

struct binary {
	int fd;
	struct stat stat;
	/* Its name in the target, and the directory that is the target's "/" ("" for ours) */
	char *path, *root;
	Elf *elf;
	/*
	 * binary_symbols() fills both. @go_table has the functions that Go's
	 * runtime lists as Go code.
	 */
	struct symbol_table table, go_table;
	bool table_read;
	/* The unwind tables are read when they are first needed. */
	Dwarf_CFI *frames;
	/* The debug files are also found on first use. binary_dwarf() reads them. */
	struct debug_files debug;
	Dwarf *dwarf, *shared_dwarf;
	bool debug_known, dwarf_read;
	/*
	 * Set this before binary_dwarf() to have the DWARF copied into memory. Otherwise it is mapped,
	 * which costs no memory, but raises SIGBUS if the file is truncated while the DWARF is in use.
	 */
	bool copies_dwarf;
	/* Neither the binary nor a debug file has more than the exported names. */
	bool stripped;
	/* place_check() keeps what it has decoded here. */
	struct proofs *proofs;
};

struct usdt_note {
	const char *provider, *name, *arguments;
	/* File offsets; @semaphore is 0 if there is none. */
	uint64_t offset, semaphore;
};

/* Takes over @fd, which is from util/door.h, also on failure. */
int binary_open(int fd, const char *root, const char *path, struct binary **binary);
void binary_close(struct binary *binary);

bool binary_is_file(const struct binary *binary, const struct stat *stat);

/* Tells whether @stat is of the same file, and that has not changed since binary_open(). */
bool binary_is_version(const struct binary *binary, const struct stat *stat);
bool binary_is_unchanged(const struct binary *binary);

/* Read on first use, from a separate debug file if need be. */
const struct symbol_table *binary_symbols(struct binary *binary);

/* The DWARF in the binary or in its debug files, or NULL. It belongs to @binary. */
Dwarf *binary_dwarf(struct binary *binary);

/* Take over @files, and search for no others. Call it before anything is read. */
void binary_set_debug_files(struct binary *binary, struct debug_files files);

/* The file offset of a link-time address in a segment with all of @flags (PF_X), or 0. */
uint64_t binary_offset_of(const struct binary *binary, uint64_t address, unsigned int flags);

/* The link-time address of the code at a file offset, or 0 if there is no code. */
uint64_t binary_address_of(const struct binary *binary, uint64_t offset);

/* These return NULL if there is no such section. binary_section() returns its contents. */
Elf_Scn *binary_section_header(const struct binary *binary, const char *name, GElf_Shdr *header);
Elf_Data *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);

bool binary_is_go(const struct binary *binary);

/* Tells whether its code throws or catches exceptions, as C++ and Rust do. */
bool binary_uses_exceptions(const struct binary *binary);

/* The dynamic linker, to be freed, or NULL. */
char *binary_interpreter(const struct binary *binary);

/* Returns the count. The array is to be freed; its strings belong to @binary. */
size_t binary_usdt_notes(const struct binary *binary, struct usdt_note **notes);

#endif

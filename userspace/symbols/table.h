/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one file or of the kernel, in order of address. */
#ifndef PTCAP_SYMBOLS_TABLE_H
#define PTCAP_SYMBOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	char *name;
	/* This is an offset in the file, or a kernel address. */
	uint64_t address;
	uint64_t size;
	/* The file gives no size, so @size reaches to the next symbol. */
	bool size_is_guessed;
	bool global;
	/* An IFUNC: this code only chooses the implementation. */
	bool indirect;
	/* Only programs that were linked long ago call this version. */
	bool superseded;
	/* It is a function of a Go program that was written in assembly language. */
	bool assembly;
};

struct symbol_table {
	struct symbol *symbols;
	size_t count;
};

/* Copies @length bytes of @name. The result is valid until the next call. */
struct symbol *symbol_table_add(struct symbol_table *table, const char *name, size_t length);

/* Call after the last add. A symbol without a size then reaches to the next one. */
void symbol_table_sort(struct symbol_table *table);

/* The function that holds @address, by the best known of its names, or NULL. */
const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address);

/* Fill @table from /proc/kallsyms. Addresses are 0 where the kernel hides them. */
int symbol_table_read_kernel(struct symbol_table *table);

void symbol_table_free(struct symbol_table *table);

#endif

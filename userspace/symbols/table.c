// SPDX-License-Identifier: GPL-2.0
/* Symbol tables, and the kernel's. */
#include "symbols/table.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"

#define KALLSYMS "/proc/kallsyms"

struct symbol *symbol_table_add(struct symbol_table *table, const char *name, size_t length)
{
	struct symbol *symbol = ARRAY_APPEND(table->symbols, table->count);

	symbol->name = xstrndup(name, length);
	return symbol;
}

/* Of the names for one address, the one that a programmer would have written comes last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return ORDER(a->address, b->address) ?: ORDER(a->global, b->global) ?:
	       ORDER(strspn(b->name, "_"), strspn(a->name, "_")) ?:
	       ORDER(strlen(b->name), strlen(a->name)) ?: strcmp(b->name, a->name);
}

void symbol_table_sort(struct symbol_table *table)
{
	uint64_t next = 0;

	if (!table->count)
		return;
	qsort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
	for (size_t i = table->count - 1; i-- > 0;) {
		struct symbol *symbol = &table->symbols[i];

		if (symbol[1].address > symbol->address)
			next = symbol[1].address;
		if (!symbol->size && next) {
			symbol->size = next - symbol->address;
			symbol->size_is_guessed = true;
		}
	}
}

const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address)
{
	size_t after = BISECT(i, table->count, table->symbols[i].address <= address);
	const struct symbol *symbol;

	if (!after)
		return NULL;
	symbol = &table->symbols[after - 1];
	return address == symbol->address || address - symbol->address < symbol->size ? symbol :
											NULL;
}

/* A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" for a module's symbol. */
static void add_kernel_symbol(struct symbol_table *table, const char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	struct symbol *symbol;

	if (rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return;
	/* The padding before each function has a name too. */
	if (!strncmp(rest + 3, "__pfx_", strlen("__pfx_")))
		return;
	symbol = symbol_table_add(table, rest + 3, strcspn(rest + 3, "\t"));
	symbol->address = address;
	symbol->global = isupper((unsigned char)rest[1]);
}

int symbol_table_read_kernel(struct symbol_table *table)
{
	FILE *file = fopen(KALLSYMS, "re");
	bool freed = false;

	if (!file)
		return fail(errno, "cannot read the kernel's symbols from " KALLSYMS ": %m");
	/* The lines are in order of address. The code that ran at boot is listed, but has been freed. */
	for_each_line(line, file) {
		const char *name = strrchr(line.text, ' ');

		freed |= name && !strcmp(name, " _sinittext");
		if (!freed)
			add_kernel_symbol(table, line.text);
		freed &= !name || strcmp(name, " _einittext") != 0;
	}
	symbol_table_sort(table);
	return 0;
}

void symbol_table_free(struct symbol_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->symbols[i].name);
	free(table->symbols);
	*table = (struct symbol_table){ 0 };
}

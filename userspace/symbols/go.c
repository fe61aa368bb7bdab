// SPDX-License-Identifier: GPL-2.0
/* Reads Go's "pclntab", whose layout is that of pcHeader, functab and _func in Go's runtime. */
#include "symbols/go.h"

#include <stdlib.h>

#include "symbols/pointers.h"
#include "util/array.h"

#define MAGIC_GO_1_18	0xfffffff0
#define MAGIC_GO_1_20	0xfffffff1
#define FLAG_ASSEMBLY	4

struct go_header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_size, pointer_size;
	uint64_t nr_functions, nr_files, unused;
	/* These count from the start of the header. */
	uint64_t names, units, files, pc_tables, functions;
};

/* The list has one more of these than there are functions, which tells where the last one ends. */
struct go_entry {
	uint32_t start, function;
};

struct go_function {
	uint32_t start, name, arguments, deferreturn, frame_sizes;
	/* Like @frame_sizes, @files and @lines are offsets of tables in pc_tables. */
	uint32_t files, lines, nr_tables, unit;
	/* Go 1.20 put a line number before the function's ID and its flags. */
	uint8_t tail[8];
};

/* The runtime's moduledata begins like this in every release from 1.18 on. */
struct go_module {
	uint64_t table, slices[6][3], buckets;
	/*
	 * The start of the first function, the end of the last, and the
	 * base of the table's offsets.
	 */
	uint64_t first, end, text;
};

struct go_table {
	uint64_t address;
	const char *bytes;
	size_t size;
	struct go_header header;
};

static bool read_at(const struct go_table *table, uint64_t offset, void *result, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	memcpy(result, table->bytes + offset, size);
	return true;
}

static bool read_entry(const struct go_table *table, uint64_t index, struct go_entry *entry)
{
	return read_at(table, table->header.functions + index * sizeof(*entry), entry,
		       sizeof(*entry));
}

static bool read_header(struct go_table *table)
{
	struct go_header *header = &table->header;
	struct go_entry last;

	return read_at(table, 0, header, sizeof(*header)) &&
	       (header->magic == MAGIC_GO_1_18 || header->magic == MAGIC_GO_1_20) && !header->zero &&
	       header->instruction_size == 1 && header->pointer_size == sizeof(uint64_t) &&
	       header->nr_functions < table->size && header->names < header->functions &&
	       read_entry(table, header->nr_functions, &last);
}

/* The system's linker merges the table into a larger section. */
static bool find_table(const struct binary *binary, struct go_table *table)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		Elf_Data *data = binary_section(binary, sections[i], &header);

		for (size_t at = 0; data && data->d_buf && at < data->d_size; at += sizeof(uint64_t)) {
			table->bytes = (const char *)data->d_buf + at;
			table->address = header.sh_addr + at;
			table->size = data->d_size - at;
			if (read_header(table))
				return true;
		}
	}
	return false;
}

static bool describes_table(const struct go_module *module, const struct go_table *table)
{
	struct go_entry first, end;

	return module->table == table->address && read_entry(table, 0, &first) &&
	       read_entry(table, table->header.nr_functions, &end) &&
	       module->first == module->text + first.start && module->end == module->text + end.start;
}

/*
 * Returns the address that the table's offsets count from, or 0. Since Go 1.26 the table
 * does not have it, and the system's linker puts C code before it in .text. The runtime
 * takes it from its moduledata, which has had a section of its own since then.
 */
static uint64_t find_text(const struct binary *binary, const struct go_table *table)
{
	static const char *const sections[] = { ".go.module", ".noptrdata" };
	struct go_module module;
	uint64_t text = 0;

	for (size_t i = 0; !text && i < ARRAY_SIZE(sections); i++) {
		uint64_t *words;
		size_t count = pointers_read(binary, sections[i], &words);

		for (size_t at = 0; !text && (count - at) * sizeof(*words) >= sizeof(module); at++) {
			memcpy(&module, &words[at], sizeof(module));
			if (describes_table(&module, table))
				text = module.text;
		}
		free(words);
	}
	return text;
}

void go_read_functions(const struct binary *binary, struct symbol_table *symbols)
{
	struct go_entry entry, next;
	struct go_table table;
	uint64_t text;

	if (!binary_is_go(binary) || !find_table(binary, &table))
		return;
	text = find_text(binary, &table);
	for (size_t i = 0; text && i < table.header.nr_functions; i++) {
		struct go_function function;
		struct symbol *symbol;
		uint64_t name, offset;

		if (!read_entry(&table, i, &entry) || !read_entry(&table, i + 1, &next) ||
		    !read_at(&table, table.header.functions + entry.function, &function,
			     sizeof(function)))
			break;
		name = table.header.names + function.name;
		offset = binary_offset_of(binary, text + entry.start, PF_X);
		/* C code that Go's linker has taken in is listed too, but without its frames. */
		if (name >= table.size || !offset || next.start <= entry.start || !function.frame_sizes)
			continue;
		symbol = symbol_table_add(symbols, table.bytes + name,
					  strnlen(table.bytes + name, table.size - name));
		symbol->address = offset;
		symbol->size = next.start - entry.start;
		symbol->global = true;
		symbol->assembly =
			function.tail[table.header.magic == MAGIC_GO_1_18 ? 1 : 5] & FLAG_ASSEMBLY;
	}
}

struct go_lines {
	const struct binary *binary;
	struct go_table table;
	uint64_t text;
};

struct go_lines *go_lines_open(const struct binary *binary)
{
	struct go_lines lines = { .binary = binary };

	if (!binary_is_go(binary) || !find_table(binary, &lines.table))
		return NULL;
	lines.text = find_text(binary, &lines.table);
	return lines.text ? xmemdup(&lines, sizeof(lines), sizeof(lines)) : NULL;
}

static uint32_t read_varint(const struct go_table *table, uint64_t *at)
{
	uint32_t value = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; shift < 32 && (byte & 0x80) && read_at(table, (*at)++, &byte, 1); shift += 7)
		value |= (uint32_t)(byte & 0x7f) << shift;
	return value;
}

/*
 * A table is pairs of a zigzag-coded change of the value, which starts at -1, and the number of
 * bytes of code for which it then holds. Returns the value at @distance into the function, or -1.
 */
static int64_t value_at(const struct go_table *table, uint32_t offset, uint64_t distance)
{
	uint64_t at = table->header.pc_tables + offset, covered = 0;
	int64_t value = -1;

	while (offset && at < table->size) {
		uint32_t change = read_varint(table, &at);

		if (!change && covered)
			break;
		value += change & 1 ? -1 - (int64_t)(change >> 1) : change >> 1;
		covered += read_varint(table, &at);
		if (distance < covered)
			return value;
	}
	return -1;
}

unsigned int go_lines_find(const struct go_lines *lines, uint64_t offset, const char **file)
{
	const struct go_table *table = &lines->table;
	uint64_t distance = binary_address_of(lines->binary, offset) - lines->text, path;
	struct go_function function;
	struct go_entry entry;
	size_t after = BISECT(i, table->header.nr_functions + 1,
			      read_entry(table, i, &entry) && entry.start <= distance);
	int64_t number, line;
	uint32_t name;

	if (!after || after > table->header.nr_functions || !read_entry(table, after - 1, &entry) ||
	    !read_at(table, table->header.functions + entry.function, &function, sizeof(function)))
		return 0;
	number = value_at(table, function.files, distance - entry.start);
	line = value_at(table, function.lines, distance - entry.start);
	if (number < 0 || line <= 0 ||
	    !read_at(table, table->header.units + (function.unit + number) * sizeof(name), &name,
		     sizeof(name)))
		return 0;
	path = table->header.files + name;
	if (path >= table->size || !memchr(table->bytes + path, '\0', table->size - path))
		return 0;
	*file = table->bytes + path;
	return line;
}

// SPDX-License-Identifier: GPL-2.0
#include "report/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/go.h"
#include "util/array.h"

/* Deeper entries are passed over, so that a damaged file cannot exhaust the stack. */
#define MAX_NESTING 256

/* A range of link-time addresses, and the unit, function or inlining that it belongs to */
struct range {
	uint64_t start, end;
	void *owner;
};

struct ranges {
	struct range *items;
	size_t count;
};

/* A unit has the ranges of its functions. A function has those of its inlinings, outer ones first. */
struct entry {
	Dwarf_Die die;
	struct ranges parts;
	bool read;
};

struct debug_info {
	struct binary *binary;
	struct go_lines *go_lines;	/* if there is no DWARF */
	struct ranges units;
	struct entry **entries;
	struct inlining **inlinings;
	size_t nr_entries, nr_inlinings;
};

/* Linkers leave the entries of the code that they discard, with the address 0. */
static void add_ranges(struct ranges *ranges, Dwarf_Die *die, void *owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			*ARRAY_APPEND(ranges->items, ranges->count) = (struct range){ start, end, owner };
}

static void add_entry(struct debug_info *info, struct ranges *ranges, Dwarf_Die *die)
{
	struct entry *entry;

	if (!dwarf_hasattr(die, DW_AT_high_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;
	entry = xcalloc(1, sizeof(*entry));
	entry->die = *die;
	*ARRAY_APPEND(info->entries, info->nr_entries) = entry;
	add_ranges(ranges, die, entry);
}

static int compare_ranges(const void *a, const void *b)
{
	return ORDER(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static void sort_ranges(struct ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
}

static struct entry *entry_at(const struct ranges *ranges, uint64_t address)
{
	size_t after = BISECT(i, ranges->count, ranges->items[i].start <= address);

	return after && address < ranges->items[after - 1].end ? ranges->items[after - 1].owner : NULL;
}

/*
 * The units are indexed here, since dwarf_addrdie() needs .debug_aranges, which
 * clang and Go do not write.
 */
struct debug_info *debug_info_open(struct binary *binary)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));
	Dwarf *dwarf = binary_dwarf(binary);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	info->binary = binary;
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_entry(info, &info->units, &die);
	sort_ranges(&info->units);
	if (!info->units.count)
		info->go_lines = go_lines_open(binary);
	if (info->units.count || info->go_lines)
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->nr_entries; i++) {
		free(info->entries[i]->parts.items);
		free(info->entries[i]);
	}
	for (size_t i = 0; i < info->nr_inlinings; i++)
		free(info->inlinings[i]);
	free(info->go_lines);
	free(info->entries);
	free(info->inlinings);
	free(info->units.items);
	free(info);
}

#define for_each_child_die(child, parent) \
	for (int end_ = dwarf_child(parent, &(child)); !end_; end_ = dwarf_siblingof(&(child), &(child)))

/* A function's entry can lie in a namespace, in a type, or as a lambda's does in another function. */
static void find_functions(struct debug_info *info, struct entry *unit, Dwarf_Die *parent, int nesting)
{
	Dwarf_Die die;

	for_each_child_die(die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_entry(info, &unit->parts, &die);
		if (nesting < MAX_NESTING && tag != DW_TAG_inlined_subroutine &&
		    tag != DW_TAG_enumeration_type && !dwarf_hasattr(&die, DW_AT_declaration))
			find_functions(info, unit, &die, nesting + 1);
	}
}

static struct entry *function_at(struct debug_info *info, uint64_t address)
{
	struct entry *unit = entry_at(&info->units, address);

	if (!unit)
		return NULL;
	if (!unit->read) {
		unit->read = true;
		find_functions(info, unit, &unit->die, 0);
		sort_ranges(&unit->parts);
	}
	return entry_at(&unit->parts, address);
}

/*
 * DWARF gives a file as an index into the table of the unit that has the attribute,
 * which need not be @die's unit.
 */
static struct source source_of(Dwarf_Die *die, unsigned int file_name, unsigned int line_name)
{
	Dwarf_Attribute file, line;
	Dwarf_Word index, number;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &file), &index) ||
	    dwarf_formudata(dwarf_attr_integrate(die, line_name, &line), &number) || !number ||
	    !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return (struct source){ 0 };
	return (struct source){ dwarf_filesrc(files, index, NULL, NULL), number };
}

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		return dwarf_formstring(&attribute);
	return dwarf_diename(die);
}

static void find_inlinings(struct debug_info *info, struct entry *function, Dwarf_Die *parent,
			   struct inlining *outer, int nesting)
{
	Dwarf_Die die;

	for_each_child_die(die, parent) {
		struct inlining *inlining = outer;
		int tag = dwarf_tag(&die);

		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
			continue;
		if (tag == DW_TAG_inlined_subroutine && symbol_of(&die)) {
			inlining = xmalloc(sizeof(*inlining));
			*inlining = (struct inlining){
				.outer = outer, .depth = outer ? outer->depth + 1 : 1,
				.symbol = symbol_of(&die),
				.declared = source_of(&die, DW_AT_decl_file, DW_AT_decl_line),
				.called = source_of(&die, DW_AT_call_file, DW_AT_call_line) };
			*ARRAY_APPEND(info->inlinings, info->nr_inlinings) = inlining;
			add_ranges(&function->parts, &die, inlining);
		}
		if (nesting < MAX_NESTING)
			find_inlinings(info, function, &die, inlining, nesting + 1);
	}
}

struct inlining *debug_info_inlining(struct debug_info *info, uint64_t offset)
{
	uint64_t address = binary_address_of(info->binary, offset);
	struct entry *function = function_at(info, address);

	if (!function)
		return NULL;
	if (!function->read) {
		function->read = true;
		find_inlinings(info, function, &function->die, NULL, 0);
	}
	for (size_t i = function->parts.count; i--;)
		if (address >= function->parts.items[i].start && address < function->parts.items[i].end)
			return function->parts.items[i].owner;
	return NULL;
}

struct source debug_info_line(struct debug_info *info, uint64_t offset)
{
	uint64_t address = binary_address_of(info->binary, offset);
	struct entry *unit = entry_at(&info->units, address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	struct source source = { 0 };
	int number;

	if (info->go_lines)
		source.line = go_lines_find(info->go_lines, offset, &source.file);
	if (!line || dwarf_lineno(line, &number) || !number)
		return source;
	return (struct source){ dwarf_linesrc(line, NULL, NULL), number };
}

struct source debug_info_declaration(struct debug_info *info, uint64_t offset)
{
	struct entry *function = function_at(info, binary_address_of(info->binary, offset));
	struct source source = { 0 };

	if (function)
		source = source_of(&function->die, DW_AT_decl_file, DW_AT_decl_line);
	return source.file ? source : debug_info_line(info, offset);
}

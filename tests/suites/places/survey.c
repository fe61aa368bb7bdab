// SPDX-License-Identifier: GPL-2.0
/*
 * usage: survey FILE
 *
 * Every probe must pass place_check(), so this asks it about every byte of FILE's code, and
 * compares with objdump's reading. It prints these lines, which tests/suites/places/compare judges:
 *
 *   wrong FILE ADDRESS       The place is cleared, and no instruction begins there.
 *   kind KIND FILE ADDRESS   This is the first cleared instruction with its prefixes and mnemonic.
 *   reread FILE ADDRESS      objdump was out of step, and has read this function again.
 *   count WHAT NUMBER
 */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/exits.h"
#include "probes/functions.h"
#include "symbols/place.h"
#include "util/array.h"
#include "util/error.h"

#define FWAIT 0x9b

static struct binary *binary;
static void *kinds;
static struct {
	size_t bytes, instructions, cleared;
	size_t functions, refused, untimed, without_exits;
	size_t return_sites, return_sites_refused, usdt, usdt_refused;
} counts;

/* The path reaches the shell through the environment. */
static FILE *start_objdump(uint64_t start, uint64_t end)
{
	char *command = xasprintf("objdump -dzw --no-show-raw-insn --start-address=%" PRIu64
				  " --stop-address=%" PRIu64 " \"$SURVEYED\"", start, end);
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */

	if (!output)
		err(1, "objdump");
	free(command);
	return output;
}

static void end_objdump(FILE *output)
{
	if (pclose(output))
		errx(1, "objdump failed on %s", binary->path);
}

/* Returns the text of the next instruction, which lasts until the next call, or NULL. */
static char *next_instruction(FILE *objdump, uint64_t *address)
{
	static char *line;
	static size_t size;

	while (getline(&line, &size, objdump) > 0) {
		char *end;

		*address = strtoull(line, &end, 16);
		if (end != line && !strncmp(end, ":\t", 2))
			return end + 2;
	}
	return NULL;
}

static int compare_kinds(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* FS and GS are no matter, since thread-local storage is reached through them. */
static bool names_segment(const char *text)
{
	for (; *text; text++)
		if (text[0] == '%' && text[1] && strchr("cdes", text[1]) && text[2] == 's' &&
		    !isalpha((unsigned char)text[3]))
			return true;
	return false;
}

/* A kind is all the words before the operands. A segment register counts as one of them. */
static void note_kind(char *text, uint64_t address)
{
	char kind[128] = "", *rest;
	size_t length = 0;

	text[strcspn(text, "#<\n")] = '\0';
	if (names_segment(text))
		length = sprintf(kind, " segment");
	for (char *word = strtok_r(text, " ", &rest);
	     word && *word >= 'a' && length + strlen(word) + 1 < sizeof(kind);
	     word = strtok_r(NULL, " ", &rest)) {
		length += sprintf(kind + length, " %s", word);
		/* The target of a jump may begin with a letter too. */
		if (*word == 'j')
			break;
	}
	if (tfind(kind, &kinds, compare_kinds))
		return;
	tsearch(xstrdup(kind), &kinds, compare_kinds);
	printf("kind%s\t%s %#" PRIx64 "\n", kind, binary->path, address);
}

static bool is_cleared(uint64_t address)
{
	return !place_check(binary, binary_offset_of(binary, address, PF_X));
}

/* FSTSW and its like are two instructions, of which the first is FWAIT. objdump prints them as one. */
static bool is_cleared_inside(uint64_t address, uint64_t instruction)
{
	unsigned char first;

	if (!is_cleared(address))
		return false;
	return address != instruction + 1 ||
	       pread(binary->fd, &first, 1, binary_offset_of(binary, instruction, PF_X)) != 1 ||
	       first != FWAIT;
}

/*
 * In a stripped file objdump runs on from data into the next function, and is then out of
 * step. So it reads that function again from its start. Returns the function's end.
 */
static uint64_t reread_function(uint64_t place)
{
	uint64_t address, at, end;
	struct bounds bounds;
	FILE *objdump;

	if (!code_find_bounds(binary, place, &bounds))
		errx(1, "%s: %#" PRIx64 " is cleared, and in no function", binary->path, place);
	end = bounds.start + bounds.size;
	objdump = start_objdump(bounds.start, end);
	for (at = bounds.start; at < end; at++) {
		char *text = next_instruction(objdump, &address);

		for (uint64_t previous = at - 1; at < (text ? address : end); at++)
			if (is_cleared_inside(at, previous))
				printf("wrong %s %#" PRIx64 "\n", binary->path, at);
		if (text && is_cleared(at))
			note_kind(text, at);
	}
	while (next_instruction(objdump, &address))
		continue;
	end_objdump(objdump);
	printf("reread %s %#" PRIx64 "\n", binary->path, bounds.start);
	return end;
}

/* This is where return_sites.c would put the probe for a call that returns to @address. */
static void count_return_site(uint64_t address)
{
	struct instruction place;
	struct bounds bounds;
	int refusal;

	/* A call that is the last instruction of its function never returns. */
	if (code_find_bounds(binary, address - 1, &bounds) && bounds.start + bounds.size == address)
		return;
	refusal = find_probe_place(binary, address, &place);
	if (refusal && place.flow == FLOW_CALL && place.target)
		refusal = find_probe_place(binary, place.target, &place);
	/* Compilers put a trap after a call that never returns. */
	if (refusal && place.flow == FLOW_STOP)
		return;
	counts.return_sites++;
	counts.return_sites_refused += !!refusal;
}

static void survey_section(uint64_t start, uint64_t end)
{
	FILE *objdump = start_objdump(start, end);
	uint64_t address, reread_end = 0;
	bool after_call = false;

	for (uint64_t at = start; at < end; at++) {
		char *read = next_instruction(objdump, &address), *text = read ? xstrdup(read) : NULL;

		for (uint64_t previous = at - 1; at < (text ? address : end); at++)
			if (at >= reread_end && is_cleared_inside(at, previous))
				reread_end = reread_function(at);
		if (!text)
			break;
		if (after_call)
			count_return_site(at);
		after_call = !strncmp(text, "call", strlen("call"));
		counts.instructions++;
		if (is_cleared(at)) {
			counts.cleared++;
			if (at >= reread_end)
				note_kind(text, at);
		}
		free(text);
	}
	while (next_instruction(objdump, &address))
		continue;
	end_objdump(objdump);
	counts.bytes += end - start;
}

static bool is_admitted(const struct site *function, enum function_use use)
{
	struct sites sites = { 0 };
	int refusal = function_admit(function, use, &sites);

	free(sites.sites);
	return !refusal;
}

static void count_function(const struct symbol *symbol)
{
	const struct site site = { .binary = binary, .address = symbol->address, .symbol = symbol };
	struct exits exits;

	counts.functions++;
	if (!is_admitted(&site, USE_ENTRY)) {
		counts.refused++;
	} else if (!is_admitted(&site, USE_CALLS)) {
		counts.untimed++;
	} else {
		counts.without_exits += !exits_find(binary, binary_address_of(binary, site.address), &exits);
		exits_free(&exits);
	}
}

static void count_names(void)
{
	const struct symbol_table *table = binary_symbols(binary);
	struct usdt_note *notes;

	for (const struct symbol *symbol = table->symbols; symbol < table->symbols + table->count; symbol++)
		if (symbol == symbol_table_at(table, symbol->address) && !strstr(symbol->name, ".cold"))
			count_function(symbol);
	counts.usdt = binary_usdt_notes(binary, &notes);
	for (size_t i = 0; i < counts.usdt; i++)
		counts.usdt_refused += !!place_check(binary, notes[i].offset);
	free(notes);
}

#define PRINT_COUNT(name) printf("count " #name " %zu\n", counts.name)

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
	GElf_Shdr header;

	if (fd < 0 || setenv("SURVEYED", argv[1], 1))
		errx(2, "usage: survey FILE");
	if (binary_open(fd, NULL, argv[1], &binary))
		errx(1, "%s", error_text());
	/* Each line is one write, so that the lines of several surveys do not mix. */
	setlinebuf(stdout);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			survey_section(header.sh_addr, header.sh_addr + header.sh_size);
	count_names();

	printf("count files 1\ncount stripped %d\n", !binary_section_header(binary, ".symtab", &header));
	PRINT_COUNT(bytes);
	PRINT_COUNT(instructions);
	PRINT_COUNT(cleared);
	PRINT_COUNT(functions);
	PRINT_COUNT(refused);
	PRINT_COUNT(untimed);
	PRINT_COUNT(without_exits);
	PRINT_COUNT(return_sites);
	PRINT_COUNT(return_sites_refused);
	PRINT_COUNT(usdt);
	PRINT_COUNT(usdt_refused);
	binary_close(binary);
	tdestroy(kinds, free);
	return 0;
}

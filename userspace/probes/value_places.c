// SPDX-License-Identifier: GPL-2.0
#include "probes/value_places.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/user.h>

#include "probes/functions.h"
#include "symbols/match.h"
#include "symbols/signature.h"
#include "util/array.h"

/* The kernel's struct pt_regs begins as this structure of ptrace(2) does. */
#define AT(name) offsetof(struct user_regs_struct, name)

/* By DWARF's numbers, with the names of their 8, 4, 2 and 1 low bytes */
static const struct {
	uint8_t offset;
	const char *names[4];
} registers[NR_DWARF_REGISTERS] = {
	{ AT(rax), { "rax", "eax", "ax", "al" } },	{ AT(rdx), { "rdx", "edx", "dx", "dl" } },
	{ AT(rcx), { "rcx", "ecx", "cx", "cl" } },	{ AT(rbx), { "rbx", "ebx", "bx", "bl" } },
	{ AT(rsi), { "rsi", "esi", "si", "sil" } },	{ AT(rdi), { "rdi", "edi", "di", "dil" } },
	{ AT(rbp), { "rbp", "ebp", "bp", "bpl" } },	{ AT(rsp), { "rsp", "esp", "sp", "spl" } },
	{ AT(r8), { "r8", "r8d", "r8w", "r8b" } },	{ AT(r9), { "r9", "r9d", "r9w", "r9b" } },
	{ AT(r10), { "r10", "r10d", "r10w", "r10b" } },	{ AT(r11), { "r11", "r11d", "r11w", "r11b" } },
	{ AT(r12), { "r12", "r12d", "r12w", "r12b" } },	{ AT(r13), { "r13", "r13d", "r13w", "r13b" } },
	{ AT(r14), { "r14", "r14d", "r14w", "r14b" } },	{ AT(r15), { "r15", "r15d", "r15w", "r15b" } },
};

static const struct value_place no_place = { .base = NO_REGISTER, .index = NO_REGISTER,
					     .length = NO_REGISTER };

static struct value_place place_of(struct parameter parameter)
{
	struct value_place place = no_place;

	if (parameter.first == DWARF_NOWHERE)
		return place;
	place.exists = true;
	place.base = registers[parameter.first].offset;
	if (parameter.length != DWARF_NOWHERE)
		place.length = registers[parameter.length].offset;
	place.size = parameter.size;
	place.is_unsigned = parameter.is_unsigned;
	return place;
}

static enum language language_of(const struct site *site)
{
	char *hashed = site->symbol ? symbol_hashed_name(site->symbol->name) : NULL;
	bool is_rust = hashed || (site->symbol && !strncmp(site->symbol->name, "_R", 2));

	free(hashed);
	if (site_is_go(site))
		return LANGUAGE_GO;
	return is_rust ? LANGUAGE_RUST : LANGUAGE_C;
}

struct recipe recipe_of_function(const struct site *site, unsigned int strings)
{
	enum language language = language_of(site);
	struct signature signature = signature_assume(language, strings);
	struct recipe recipe;

	if (site->binary && site->symbol)
		signature_read(site->binary, binary_address_of(site->binary, site->symbol->address),
			       language, &signature);
	for (int i = 0; i < NR_ARGUMENTS; i++)
		recipe.places[i] = site->arguments_lost ? no_place : place_of(signature.arguments[i]);
	recipe.places[VALUE_RESULT] = place_of(signature.result);
	return recipe;
}

/* If *@text begins with "%REGISTER", moves it past that and returns the register. */
static uint8_t take_register(const char **text)
{
	size_t length = **text == '%' ? strcspn(*text + 1, ",) ") : 0;

	for (size_t i = 0; length && i < ARRAY_SIZE(registers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(registers[i].names); j++) {
			const char *name = registers[i].names[j];

			if (strlen(name) == length && !strncmp(*text + 1, name, length)) {
				*text += 1 + length;
				return registers[i].offset;
			}
		}
	}
	return NO_REGISTER;
}

static int64_t take_number(const char **text)
{
	/* strtoll() would pass over a space, into the next argument. */
	return **text == ' ' ? 0 : (int64_t)strtoull(*text, (char **)text, 0);
}

static bool take(const char **text, char expected)
{
	bool found = **text == expected;

	*text += found;
	return found;
}

/* "OFFSET(%BASE,%INDEX,SCALE)", of which most can be left out */
static bool take_address(const char **text, struct value_place *place)
{
	place->in_memory = true;
	place->offset = take_number(text);
	if (!take(text, '('))
		return false;
	place->base = take_register(text);
	if (take(text, ',')) {
		place->index = take_register(text);
		place->scale = take(text, ',') ? take_number(text) : 1;
	}
	return take(text, ')');
}

/* "SIZE@OPERAND", where SIZE is negative for a signed value. A float has "f" after its size. */
static struct value_place parse_operand(const char *text)
{
	struct value_place place = no_place;
	int64_t size = take_number(&text);

	place.is_unsigned = size > 0;
	place.size = size >= -8 && size <= 8 ? llabs(size) : 0;
	if (!place.size || !take(&text, '@'))
		return no_place;
	if (take(&text, '$'))
		place.offset = take_number(&text);
	else if (*text == '%')
		place.base = take_register(&text);
	else if (!take_address(&text, &place))
		return no_place;
	place.exists = true;
	return !*text || *text == ' ' ? place : no_place;
}

struct recipe recipe_parse_usdt(const char *arguments)
{
	struct recipe recipe;

	for (int i = 0; i < NR_ARGUMENTS; i++) {
		arguments += strspn(arguments, " ");
		recipe.places[i] = parse_operand(arguments);
		arguments = strchrnul(arguments, ' ');
	}
	recipe.places[VALUE_RESULT] = no_place;
	return recipe;
}

struct recipe recipe_of_usdt(const struct site *site)
{
	struct usdt_note *notes;
	size_t count = binary_usdt_notes(site->binary, &notes);
	const char *arguments = "";

	for (size_t i = 0; i < count; i++)
		if (notes[i].offset == site->address)
			arguments = notes[i].arguments;
	free(notes);
	return recipe_parse_usdt(arguments);
}

// SPDX-License-Identifier: GPL-2.0
#include "probes/saving.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/bpf/cookie.h"
#include "probes/value_places.h"
#include "util/array.h"
#include "util/error.h"

#define KINDS_WITH_RESULT	(1U << SPEC_SLOW | 1U << SPEC_STUCK)
#define KINDS_WITH_ARGUMENTS	(KINDS_WITH_RESULT | 1U << SPEC_CALL | 1U << SPEC_SPAN | 1U << SPEC_USDT)

static const char *const names[NR_VALUES] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6", "ret" };

struct format {
	char letter;		/* 'i', 'u', 'x' or 's'; 0 if the value is not wanted */
	unsigned int size;	/* in bytes, if the user has given one */
};

struct saving {
	struct format formats[NR_VALUES];
	/* Recipe 0 has no values. */
	struct recipe recipes[MAX_RECIPES + 1];
	unsigned int nr_recipes;
	bool warned[NR_VALUES];
	/* A NUL inside a string takes four bytes here. */
	char texts[NR_VALUES][4 * MAX_SAVED_STRING + 1], remarks[NR_VALUES][64];
};

struct saving *saving_new(void)
{
	return xcalloc(1, sizeof(struct saving));
}

void saving_free(struct saving *saving)
{
	free(saving);
}

/* "", "s", or "i", "u" or "x" with an optional count of bits. uftrace also writes "d" for "i". */
static bool parse_format(const char *text, struct format *format)
{
	static const char *const widths[] = { [0] = "", [1] = "8", [2] = "16", [4] = "32", [8] = "64" };

	*format = (struct format){ .letter = !*text || *text == 'd' ? 'i' : *text };
	for (format->size = 0; format->size < ARRAY_SIZE(widths); format->size++)
		if (widths[format->size] && !strcmp(text + !!*text, widths[format->size]))
			return strchr(format->size ? "iux" : "iuxs", format->letter);
	return false;
}

/* @word is in lower case, and has no spaces. */
static int add_one(struct saving *saving, char *word)
{
	const char *name = strsep(&word, "/");
	struct format format, *known = NULL;

	for (int i = 0; i < NR_VALUES; i++)
		if (!strcmp(name, names[i]) || (i == VALUE_RESULT && !strcmp(name, "retval")))
			known = &saving->formats[i];
	if (!known || (word && !*word) || !parse_format(word ? word : "", &format))
		return fail(EINVAL, "a value is arg1 to arg6 or ret, then /i (the default), /u, /x, or "
			    "/s for a string");
	if (known->letter && (known->letter != format.letter || known->size != format.size))
		return fail(EINVAL, "%s is kept in another form already", name);
	*known = format;
	return 0;
}

int saving_add(struct saving *saving, const char *text)
{
	char *plain = xcalloc(strlen(text) + 1, 1), *end = plain;
	int err = 0;

	for (const char *at = text; *at; at++)
		if (!isspace((unsigned char)*at))
			*end++ = tolower((unsigned char)*at);
	for (char *rest = plain; !err && rest;)
		err = add_one(saving, strsep(&rest, ","));
	free(plain);
	return err ? fail(-err, "--save '%s': %s", text, error_text()) : 0;
}

static bool is_wanted(const struct saving *saving, int which, unsigned int kinds)
{
	return saving->formats[which].letter &&
	       (kinds & (which == VALUE_RESULT ? KINDS_WITH_RESULT : KINDS_WITH_ARGUMENTS));
}

int saving_check(const struct saving *saving, unsigned int kinds)
{
	for (int i = 0; i < NR_VALUES; i++)
		if (saving->formats[i].letter && !is_wanted(saving, i, kinds))
			return fail(EINVAL, "--save %s: no trigger has that value; it needs %s", names[i],
				    i == VALUE_RESULT ? "slow:" : "call:, slow:, stuck:, span: or usdt:");
	return 0;
}

struct wanted_values saving_wanted(const struct saving *saving)
{
	struct wanted_values wanted = { 0 };
	unsigned int nr_strings = 0;

	for (int i = 0; i < NR_VALUES; i++) {
		wanted.is_wanted[i] = saving->formats[i].letter;
		wanted.is_string[i] = saving->formats[i].letter == 's';
		wanted.slot[i] = nr_strings;
		nr_strings += wanted.is_string[i];
		if (wanted.is_wanted[i] && i != VALUE_RESULT)
			wanted.arguments_size = offsetof(struct saved, strings) +
						nr_strings * STRING_SLOT_SIZE;
	}
	return wanted;
}

/* Returns the number of @recipe, which is added if it is new; or 0 if there are too many. */
static unsigned int number_recipe(struct saving *saving, const struct recipe *recipe)
{
	for (unsigned int number = 1; number <= saving->nr_recipes; number++)
		if (!memcmp(&saving->recipes[number], recipe, sizeof(*recipe)))
			return number;
	if (saving->nr_recipes == MAX_RECIPES)
		return 0;
	saving->recipes[++saving->nr_recipes] = *recipe;
	return saving->nr_recipes;
}

void saving_prepare(struct saving *saving, const struct spec *spec, const struct site *site,
		    struct recipe *recipes, uint64_t *cookie)
{
	unsigned int wanted = 0, strings = 0, number;
	struct recipe recipe;

	for (int i = 0; i < NR_VALUES; i++) {
		wanted |= is_wanted(saving, i, 1U << spec->kind) << i;
		strings |= (saving->formats[i].letter == 's') << i;
	}
	if (!wanted)
		return;
	recipe = spec->group ? recipe_of_usdt(site) : recipe_of_function(site, strings);
	for (int i = 0; i < NR_VALUES; i++)
		if (!(wanted >> i & 1))
			recipe.places[i] = (struct value_place){ 0 };
	number = number_recipe(saving, &recipe);
	recipes[number] = saving->recipes[number];
	*cookie |= (uint64_t)number << COOKIE_RECIPE_SHIFT;

	for (int i = 0; i < NR_VALUES; i++) {
		if (!(wanted >> i & 1) || recipes[number].places[i].exists || saving->warned[i])
			continue;
		saving->warned[i] = true;
		warning("--save %s: %s has no such value, or has it where its probe cannot read it",
			names[i], site->symbol && !spec->group ? site->symbol->name : spec->name);
	}
}

/* Without DWARF nothing tells an int of -1 from a long of 2^32 - 1, and the int is far likelier. */
static unsigned int size_of(struct format format, const struct value_place *place, uint64_t number)
{
	if (format.size || place->size)
		return format.size ? format.size : place->size;
	return format.letter == 'i' && number >> 28 == 0xf ? sizeof(int32_t) : sizeof(int64_t);
}

static void print_number(char *text, struct format format, const struct value_place *place,
			 uint64_t number)
{
	unsigned int unused = 64 - 8 * size_of(format, place, number);

	number <<= unused;
	if (format.letter == 'x')
		sprintf(text, "0x%" PRIx64, number >> unused);
	else if (format.letter == 'u' || (place->is_unsigned && !format.size))
		sprintf(text, "%" PRIu64, number >> unused);
	else
		sprintf(text, "%" PRId64, (int64_t)number >> unused);
}

static void print_string(char *text, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i])
			*text++ = bytes[i];
		else
			text = stpcpy(text, "\\x00");
	}
	*text = '\0';
}

static struct saved_value describe(struct saving *saving, int which, const struct saved *saved)
{
	const struct raw_value *raw = &saved->values[which];
	const struct format format = saving->formats[which];
	char *text = saving->texts[which], *remark = saving->remarks[which];
	struct saved_value value = { .name = names[which], .remark = remark };

	if (raw->state == VALUE_NOT_KEPT) {
		value.remark = "not available";
	} else if (raw->state == VALUE_UNREADABLE) {
		value.remark = "unreadable";
	} else if (raw->state == STRING_UNREADABLE) {
		sprintf(remark, "unreadable at 0x%llx", raw->number);
	} else if (format.letter == 's') {
		print_string(text, saved->strings[saving_wanted(saving).slot[which]],
			     MIN(raw->length, MAX_SAVED_STRING));
		sprintf(remark, "cut at %d bytes", MAX_SAVED_STRING);
		value.text = text;
		value.remark = raw->length > MAX_SAVED_STRING ? remark : NULL;
	} else {
		print_number(text, format, &saving->recipes[raw->recipe & MAX_RECIPES].places[which],
			     raw->number);
		value = (struct saved_value){ .name = names[which], .text = text,
					      .is_number = format.letter != 'x' };
	}
	return value;
}

void saving_describe(struct saving *saving, const struct spec *spec, const struct saved *saved,
		     struct snapshot_details *details)
{
	details->nr_values = 0;
	for (int i = 0; i < NR_VALUES; i++)
		if (is_wanted(saving, i, 1U << spec->kind))
			details->values[details->nr_values++] = describe(saving, i, saved);
}

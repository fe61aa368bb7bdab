// SPDX-License-Identifier: GPL-2.0
/* Demangling, matching names, and finding near ones. */
#include "symbols/match.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

#include <libiberty/demangle.h>

#define WITH_PARAMETERS (DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP)
#define NAME_ONLY (DMGL_AUTO | DMGL_ANSI)

/* Longer names get no suggestions, which bounds the work for each symbol. */
#define MAX_COMPARED 128
/* A name that merely contains the typed one ranks behind any misspelling. */
#define DISTANCE_CONTAINS MAX_COMPARED
#define MIN_CONTAINED 4

static char *demangle(const char *name, int options)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ?
		       cplus_demangle(name, options) : NULL;
}

char *symbol_demangle(const char *name)
{
	return demangle(name, WITH_PARAMETERS) ?: xstrdup(name);
}

bool symbol_is_cold_part(const struct symbol *symbol)
{
	const char *suffix = strstr(symbol->name, ".cold");

	return suffix && !isalpha((unsigned char)suffix[strlen(".cold")]);
}

/* Where the suffix of a compiler's copy of a function begins, or NULL */
static const char *clone_suffix(const char *name)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.", ".part.",
						".lto_priv.", ".llvm.", ".__uniq." };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (!strncmp(dot, suffixes[i], strlen(suffixes[i])))
				return dot;
	return NULL;
}

/* Pass over what people leave out: spaces and ABI tags. */
static const char *skip_noise(const char *text)
{
	for (;;) {
		if (isspace((unsigned char)*text))
			text++;
		else if (!strncmp(text, "[abi:", strlen("[abi:")) && strchr(text, ']'))
			text = strchr(text, ']') + 1;
		else
			return text;
	}
}

static bool same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a = skip_noise(a);
		b = skip_noise(b);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Whether @typed is @name with or without some of its outer scopes */
static bool same_inner_name(const char *name, const char *typed)
{
	int depth = 0;

	if (same_name(name, typed))
		return true;
	for (; *name; name++) {
		depth += (*name == '<' || *name == '(') - (*name == '>' || *name == ')');
		if (!depth && name[0] == ':' && name[1] == ':' && same_name(name + 2, typed))
			return true;
	}
	return false;
}

static void drop_template_arguments(char *name)
{
	char *out = name;
	int depth = 0;

	for (const char *in = name; *in; in++) {
		depth += *in == '<';
		if (!depth)
			*out++ = *in;
		depth -= depth && *in == '>';
	}
	*out = '\0';
}

static enum match match_demangled(const char *mangled, const char *typed, int options)
{
	char *name = demangle(mangled, options);
	enum match match = MATCH_NONE;

	if (!name)
		return MATCH_NONE;
	if (same_name(name, typed)) {
		match = MATCH_DEMANGLED;
	} else if (same_inner_name(name, typed)) {
		match = MATCH_PARTIAL;
	} else if (!strstr(name, "operator")) {
		drop_template_arguments(name);
		if (same_inner_name(name, typed))
			match = MATCH_PARTIAL;
	}
	free(name);
	return match;
}

static enum match match_name(const char *name, const char *typed)
{
	enum match match;

	if (!strcmp(name, typed))
		return MATCH_EXACT;
	match = match_demangled(name, typed, NAME_ONLY);
	if (!match && strchr(typed, '('))
		match = match_demangled(name, typed, WITH_PARAMETERS);
	return match;
}

enum match symbol_match(const struct symbol *symbol, const char *typed)
{
	const char *suffix = clone_suffix(symbol->name);
	enum match match;

	if (symbol_is_cold_part(symbol))
		return strcmp(symbol->name, typed) ? MATCH_NONE : MATCH_EXACT;
	if (suffix && strcmp(symbol->name, typed) != 0) {
		char *original = xstrndup(symbol->name, suffix - symbol->name);

		match = match_name(original, typed);
		free(original);
		return match ? MATCH_PARTIAL : MATCH_NONE;
	}
	match = match_name(symbol->name, typed);
	return symbol->superseded && match > MATCH_SUPERSEDED ? MATCH_SUPERSEDED : match;
}

/* Levenshtein's distance without regard to case, or UINT_MAX if it is above @limit */
static unsigned int edit_distance(const char *a, const char *b, unsigned int limit)
{
	size_t length_a = strlen(a), length_b = strlen(b);
	unsigned int row[MAX_COMPARED + 1];

	if (length_b > MAX_COMPARED || length_a > length_b + limit || length_b > length_a + limit)
		return UINT_MAX;
	for (size_t j = 0; j <= length_b; j++)
		row[j] = j;
	for (size_t i = 0; i < length_a; i++) {
		unsigned int diagonal = row[0]++, least = row[0];

		for (size_t j = 0; j < length_b; j++) {
			unsigned int replaced = diagonal + (tolower((unsigned char)a[i]) !=
							    tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
			least = MIN(least, row[j + 1]);
		}
		if (least > limit)
			return UINT_MAX;
	}
	return row[length_b] <= limit ? row[length_b] : UINT_MAX;
}

static unsigned int name_distance(const char *name, const char *typed)
{
	unsigned int limit = MIN(1 + strlen(typed) / 4, 4);
	unsigned int distance = edit_distance(name, typed, limit);
	const char *colon = strrchr(name, ':');

	if (colon)
		distance = MIN(distance, edit_distance(colon + 1, typed, limit));
	if (distance == UINT_MAX && strlen(typed) >= MIN_CONTAINED && strcasestr(name, typed))
		distance = DISTANCE_CONTAINS + strlen(name);
	return distance;
}

static void suggest(struct suggestions *suggestions, const char *symbol, unsigned int distance)
{
	struct suggestion *nearest = suggestions->nearest;
	size_t at = suggestions->count;
	char *name;

	while (at && nearest[at - 1].distance > distance)
		at--;
	if (at == MAX_SUGGESTIONS)
		return;
	name = symbol_demangle(symbol);
	for (size_t i = 0; i < suggestions->count; i++) {
		if (!strcmp(nearest[i].name, name)) {
			free(name);
			return;
		}
	}
	if (suggestions->count == MAX_SUGGESTIONS)
		free(nearest[--suggestions->count].name);
	memmove(&nearest[at + 1], &nearest[at], (suggestions->count++ - at) * sizeof(*nearest));
	nearest[at] = (struct suggestion){ name, distance };
}

void suggestions_collect(struct suggestions *suggestions, const struct symbol_table *table,
			 const char *typed)
{
	/* Parameters are left out, so that wrong ones bring up the overloads that exist. */
	char *bare = xstrndup(typed, strcspn(typed, "(") ?: strlen(typed));

	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->symbols[i];
		char *demangled = demangle(symbol->name, NAME_ONLY);
		unsigned int distance = name_distance(demangled ?: symbol->name, bare);

		if (demangled && bare[0] == '_')
			distance = MIN(distance, name_distance(symbol->name, bare));
		if (distance != UINT_MAX && !symbol->indirect && !symbol_is_cold_part(symbol))
			suggest(suggestions, symbol->name, distance);
		free(demangled);
	}
	free(bare);
}

char *suggestions_finish(struct suggestions *suggestions)
{
	char *text = xstrdup(suggestions->count ? "\n  Near names:" : "");

	for (size_t i = 0; i < suggestions->count; i++) {
		text = reconcat(text, text, "\n    ", suggestions->nearest[i].name, NULL);
		free(suggestions->nearest[i].name);
	}
	suggestions->count = 0;
	return text;
}

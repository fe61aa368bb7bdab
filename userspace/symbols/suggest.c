// SPDX-License-Identifier: GPL-2.0
#include "symbols/suggest.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "symbols/match.h"
#include "util/array.h"

/* Longer names get no suggestions, which bounds the work for each symbol. */
#define MAX_COMPARED 128
/* A name that merely contains the typed one ranks behind any misspelling. */
#define DISTANCE_CONTAINS MAX_COMPARED
#define MIN_CONTAINED 4

/* Returns Levenshtein's distance without regard to case, or UINT_MAX if it is above @limit. */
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
		char *demangled = symbol_bare_name(symbol->name);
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

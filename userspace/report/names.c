// SPDX-License-Identifier: GPL-2.0
#include "report/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/match.h"
#include "util/array.h"

#define MAX_SHORT_NAME 60

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	size_t len = strlen(suffix);

	return (size_t)(end - start) >= len && !memcmp(end - len, suffix, len);
}

/* Rust's "<Type as Trait>::method" and C++'s "operator<" have no arguments there. */
static bool opens_arguments(const char *name, const char *at)
{
	return *at == '<' && at > name && !ends_with(name, at, "operator") &&
	       (isalnum((unsigned char)at[-1]) || strchr("_] ", at[-1]));
}

/* Returns the bracket that closes the one at @at, or NULL. */
static const char *closing_bracket(const char *at)
{
	for (int depth = 0; *at; at++) {
		depth += *at == '<';
		if (*at == '>' && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

/* A Rust method loses its trait too. */
char *name_shortened(const char *name)
{
	char *plain, *out, *cut;
	size_t len;

	if (strlen(name) <= MAX_SHORT_NAME)
		return xstrdup(name);
	plain = out = xmalloc(strlen(name) + 1);
	for (const char *at = name; *at; at++) {
		const char *end = opens_arguments(name, at) ? closing_bracket(at) : NULL;

		if (end && end - at >= (ptrdiff_t)strlen("<...>")) {
			out = stpcpy(out, "<...>");
			at = end;
		} else if (name[0] == '<' && !strncmp(at, " as ", 4) && closing_bracket(name) > at) {
			at = closing_bracket(name) - 1;
		} else {
			*out++ = *at;
		}
	}
	*out = '\0';
	len = out - plain;
	if (len <= MAX_SHORT_NAME + MAX_SHORT_NAME / 4)
		return plain;
	/* The function's own name is at the end, and its scopes matter less. */
	cut = xasprintf("%.*s...%s", MAX_SHORT_NAME / 3, plain, plain + len - 2 * MAX_SHORT_NAME / 3);
	free(plain);
	return cut;
}

/* One function, and one of its two names */
struct naming {
	struct function *function;
	char **name;
	const struct object *scope;	/* only names in the same scope clash */
};

static int compare_namings(const void *left, const void *right)
{
	const struct naming *a = left, *b = right;

	if (a->scope != b->scope)
		return ORDER((uintptr_t)a->scope, (uintptr_t)b->scope);
	/* An inlined copy does not clash with the function itself, as it is shown as "inlined". */
	if (a->function->inlined != b->function->inlined)
		return ORDER(a->function->inlined, b->function->inlined);
	return strcmp(*a->name, *b->name);
}

/* Each of these returns a longer name, or NULL if it has nothing to add. */
typedef char *distinguish_fn(const struct function *function, const char *name);

static char *add_parameters(const struct function *function,
			    const char *name __attribute__((unused)))
{
	char *full = symbol_demangle(function->symbol);

	if (strchr(full, '('))
		return full;
	free(full);
	return NULL;
}

static char *add_binary(const struct function *function, const char *name)
{
	return xasprintf("%s (%s)", name, lbasename(function->object->path));
}

static char *add_source(const struct function *function, const char *name)
{
	struct source source = function_source(function);

	return source.file ? xasprintf("%s (%s:%u)", name, lbasename(source.file), source.line) : NULL;
}

static char *add_place(const struct function *function, const char *name)
{
	if (function->inlined)
		return xasprintf("%s #%" PRIu32, name, function->id);
	return xasprintf("%s@%#" PRIx64, name, function->start);
}

/* The longer names are taken only if they tell some of the namesakes apart. */
static void distinguish_run(struct naming *run, size_t count, distinguish_fn *distinguish)
{
	char **longer = XNEWVEC(char *, count);
	bool helps = false;

	for (size_t i = 0; i < count; i++) {
		longer[i] = distinguish(run[i].function, *run[i].name);
		if (!longer[i])
			longer[i] = xstrdup(*run[i].name);
		helps |= strcmp(longer[i], longer[0]) != 0;
	}
	for (size_t i = 0; i < count; i++) {
		free(helps ? *run[i].name : longer[i]);
		if (helps)
			*run[i].name = longer[i];
	}
	free(longer);
}

static void distinguish_all(struct naming *namings, size_t count, distinguish_fn *distinguish)
{
	qsort(namings, count, sizeof(*namings), compare_namings);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_namings(&namings[first], &namings[end]))
			end++;
		if (end - first > 1)
			distinguish_run(namings + first, end - first, distinguish);
	}
}

static void replace(char **name, char *better)
{
	free(*name);
	*name = better;
}

void names_assign(struct functions *functions)
{
	struct naming *namings = XNEWVEC(struct naming, functions->count);
	size_t count = 0;

	for (size_t i = 0; i < functions->count; i++) {
		struct function *function = functions->all[i];

		if (function->role == ROLE_STUB || !function->object)
			continue;
		replace(&function->name, xstrdup(function->bare_name));
		if (function->symbol)
			namings[count++] = (struct naming){ function, &function->name, function->object };
	}
	distinguish_all(namings, count, add_parameters);
	distinguish_all(namings, count, add_source);
	distinguish_all(namings, count, add_place);

	for (size_t i = 0; i < functions->count; i++) {
		struct function *function = functions->all[i];

		if (function_is_doubtful(function))
			replace(&function->name, concat(function->name, " [doubtful]", NULL));
		replace(&function->short_name, name_shortened(function->name));
	}
	for (size_t i = 0; i < count; i++)
		namings[i] = (struct naming){ namings[i].function, &namings[i].function->short_name,
					      NULL };
	distinguish_all(namings, count, add_binary);
	distinguish_all(namings, count, add_place);
	free(namings);
}

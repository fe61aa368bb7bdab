// SPDX-License-Identifier: GPL-2.0
/* Demangling and matching names. */
#include "symbols/match.h"

#include <ctype.h>
#include <stdlib.h>

#include "util/array.h"

#include <libiberty/demangle.h>

#define WITH_PARAMETERS (DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP)
#define NAME_ONLY (DMGL_AUTO | DMGL_ANSI)

static char *demangle(const char *name, int options)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ?
		       cplus_demangle(name, options) : NULL;
}

char *symbol_demangle(const char *name)
{
	return demangle(name, WITH_PARAMETERS) ?: xstrdup(name);
}

char *symbol_bare_name(const char *name)
{
	return demangle(name, NAME_ONLY);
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

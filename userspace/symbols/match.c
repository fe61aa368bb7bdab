// SPDX-License-Identifier: GPL-2.0
/* Demangling and matching names. */
#include "symbols/match.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "symbols/method.h"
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

char *symbol_hashed_name(const char *name)
{
	return name[0] == '_' && name[1] == 'Z' ? rust_demangle(name, DMGL_VERBOSE) : NULL;
}

bool symbol_is_cold_part(const struct symbol *symbol)
{
	const char *suffix = strstr(symbol->name, ".cold");

	return suffix && !isalpha((unsigned char)suffix[strlen(".cold")]);
}

/* Returns where the suffix of a compiler's copy of a function begins, or NULL. */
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

/* Pass over what people leave out: spaces, ABI tags, and the "::" before Rust's arguments. */
static const char *skip_noise(const char *text)
{
	for (;;) {
		if (isspace((unsigned char)*text))
			text++;
		else if (!strncmp(text, "::<", strlen("::<")))
			text += strlen("::");
		else if (!strncmp(text, "[abi:", strlen("[abi:")) && strchr(text, ']'))
			text = strchr(text, ']') + 1;
		else
			return text;
	}
}

/* What the user typed, and whether a "*" in that stands for any text. */
struct pattern {
	const char *text;
	bool has_wildcards;
};

static bool same_name(const char *name, struct pattern typed)
{
	const char *at = typed.text, *after_star = NULL, *star_end = NULL;

	for (;;) {
		name = skip_noise(name);
		at = skip_noise(at);
		if (typed.has_wildcards && *at == '*') {
			after_star = ++at;
			star_end = name;
		} else if (*name && *name == *at) {
			name++;
			at++;
		} else if (*name && after_star) {
			at = after_star;
			name = star_end = skip_noise(star_end) + 1;
		} else {
			return !*name && !*at;
		}
	}
}

/* Tells whether @typed is @name with or without some of its outer scopes, which end in @separator. */
static bool same_inner_name(const char *name, const char *separator, struct pattern typed)
{
	size_t length = strlen(separator);
	int depth = 0;

	if (same_name(name, typed))
		return true;
	for (; *name; name++) {
		depth += !!strchr("<([", *name) - !!strchr(">)]", *name);
		if (!depth && !strncmp(name, separator, length) && same_name(name + length, typed))
			return true;
	}
	return false;
}

bool symbol_name_is(const char *name, const char *typed)
{
	return same_inner_name(name, "::", (struct pattern){ .text = typed });
}

/* How a language writes the scopes of a name, and the arguments of a template or a generic. */
struct notation {
	const char *separator, *brackets;
};

static const struct notation cxx = { "::", "<>" }, go = { "/", "[]" };

static void drop_arguments(char *name, const char *brackets)
{
	char *out = name;
	int depth = 0;

	for (const char *in = name; *in; in++) {
		depth += *in == brackets[0];
		if (!depth && !strncmp(in, "::<", strlen("::<")))
			in++;
		else if (!depth)
			*out++ = *in;
		depth -= depth && *in == brackets[1];
	}
	*out = '\0';
}

/* Frees @name, which may be NULL. */
static enum match match_written(char *name, struct notation notation, struct pattern typed)
{
	enum match match = MATCH_NONE;

	if (!name)
		return MATCH_NONE;
	if (same_name(name, typed)) {
		match = MATCH_DEMANGLED;
	} else if (same_inner_name(name, notation.separator, typed)) {
		match = MATCH_PARTIAL;
	} else if (!strstr(name, "operator")) {
		drop_arguments(name, notation.brackets);
		if (same_inner_name(name, notation.separator, typed))
			match = MATCH_PARTIAL;
	}
	free(name);
	return match;
}

/* Go's linker escapes the dots in the last part of a package's path. NULL if @name is plain. */
static char *go_name(const char *name)
{
	char *copy = strpbrk(name, "/[%") ? xstrdup(name) : NULL;

	for (char *dot = copy; dot && (dot = strstr(dot, "%2e")); *dot = '.')
		memmove(dot + 1, dot + 3, strlen(dot + 3) + 1);
	return copy;
}

static enum match match_path(const char *path, const char *rest, struct pattern typed)
{
	return path ? match_written(concat(path, rest, NULL), cxx, typed) : MATCH_NONE;
}

/* Tells whether @typed, such as "<Cart as Handler>::handle", is @method with shorter paths. */
static bool same_method(const struct method *method, struct pattern typed)
{
	char *copy = xstrdup(typed.text);
	struct method parts;
	bool same = method_split(copy, &parts) && !parts.trait == !method->trait &&
		    match_path(method->type, "", (struct pattern){ parts.type, typed.has_wildcards }) &&
		    match_path("", method->rest, (struct pattern){ parts.rest, typed.has_wildcards });

	if (same && parts.trait)
		same = match_path(method->trait, "", (struct pattern){ parts.trait, typed.has_wildcards });
	free(copy);
	return same;
}

/* People call a Rust method TYPE::NAME or TRAIT::NAME. As in Rust, the type's own comes first. */
static enum match match_method(const char *demangled, struct pattern typed)
{
	char *copy = xstrdup(demangled);
	enum match match = MATCH_NONE;
	struct method method;

	if (method_split(copy, &method)) {
		match = match_path(method.type, method.rest, typed);
		if (method.trait)
			match = MIN(match, MATCH_PARTIAL);
		if (!match && (match_path(method.trait, method.rest, typed) || same_method(&method, typed)))
			match = MATCH_PARTIAL;
	}
	free(copy);
	return match;
}

/* Frees @name, which may be NULL. */
static enum match match_demangled(char *name, struct pattern typed)
{
	enum match as_method = name ? match_method(name, typed) : MATCH_NONE;
	enum match as_written = match_written(name, cxx, typed);

	return MAX(as_method, as_written);
}

static enum match match_name(const char *name, struct pattern typed)
{
	enum match match;

	if (typed.has_wildcards ? same_name(name, typed) : !strcmp(name, typed.text))
		return MATCH_EXACT;
	match = match_demangled(demangle(name, NAME_ONLY), typed);
	if (!match)
		match = match_written(go_name(name), go, typed);
	if (!match && strchr(typed.text, '('))
		match = match_written(demangle(name, WITH_PARAMETERS), cxx, typed);
	if (!match && strstr(typed.text, "::h"))
		match = match_demangled(symbol_hashed_name(name), typed);
	return match;
}

static enum match match_function(const char *name, const char *typed)
{
	enum match match = match_name(name, (struct pattern){ .text = typed });

	if (!match && strchr(typed, '*') && match_name(name, (struct pattern){ typed, true }))
		return MATCH_WILDCARD;
	return match;
}

enum match symbol_match(const struct symbol *symbol, const char *typed)
{
	const char *suffix = clone_suffix(symbol->name);
	enum match match;

	if (symbol_is_cold_part(symbol))
		return strcmp(symbol->name, typed) ? MATCH_NONE : MATCH_EXACT;
	/* The demangler writes the suffix of a C++ function's copy in brackets. */
	if (suffix && strstr(typed, "[clone"))
		return match_written(demangle(symbol->name, WITH_PARAMETERS), cxx,
				     (struct pattern){ .text = typed });
	if (suffix && strcmp(symbol->name, typed) != 0) {
		char *original = xstrndup(symbol->name, suffix - symbol->name);

		match = match_function(original, typed);
		free(original);
		return MIN(match, MATCH_PARTIAL);
	}
	match = match_function(symbol->name, typed);
	return symbol->superseded ? MIN(match, MATCH_SUPERSEDED) : match;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Rust's v0 symbols demangle to "<TYPE>::name" or "<TYPE as TRAIT>::name". The older ones also
 * have "module::<impl TYPE>::name" and "module::<impl TRAIT for TYPE>::name".
 */
#include "symbols/method.h"

#include <string.h>

#define IMPL "::<impl "

/* Find @wanted in @text, outside any angle brackets that open in it. */
static char *find_outside_brackets(char *text, const char *wanted)
{
	int depth = 0;

	for (; *text && depth >= 0; text++) {
		if (!strncmp(text, "->", strlen("->")))
			text++;
		else if (!depth && !strncmp(text, wanted, strlen(wanted)))
			return text;
		else
			depth += (*text == '<') - (*text == '>');
	}
	return NULL;
}

/* End @text at @separator, and return what follows that, or NULL if there is none. */
static char *cut_at(char *text, const char *separator)
{
	char *found = find_outside_brackets(text, separator);

	if (!found)
		return NULL;
	*found = '\0';
	return found + strlen(separator);
}

static const char *skip_word(const char *text, const char *word)
{
	return strncmp(text, word, strlen(word)) ? text : text + strlen(word);
}

bool method_split(char *name, struct method *method)
{
	char *impl = name[0] == '<' ? NULL : find_outside_brackets(name, IMPL);
	char *first = impl ? impl + strlen(IMPL) : name + 1, *second, *end;

	if (name[0] != '<' && !impl)
		return false;
	end = find_outside_brackets(first, ">::");
	if (!end)
		return false;
	*end = '\0';
	second = cut_at(first, impl ? " for " : " as ");
	if (impl && second)
		*method = (struct method){ .type = second, .trait = first };
	else
		*method = (struct method){ .type = first, .trait = second };
	method->type += strspn(method->type, "& ");
	method->type = skip_word(skip_word(method->type, "mut "), "dyn ");
	method->rest = end + 1;
	return true;
}

// SPDX-License-Identifier: GPL-2.0
#include "cli/print.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "util/array.h"
#include "util/compat.h"
#include "util/error.h"

#define PLAIN_IN_SHELL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./,:@%"

/* With @lines, a newline that is followed by an indented line is kept. */
static char *escape(const char *text, int lines)
{
	size_t left = strlen(text);
	char *copy = xmalloc(4 * left + 1), *out = copy;

	while (left) {
		mbstate_t state = { 0 };
		wchar_t c;
		size_t length = mbrtowc(&c, text, left, &state);

		if (length <= left && (iswprint(c) || (lines && c == '\n' && text[1] == ' '))) {
			out = mempcpy(out, text, length);
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
		text += length;
		left -= length;
	}
	*out = '\0';
	return copy;
}

char *printable(const char *text)
{
	return escape(text, 0);
}

void put_quoted(FILE *out, const char *text)
{
	char *safe = printable(text);
	bool odd = strcmp(safe, text) != 0;

	free(safe);
	if (!text[strspn(text, PLAIN_IN_SHELL)]) {
		fputs(text, out);
		return;
	}
	fputs(odd ? "$'" : "'", out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (odd && (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\'))
			fprintf(out, "\\%03o", *at);
		else if (*at == '\'')
			fputs("'\\''", out);
		else
			fputc(*at, out);
	}
	fputc('\'', out);
}

static void print_message(const char *prefix, const char *text)
{
	char *safe = escape(text, 1);

	fprintf(stderr, "ptcap: %s%s\n", prefix, safe);
	free(safe);
}

int flush_result(void)
{
	return fflush(stdout) || ferror(stdout) ? fail(errno, "cannot write the result: %m") : 0;
}

void print_error(void)
{
	print_message("", error_text());
}

void print_warning(const char *text)
{
	print_message("warning: ", text);
}

void print_trimmed(uint64_t kept, uint64_t removed, uint64_t gaps)
{
	fprintf(stderr,
		"ptcap: kept %" PRIu64 " bytes, removed %" PRIu64 " bytes, %" PRIu64 " %s\n",
		kept, removed, gaps, gaps == 1 ? "gap remains" : "gaps remain");
}

char *signal_name(int signal)
{
	const char *name = sigabbrev_np(signal);

	return name ? xasprintf("SIG%s", name) : xasprintf("SIG%d", signal);
}

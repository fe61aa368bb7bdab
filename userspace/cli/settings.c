// SPDX-License-Identifier: GPL-2.0
#include "cli/settings.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"

#define MAX_SIZE	(1 << 20)
#define BOM		"\xef\xbb\xbf"
#define BLANKS		" \t"
#define NAME_CHARACTERS	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct cursor {
	const char *at;
	unsigned int line;
};

/* Sets *@text, which the caller frees also on failure, with a newline for each CRLF or CR. */
static int read_text(const char *path, char **text)
{
	FILE *file = fopen(path, "re");
	size_t len, kept = 0;
	char *buf;
	int errnum;

	if (!file)
		return fail(errno, "cannot open %s: %m", path);
	*text = buf = xcalloc(1, MAX_SIZE + 2);
	len = fread(buf, 1, MAX_SIZE + 1, file);
	errnum = ferror(file) ? errno : 0;
	fclose(file);
	if (errnum || len > MAX_SIZE)
		return fail(errnum ?: EFBIG, "cannot read %s: %m", path);
	if (memchr(buf, '\0', len))
		return fail(EINVAL, "%s:1: it is not plain text, perhaps UTF-16; save it as UTF-8", path);
	for (size_t i = 0; i < len; i++)
		if (buf[i] != '\r' || buf[i + 1] != '\n')
			buf[kept++] = buf[i] == '\r' ? '\n' : buf[i];
	buf[kept] = '\0';
	return 0;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* If the whole value is in one pair of quotes, remove them. Quotes around single words stay. */
static void unquote(char *value)
{
	char quote = *value, *copy = xstrdup(value), *out = copy;
	const char *at = value + 1;

	for (; (quote == '\'' || quote == '"') && *at && *at != quote; at++) {
		if (quote == '"' && *at == '\\' && at[1] && strchr("\"\\$`", at[1]))
			at++;
		*out++ = *at;
	}
	if ((quote == '\'' || quote == '"') && *at && !at[1]) {
		*out = '\0';
		memcpy(value, copy, out - copy + 1);
	}
	free(copy);
}

/* Copy to @value up to the end of the line or a comment. Quotes and backslashes continue a line. */
static int read_value(struct cursor *cursor, char *value)
{
	const char *at = cursor->at + strspn(cursor->at, BLANKS);
	char *out = value, quote = 0;

	for (; *at && (quote || (*at != '\n' && (*at != '#' || !is_blank(at[-1])))); at++) {
		bool is_escape = *at == '\\' && at[1] && quote != '\'';

		if (is_escape && at[1] != '\n')
			*out++ = '\\';
		at += is_escape;
		cursor->line += *at == '\n';
		if (!is_escape && (quote ? *at == quote : *at == '\'' || *at == '"'))
			quote ^= *at;
		if (!is_escape || *at != '\n')
			*out++ = *at;
	}
	while (out > value && is_blank(out[-1]))
		out--;
	*out = '\0';
	cursor->at = at;
	if (quote)
		return fail(EINVAL, "the quote %c is never closed", quote);
	unquote(value);
	return 0;
}

static int read_setting(struct cursor *cursor, setting_fn *take, void *context)
{
	const unsigned int line = cursor->line;
	const char *start = cursor->at, *equals;
	char *name, *value;
	size_t len;
	int err;

	if (!strncasecmp(start, "export", strlen("export")) && is_blank(start[strlen("export")]))
		start += strlen("export");
	start += strspn(start, BLANKS);
	len = strspn(start, NAME_CHARACTERS);
	equals = start + len + strspn(start + len, BLANKS);
	if (!len || *equals != '=')
		return fail(EINVAL, "'%.*s' is not NAME=VALUE", (int)strcspn(cursor->at, "\n"), cursor->at);
	cursor->at = equals + 1;
	name = xstrndup(start, len);
	value = xmalloc(strlen(cursor->at) + 1);
	err = read_value(cursor, value);
	if (!err)
		err = take(context, name, value, line);
	free(name);
	free(value);
	return err;
}

int settings_read(const char *path, setting_fn *take, void *context)
{
	char *text = NULL;
	int err = read_text(path, &text);

	for (struct cursor cursor = { text, 1 }; !err && *cursor.at; cursor.line++) {
		const unsigned int line = cursor.line;

		if (!strncmp(cursor.at, BOM, strlen(BOM)))
			cursor.at += strlen(BOM);
		cursor.at += strspn(cursor.at, BLANKS);
		if (!strchr("#;\n", *cursor.at))
			err = read_setting(&cursor, take, context);
		if (err)
			fail(-err, "%s:%u: %s", path, line, error_text());
		cursor.at = strchrnul(cursor.at, '\n');
		cursor.at += *cursor.at == '\n';
	}
	free(text);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "util/sysfile.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/lines.h"

#define FORMAT_PATH(path, format) do {				\
	va_list args;						\
								\
	va_start(args, format);					\
	vsnprintf(path, PATH_MAX, format, args);		\
	va_end(args);						\
} while (0)

FILE *sysfile_open(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return fopen(path, "re");
}

/* The value in @line, which is all of it if there is no @key. */
static const char *value_of(const char *line, const char *key)
{
	if (!key)
		return line;
	if (strncmp(line, key, strlen(key)) != 0)
		return NULL;
	line += strlen(key);
	line += strspn(line, " \t");
	return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static char *read_value(const char *path, const char *key)
{
	for_each_line(line, fopen(path, "re")) {
		const char *value = value_of(line.text, key);

		if (value)
			return xstrdup(value);
	}
	return NULL;
}

char *sysfile_line(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_value(path, NULL);
}

char *sysfile_field(const char *key, const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_value(path, key);
}

long sysfile_number(long missing, const char *format, ...)
{
	char path[PATH_MAX], *line;
	long value;

	FORMAT_PATH(path, format);
	line = read_value(path, NULL);
	value = line ? strtol(line, NULL, 10) : missing;
	free(line);
	return value;
}

size_t sysfile_list(int **numbers, const char *format, ...)
{
	char path[PATH_MAX];
	size_t count = 0;
	DIR *dir;

	FORMAT_PATH(path, format);
	*numbers = NULL;
	dir = opendir(path);
	if (!dir)
		return 0;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (isdigit((unsigned char)entry->d_name[0]))
			*ARRAY_APPEND(*numbers, count) = strtol(entry->d_name, NULL, 10);
	closedir(dir);
	return count;
}

// SPDX-License-Identifier: GPL-2.0
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define TEXT_SIZE 8192

static __thread char last_error[TEXT_SIZE];
static void (*warning_handler)(const char *text);

int (fail)(int errnum, const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list args;

	va_start(args, format);
	errno = errnum;
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(last_error, text, strlen(text) + 1);
	return -errnum;
}

const char *error_text(void)
{
	return last_error;
}

void warning(const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (warning_handler)
		warning_handler(text);
}

void warning_set_handler(void (*handler)(const char *text))
{
	warning_handler = handler;
}

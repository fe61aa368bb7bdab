// SPDX-License-Identifier: GPL-2.0
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define TEXT_SIZE 8192

static __thread char last_error[TEXT_SIZE];
static void (*warning_handler)(const char *text);
static bool is_muted;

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

static __attribute__((format(printf, 1, 0))) void deliver(const char *format, va_list args)
{
	char text[TEXT_SIZE];

	vsnprintf(text, sizeof(text), format, args);
	if (warning_handler)
		warning_handler(text);
}

void warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!is_muted)
		deliver(format, args);
	va_end(args);
}

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	deliver(format, args);
	va_end(args);
}

void warning_mute(void)
{
	is_muted = true;
}

void warning_set_handler(void (*handler)(const char *text))
{
	warning_handler = handler;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Reading /proc and /sys. The arguments are a path, as for printf(). None sets an error text. */
#ifndef PTCAP_UTIL_SYSFILE_H
#define PTCAP_UTIL_SYSFILE_H

#include <stddef.h>
#include <stdio.h>

#define PATH_FORMAT(n) __attribute__((format(printf, n, (n) + 1)))

/* A stream to read, or NULL and errno. */
FILE *sysfile_open(const char *format, ...) PATH_FORMAT(1);

/* The first line without its newline, to be freed; NULL if it cannot be read. */
char *sysfile_line(const char *format, ...) PATH_FORMAT(1);

/* What follows "@key:" and blanks on the first line that starts so, as in /proc/PID/status. */
char *sysfile_field(const char *key, const char *format, ...) PATH_FORMAT(2);

/* The decimal number that the file starts with, or @missing. */
long sysfile_number(long missing, const char *format, ...) PATH_FORMAT(2);

/* The entries of a directory whose names are numbers, to be freed. Returns their count. */
size_t sysfile_list(int **numbers, const char *format, ...) PATH_FORMAT(2);

#endif

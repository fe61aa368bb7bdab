/* SPDX-License-Identifier: GPL-2.0 */
/* A loop over the lines of a stream. */
#ifndef PTCAP_UTIL_LINES_H
#define PTCAP_UTIL_LINES_H

#include <stdbool.h>
#include <stdio.h>

struct lines {
	FILE *file;
	char *text;		/* without its newline */
	size_t size;
};

bool lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* Sets @line.text to each line of @stream, which may be NULL. Leaving the loop closes it. */
#define for_each_line(line, stream)                                                        \
	for (struct lines line __attribute__((cleanup(lines_close))) = { .file = (stream) }; \
	     lines_next(&(line));)

#endif

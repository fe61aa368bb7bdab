/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_WORKLOADS_MODES_H
#define PTCAP_WORKLOADS_MODES_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct mode {
	const char *name;
	void (*run)(void);
	const char *meaning;
};

/* Returns the one of @modes that the only argument names, or lists them and exits. */
static inline const struct mode *find_mode(const struct mode *modes, int argc, char **argv)
{
	const struct mode *mode;

	for (mode = modes; argc == 2 && mode->name; mode++)
		if (!strcmp(argv[1], mode->name))
			return mode;
	fprintf(stderr, "usage: %s MODE\n", program_invocation_short_name);
	for (mode = modes; mode->name; mode++)
		fprintf(stderr, "  %-10s %s\n", mode->name, mode->meaning);
	exit(2);
}

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: ptgen SIZE [seed=N] [period=N] [shapes=N] [tsc=FIRST] [step=N] [overflows=1]
 * Writes a stream of about SIZE bytes to stdout. See struct generator.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "generate.h"

static char **options;

static const char *option(const char *prefix)
{
	for (char **word = options; *word; word++)
		if (!strncmp(*word, prefix, strlen(prefix)))
			return *word + strlen(prefix);
	return NULL;
}

static uint64_t number(const char *prefix, uint64_t missing)
{
	const char *text = option(prefix);

	return text ? strtoull(text, NULL, 0) : missing;
}

int main(int argc, char **argv)
{
	struct generator generator;
	unsigned char *buf;
	size_t len;

	if (argc < 2)
		return 2;
	options = argv + 2;
	generator = (struct generator){
		.seed = number("seed=", 1), .period = number("period=", 2048),
		.shapes = number("shapes=", 0), .overflows = number("overflows=", 0),
		.has_tsc = option("tsc="), .tsc = number("tsc=", 0),
		.tsc_step = number("step=", 1000),
	};
	len = strtoull(argv[1], NULL, 0);
	buf = malloc(len);
	if (!buf)
		return 1;
	fwrite(buf, 1, generate_trace(&generator, buf, len), stdout);
	free(buf);
	return fflush(stdout) || ferror(stdout);
}

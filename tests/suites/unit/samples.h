/* SPDX-License-Identifier: GPL-2.0 */
/* The files that are built from tests/programs/symbols. objdump says where their functions are. */
#ifndef PTCAP_TESTS_SAMPLES_H
#define PTCAP_TESTS_SAMPLES_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "util/array.h"
#include "util/error.h"

static char samples[PATH_MAX];

static inline void enter_samples(void)
{
	ck_assert_ptr_nonnull(realpath("/proc/self/exe", samples));
	*strrchr(samples, '/') = '\0';
	ck_assert_int_eq(chdir(samples), 0);
	ck_assert_int_eq(chdir("../samples"), 0);
	ck_assert_ptr_nonnull(getcwd(samples, sizeof(samples)));
}

/* The number that a shell command prints; frees @command. */
static inline uint64_t hex_from(char *command)
{
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	char line[64];

	ck_assert_msg(output && fgets(line, sizeof(line), output), "no output from %s", command);
	pclose(output);
	free(command);
	return strtoull(line, NULL, 16);
}

static inline uint64_t nth_offset(const char *file, const char *symbol, int nth)
{
	return hex_from(xasprintf(
		"objdump -dF %s | sed -nE 's/^[0-9a-f]+ <%s(@.*)?> .File Offset: //p' | sed -n %dp",
		file, symbol, nth));
}

static inline uint64_t offset_of(const char *file, const char *symbol)
{
	return nth_offset(file, symbol, 1);
}

#endif

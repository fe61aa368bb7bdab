/* SPDX-License-Identifier: GPL-2.0 */
/* A directory for each test to make files in. $SAMPLES has those of tests/programs/symbols. */
#ifndef PTCAP_TESTS_SCRATCH_H
#define PTCAP_TESTS_SCRATCH_H

#include "samples.h"

static char scratch[] = "/tmp/ptcap-test-XXXXXX";

/* Runs a shell command that is given as for printf(), and must succeed. */
#define shell(...) do {									\
	char *command_ = xasprintf(__VA_ARGS__);					\
											\
	ck_assert_msg(!system(command_), "%s", command_); /* NOLINT(cert-env33-c) */	\
	free(command_);									\
} while (0)

static inline void enter_scratch(void)
{
	enter_samples();
	setenv("SAMPLES", samples, 1);
	ck_assert_ptr_nonnull(mkdtemp(scratch));
	ck_assert_int_eq(chdir(scratch), 0);
}

static inline void remove_scratch(void)
{
	shell("rm -rf %s", scratch);
}

#endif

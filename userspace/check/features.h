/* SPDX-License-Identifier: GPL-2.0 */
/* What this user can do on this machine, found by trying it. */
#ifndef PTCAP_CHECK_FEATURES_H
#define PTCAP_CHECK_FEATURES_H

#include <stdint.h>

/* Each test returns 0, or fail()s with the cause and the remedy, as in diagnose.h. */
struct feature {
	const char *name;
	const char *usage;	/* the options that need it */
	int (*test)(void);
};

/* The list ends at an entry with no name. Test them only if features_can_record() succeeds. */
extern const struct feature features[];

/*
 * These tell whether a stage of the self-test can run. Unlike the feature "kernel",
 * features_kernel_mode() does not need /proc/kcore.
 */
int features_kernel_mode(void);
int features_filters(void);
int features_lossless(void);
int features_call_stacks(void);

/* Whether 'ptcap record -- COMMAND' would work. */
int features_can_record(void);

/* The largest --buffer for 'ptcap record'; UINT64_MAX if only the machine's memory limits it. */
uint64_t features_largest_buffer(void);

#endif

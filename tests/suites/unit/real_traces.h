/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings from PT silicon, which live outside the repository. Unit tests run at its top. */
#ifndef PTCAP_TESTS_REAL_TRACES_H
#define PTCAP_TESTS_REAL_TRACES_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "util/array.h"
#include "util/mapping.h"

enum { REAL_MTC, REAL_CYC, REAL_NO_TIMING, NR_REAL_TRACES };

static inline const char *real_traces(void)
{
	return getenv("PTCAP_TRACES") ?: "../shared/traces";
}

static inline struct mapping map_real_trace(int which)
{
	static const char *const names[] = { "mtc.pt", "cyc.pt", "no-timing.pt" };
	char *path = xasprintf("%s/%s", real_traces(), names[which]);
	struct mapping trace;

	ck_assert_int_eq(mapping_open(&trace, path, ""), 0);
	free(path);
	return trace;
}

/* Run @test with _i from 0 to below @count, or report a skip. */
static inline void add_real_trace_test(TCase *tests, const TTest *test, int count)
{
	if (access(real_traces(), R_OK)) {
		printf("ok - %s # SKIP there is no %s\n", test->name, real_traces());
		fflush(stdout);
		return;
	}
	tcase_add_loop_test(tests, test, 0, count);
}

#endif

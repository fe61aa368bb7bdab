// SPDX-License-Identifier: GPL-2.0
/* What an ordinary user can pin, attach to, or make others wait for. */
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "../../programs/workloads/instructions.h"
#include "tracer.h"

#define ORDINARY_USER 1000

static int open_verb_of(uint64_t capture, enum ptcap_verb verb, uint64_t argument)
{
	return pmu_open_verb(capture, verb, argument, -1);
}

CASE(guarded_rings_are_bounded)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	uint64_t capture = 1;
	uintptr_t ring;
	int last = -1;

	expect(!setuid(ORDINARY_USER));
	ring = (uintptr_t)mmap(NULL, 2 * PAGE, STREAM, MAP_SHARED, must_open(&attr, 0, 0), 0);
	for (; capture <= PTCAP_MAX_LOSSLESS_CAPTURES; capture++) {
		last = open_verb_of(capture, PTCAP_VERB_GUARD_RING, ring);
		expect_number(last, >=, 0);
	}
	expect_number(open_verb_of(capture, PTCAP_VERB_GUARD_RING, ring), ==, -EDQUOT);
	close(last);
	expect_number(open_verb_of(capture, PTCAP_VERB_GUARD_RING, ring), >=, 0);
}

static void perform_on(void *fd)
{
	expect(!pmu_perform_verb(*(int *)fd, NULL));
}

/* The model must be counting the module's instructions. */
CASE(notifying_ignores_other_captures)
{
	int resume = verb_open(PTCAP_VERB_RESUME);
	long alone = instructions_of(perform_on, &resume);

	/* CPU-wide events are not scheduled with this thread, and so cost it nothing. */
	for (uint64_t capture = 2; capture < 200; capture++)
		expect_number(pmu_open_verb(capture, PTCAP_VERB_CLOCK, 0, 1), >=, 0);
	expect_number(alone, >, 0);
	expect_number(instructions_of(perform_on, &resume), <, alone + 100);
}

/* Writes to @ready, and then asks without end for events on @target and on a CPU. */
static void keep_being_refused(pid_t target, int ready)
{
	struct perf_event_attr attr = capture_attr(PTCAP_WINDOWED), cpu_wide = attr;

	move_to_cpu(1);
	expect(!setuid(ORDINARY_USER));
	attr.inherit = 1;
	must_open(&attr, 0, -1);
	cpu_wide.config2++;
	expect(write(ready, "", 1) == 1);
	for (;;) {
		expect_number(pmu_open_event(&attr, target, -1), <, 0);
		expect_number(pmu_open_event(&cpu_wide, -1, 0), ==, -EACCES);
	}
}

/* A child that inherited the refused user's data would keep it, and be closed to every capture. */
CASE(refused_user_attaches_nothing)
{
	struct perf_event_attr attr = capture_attr(PTCAP_WINDOWED);
	int ready[2];
	pid_t user;
	char byte;

	expect(!pipe(ready));
	user = fork();
	if (!user)
		keep_being_refused(getppid(), ready[1]);
	close(ready[1]);
	expect(read(ready[0], &byte, 1) == 1);

	move_to_cpu(0);
	for (int round = 0; round < 100; round++) {
		pid_t child = fork();

		if (!child)
			_exit(pmu_open_event(&attr, 0, -1) < 0);
		expect_success(child);
	}
	expect(!waitpid(user, NULL, WNOHANG));
	kill(user, SIGKILL);
}

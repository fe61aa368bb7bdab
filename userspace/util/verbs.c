// SPDX-License-Identifier: GPL-2.0
#include "util/verbs.h"

#include <errno.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "util/error.h"

static int open_verb(enum ptcap_verb verb, uint64_t argument, int cpu)
{
	int fd = pmu_open_verb(CAPTURE_KEY, verb, argument, cpu);

	/* The verbs after PTCAP_VERB_CLOCK are unknown to the first release of the module. */
	if (fd == -EINVAL && verb > PTCAP_VERB_CLOCK)
		return fail(EINVAL, "the ptcap module that is loaded is older than this reader; "
			    "reload it: sudo modprobe -r ptcap && sudo modprobe ptcap");
	return fd < 0 ? fail(-fd, "cannot open a control event of the ptcap module: %m") : fd;
}

int verb_open(enum ptcap_verb verb)
{
	return open_verb(verb, 0, -1);
}

int verb_open_stack(pid_t tid)
{
	return open_verb(PTCAP_VERB_THREAD_FRAME, tid, -1);
}

int verb_open_on_cpu(enum ptcap_verb verb, int cpu)
{
	return open_verb(verb, 0, cpu);
}

int verb_open_probe(struct ptcap_probe_request *request)
{
	return open_verb(PTCAP_VERB_PROBE, (uintptr_t)request, -1);
}

static int perform_by_opening(enum ptcap_verb verb, uint64_t argument)
{
	int fd = open_verb(verb, argument, -1);

	return fd < 0 ? fd : close(fd);
}

int verb_guard_ring(const void *mapping)
{
	return perform_by_opening(PTCAP_VERB_GUARD_RING, (uintptr_t)mapping);
}

pid_t verb_holder(pid_t tid)
{
	int fd = pmu_open_verb(CAPTURE_KEY, PTCAP_VERB_HOLDER, tid, -1);
	uint64_t holder = 0;

	if (fd < 0)
		return 0;
	pmu_perform_verb(fd, &holder);
	close(fd);
	return (pid_t)holder;
}

int verb_quiet_until(uint64_t time)
{
	return perform_by_opening(PTCAP_VERB_QUIET, time);
}

int verb_perform(int fd, uint64_t *result)
{
	int err = pmu_perform_verb(fd, result);

	return err ? fail(-err, "the ptcap module did not take an order: %m") : 0;
}

int verb_perform_once(enum ptcap_verb verb, uint64_t *result)
{
	int err, fd = verb_open(verb);

	if (fd < 0)
		return fd;
	err = verb_perform(fd, result);
	close(fd);
	return err;
}

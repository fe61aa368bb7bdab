// SPDX-License-Identifier: GPL-2.0
#include "record/ring_copy.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/*
 * intel_pt tells its head only when it stops. Taking the CPU stops a thread's
 * event and the thread with it, so that nothing goes untraced.
 */
static int copy_stopped(const struct tracer *tracer, const struct cpu_rings *rings,
			struct aux_copy *copy)
{
	size_t count = MAX(rings->cpu + 1, CPU_SETSIZE), size = CPU_ALLOC_SIZE(count);
	cpu_set_t *before = xcalloc(1, size), *here = xcalloc(1, size);
	bool moved, stop;
	int err;

	CPU_SET_S(rings->cpu, size, here);
	moved = !sched_getaffinity(0, size, before) && !sched_setaffinity(0, size, here);
	stop = !tracer->ended && (!moved || traces_cpus(tracer->options));
	if (stop)
		ring_enable(&rings->trace, false);
	err = aux_copy_all(copy, &rings->trace);
	if (stop)
		ring_enable(&rings->trace, true);
	if (moved)
		sched_setaffinity(0, size, before);
	free(before);
	free(here);
	return err;
}

void ring_copy(const struct tracer *tracer, const struct cpu_rings *rings, struct aux_bookmark *mark,
	       struct aux_copy *copy)
{
	const struct capture_options *options = tracer->options;

	if (options->event.builtin ?
	    copy_stopped(tracer, rings, copy) ?: aux_copy_trim_by_content(copy, mark) :
	    aux_copy_by_position(copy, &rings->trace, mark, options->switch_output))
		xmalloc_failed(tracer->buffer);
}

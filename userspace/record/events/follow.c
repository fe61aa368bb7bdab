// SPDX-License-Identifier: GPL-2.0
#include "record/events/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "diagnose/rights.h"
#include "record/events/cgroup.h"
#include "util/error.h"
#include "util/terms.h"
#include "util/verbs.h"

/*
 * A process takes one entry of the news, and there must be room for a whole cgroup to join at once.
 */
#define NEWS_SIZE (2 << 20)

/*
 * A run takes 64 bytes of the log or more, and seldom fewer than 128 of the trace. So a log is half
 * as large as the AUX area, but no smaller than this.
 */
#define MIN_LOG_SIZE (1 << 20)

/* Returns what keeps the module from following threads for this reader, or NULL. */
static const char *obstacle(const struct capture_options *options)
{
	if (pmu_type(PTCAP_FOLLOW_PMU_NAME) < 0)
		return "a newer ptcap module; reload it: sudo modprobe -r ptcap && sudo modprobe ptcap";
	if (!pmu_cap(PTCAP_CONTROL_PMU_NAME, "tracepoints"))
		return "a kernel with CONFIG_TRACEPOINTS";
	if (!rights_capable_or_admin(CAP_PERFMON))
		return "CAP_PERFMON; run it with sudo";
	if (options->lossless && !rights_capable(CAP_KILL))
		return "CAP_KILL for --lossless; run it with sudo";
	return NULL;
}

int follow_choose(const struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	const char *lacking;

	/* Only perf knows where a thread has mapped the file of a filter. */
	if (traces_cpus(options) || options->event.builtin || tracer->filters.nr_fds)
		return 0;
	lacking = obstacle(options);
	return lacking && options->cgroup ? fail(EPERM, "-G needs %s", lacking) : !lacking;
}

enum ptcap_follow_kind follow_kind(const struct capture_options *options)
{
	if (options->cgroup)
		return PTCAP_FOLLOW_CGROUP;
	if (options->tids.count)
		return PTCAP_FOLLOW_THREAD;
	return options->pids.count ? PTCAP_FOLLOW_PROCESS : PTCAP_FOLLOW_COMMAND;
}

struct perf_event_attr follow_attr(const struct tracer *tracer)
{
	struct perf_event_attr attr = tracer->trace_attr;

	attr.type = pmu_type(PTCAP_FOLLOW_PMU_NAME);
	attr.context_switch = 0;
	return attr;
}

static int send_request(struct ptcap_follow_request *request)
{
	int fd = pmu_open_verb(CAPTURE_KEY, PTCAP_VERB_FOLLOW, (uintptr_t)request, -1);

	if (fd >= 0)
		return close(fd);
	if (fd == -EBUSY)
		return diagnose_held_thread(request->busy_tid);
	if (fd == -ESRCH)
		return fail(ESRCH, "process %d ended before it could be traced", request->id);
	return fail(-fd, "the module cannot follow the target: %m");
}

static int follow_cgroup(const char *path)
{
	struct ptcap_follow_request request = {
		.kind = PTCAP_FOLLOW_CGROUP,
		.id = open(CGROUP_MOUNT_POINT, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.path = (uintptr_t)(path + sizeof(CGROUP_MOUNT_POINT) - 1),
	};
	int err;

	if (request.id < 0)
		return fail(errno, "cannot open " CGROUP_MOUNT_POINT ": %m");
	err = send_request(&request);
	close(request.id);
	if (!err)
		cgroup_tell_if_missing(path);
	return err;
}

/* Follow each of @ids. It succeeds if at least one of them still exists. */
static int follow_tasks(enum ptcap_follow_kind kind, const struct number_set *ids)
{
	int result = -ESRCH;

	for (size_t i = 0; i < ids->count; i++) {
		int err = send_request(&(struct ptcap_follow_request){ .kind = kind, .id = ids->items[i] });

		if (!err)
			result = 0;
		else if (err != -ESRCH)
			return err;
	}
	return result;
}

int follow_start(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	int err = module_log_open(&tracer->news, PTCAP_LOG_NEWS, NEWS_SIZE, false);

	tracer->log_size = MAX(MIN_LOG_SIZE, tracer->buffer / 2);
	for (struct cpu_rings *rings = tracer->cpus; !err && rings < tracer->cpus + tracer->nr_traced;
	     rings++) {
		rings->runs = runs_new(rings->cpu, tracer->ledger);
		err = module_log_open(&rings->log, rings->cpu, tracer->log_size, options->snapshots);
	}
	if (err)
		return err;
	if (options->cgroup)
		return follow_cgroup(options->cgroup);
	return follow_tasks(follow_kind(options), options->tids.count ? &options->tids : &tracer->pids);
}

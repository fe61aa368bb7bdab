// SPDX-License-Identifier: GPL-2.0
/*
 * Opens the perf events that make probes live. A program that is attached to
 * one event of a probe runs wherever the probe is hit. The other events matter
 * for uprobes, because the kernel writes a breakpoint only into the address
 * spaces of threads that an event was opened on or inherited by.
 *
 * Inherited events alone are not enough. To switch faster, the kernel swaps
 * them between related threads, so a thread that exits may take another
 * process's event with it, and with that its breakpoints. So each process also
 * gets an event that is not inherited, and therefore never swapped: its anchor.
 */
#include "trigger/probes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trigger/tracefs.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"
#include "util/process.h"
#include "util/sysfile.h"

#define EVERY_PROCESS (-1)
/* Passes over the target's threads, to catch those that start meanwhile */
#define MAX_PASSES 4
#define MIN_SWEEP 32

struct probe {
	int id;
	bool per_process, on_demand;
	const struct bpf_program *program;
	uint64_t cookie;
	/* Owns the first event */
	struct bpf_link *link;
	char *what;
};

struct event {
	int fd;
	/* The process whose end makes it useless, or 0 */
	pid_t process;
};

struct probes {
	struct tracefs tracefs;
	struct number_set pids;
	struct probe *probes;
	size_t nr_probes;
	struct event *events;
	size_t nr_events, next_sweep;
};

struct probes *probes_new(const pid_t *pids, size_t nr_pids)
{
	struct probes *probes = xcalloc(1, sizeof(*probes));

	for (size_t i = 0; i < nr_pids; i++)
		number_set_add(&probes->pids, pids[i]);
	return probes;
}

void probes_free(struct probes *probes)
{
	if (!probes)
		return;
	for (size_t i = 0; i < probes->nr_events; i++)
		close(probes->events[i].fd);
	for (size_t i = 0; i < probes->nr_probes; i++) {
		bpf_link__destroy(probes->probes[i].link);
		free(probes->probes[i].what);
	}
	tracefs_close(&probes->tracefs);
	free(probes->events);
	free(probes->probes);
	free(probes->pids.items);
	free(probes);
}

int probes_add(struct probes *probes, const struct sites *sites, bool on_return,
	       const struct bpf_program *program, uint64_t cookie)
{
	const struct site *site = &sites->sites[0];
	int id = tracefs_define_probe(&probes->tracefs, sites, on_return);

	if (id < 0)
		return id;
	*ARRAY_APPEND(probes->probes, probes->nr_probes) = (struct probe){
		.id = id,
		.per_process = site->binary && probes->pids.count,
		.program = program,
		.cookie = cookie,
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): kernel sites have a symbol */
		.what = xstrdup(site->symbol ? site->symbol->name : site->binary->path),
	};
	return 0;
}

int probes_add_tracepoint(struct probes *probes, const char *category, const char *name,
			  const struct bpf_program *program, uint64_t cookie)
{
	int id = tracefs_find_tracepoint(&probes->tracefs, category, name);

	if (id < 0)
		return id;
	*ARRAY_APPEND(probes->probes, probes->nr_probes) = (struct probe){
		.id = id,
		.program = program,
		.cookie = cookie,
		.what = concat(category, ":", name, NULL),
	};
	return 0;
}

bool probes_follow_forks(const struct probes *probes)
{
	for (size_t i = 0; i < probes->nr_probes; i++)
		if (probes->probes[i].per_process)
			return true;
	return false;
}

static int fail_to_probe(int errnum, const struct probe *probe)
{
	/* The kernel's own ENOTSUPP */
	const int unsupported_instruction = 524;

	if (errnum == unsupported_instruction)
		return fail(EOPNOTSUPP, "the kernel cannot probe the instruction at %s",
			    probe->what);
	return fail(errnum, "cannot set a probe on %s: %m%s", probe->what,
		    errnum == EMFILE ? "\n  Each thread needs a descriptor: raise 'ulimit -n'." : "");
}

static int open_event(struct probes *probes, struct probe *probe, pid_t tid, bool inherit,
		      pid_t process)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = probe->cookie);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER1,
		.config = probe->id,
		.disabled = true,
		.inherit = inherit,
	};
	int cpu = tid == EVERY_PROCESS ? sched_getcpu() : -1;
	int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ESRCH ? 0 : fail_to_probe(errno, probe);
	if (probe->link) {
		*ARRAY_APPEND(probes->events, probes->nr_events) =
			(struct event){ .fd = fd, .process = process };
		return 0;
	}
	probe->link = bpf_program__attach_perf_event_opts(probe->program, fd, &options);
	if (!probe->link) {
		int err = fail_to_probe(errno, probe);

		close(fd);
		return err;
	}
	return 0;
}

static int open_on_thread(struct probes *probes, pid_t tid, bool inherit)
{
	int err = 0;

	for (size_t i = 0; i < probes->nr_probes && !err; i++)
		if (probes->probes[i].per_process && !probes->probes[i].on_demand)
			err = open_event(probes, &probes->probes[i], tid, inherit, inherit ? 0 : tid);
	return err;
}

/* A thread that has inherited an event already is not harmed by a second. */
static int cover_process(struct probes *probes, pid_t pid, struct number_set *covered)
{
	int *tids = NULL, err = 0;
	size_t count = sysfile_list(&tids, "/proc/%d/task", pid);

	for (size_t i = 0; i < count && !err; i++) {
		if (!number_set_add(covered, tids[i]))
			continue;
		if (tids[i] == pid)
			err = open_on_thread(probes, pid, false);
		if (!err)
			err = open_on_thread(probes, tids[i], true);
	}
	free(tids);
	return err;
}

static int cover_target(struct probes *probes)
{
	struct number_set covered = { 0 };
	int err = 0;

	for (int pass = 0; pass < MAX_PASSES && !err; pass++) {
		size_t before = covered.count;

		process_add_descendants(&probes->pids);
		for (size_t i = 0; i < probes->pids.count && !err; i++)
			err = cover_process(probes, probes->pids.items[i], &covered);
		if (covered.count == before)
			break;
	}
	free(covered.items);
	return err;
}

int probes_start(struct probes *probes)
{
	int err = 0;

	for (size_t i = 0; i < probes->nr_probes && !err; i++)
		if (!probes->probes[i].per_process)
			err = open_event(probes, &probes->probes[i], EVERY_PROCESS, false, 0);
	return err || !probes_follow_forks(probes) ? err : cover_target(probes);
}

static void close_useless_events(struct probes *probes)
{
	size_t kept = 0;

	if (probes->nr_events < probes->next_sweep)
		return;
	for (size_t i = 0; i < probes->nr_events; i++) {
		const struct event *event = &probes->events[i];

		if (event->process && kill(event->process, 0) && errno == ESRCH)
			close(event->fd);
		else
			probes->events[kept++] = *event;
	}
	probes->nr_events = kept;
	probes->next_sweep = kept + kept / 4 + MIN_SWEEP;
}

void probes_follow_fork(struct probes *probes, pid_t pid)
{
	close_useless_events(probes);
	/* If this fails, the process still has the events that it inherited. */
	if (pid > 0)
		open_on_thread(probes, pid, false);
}

int probes_add_on_demand(struct probes *probes, const struct site *site,
			 const struct bpf_program *program, uint64_t cookie)
{
	struct site copy = *site;
	int err = probes_add(probes, &(struct sites){ &copy, 1 }, false, program, cookie);

	if (err)
		return err;
	probes->probes[probes->nr_probes - 1].on_demand = true;
	return probes->nr_probes - 1;
}

/*
 * A thread is waiting for this, so the others get no event: the anchor keeps the
 * breakpoint for all. The event on @tid does that if the first thread has exited.
 */
int probes_demand(struct probes *probes, int number, pid_t pid, pid_t tid)
{
	struct probe *probe = &probes->probes[number];

	if (!probe->per_process)
		return probe->link ? 0 : open_event(probes, probe, EVERY_PROCESS, false, 0);
	close_useless_events(probes);
	return open_event(probes, probe, pid, false, pid) ?: open_event(probes, probe, tid, true, pid);
}

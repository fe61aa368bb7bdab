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
#include "probes/probes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes/tracefs.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"
#include "util/process.h"
#include "util/sysfile.h"

#define EVERY_PROCESS (-1)
/* The target's threads are listed up to this often, to catch those that start meanwhile. */
#define MAX_PASSES 4
#define MIN_SWEEP 32

struct probe {
	int id;
	size_t definition;	/* its index in tracefs */
	/* These are the file, which is zeros for the kernel, and the first of its places there. */
	dev_t device;
	ino_t inode;
	uint64_t address;
	bool per_process, on_demand, on_return;
	const struct bpf_program *program;
	uint64_t cookie;
	/* The link owns the first event. */
	struct bpf_link *link;
	char *what;
};

struct event {
	int fd;
	/* The probe is useless once this process has ended. It may be 0. */
	pid_t process;
};

struct probes {
	struct tracefs tracefs;
	struct redeploy *redeploy;
	struct number_set pids;
	struct probe *probes;
	size_t nr_probes;
	struct event *events;
	size_t nr_events, next_sweep;
};

struct probes *probes_new(const pid_t *pids, size_t nr_pids, struct redeploy *redeploy)
{
	struct probes *probes = xcalloc(1, sizeof(*probes));

	probes->redeploy = redeploy;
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

static bool is_same(const struct probe *a, const struct probe *b)
{
	return a->device == b->device && a->inode == b->inode && a->address == b->address &&
	       a->program == b->program && a->cookie == b->cookie && a->on_return == b->on_return &&
	       a->on_demand == b->on_demand && !strcmp(a->what, b->what);
}

/* @sites are in one file. Returns the index of the probe. */
static int add_in_file(struct probes *probes, const struct sites *sites, struct probe probe)
{
	const struct site *site = &sites->sites[0];
	const struct binary *binary = site->binary;
	int err;

	probe.device = binary ? binary->stat.st_dev : 0;
	probe.inode = binary ? binary->stat.st_ino : 0;
	probe.address = site->address;
	probe.per_process = binary && probes->pids.count;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): kernel sites have a symbol */
	probe.what = site->symbol ? site->symbol->name : binary->path;
	for (size_t i = 0; i < probes->nr_probes; i++)
		if (is_same(&probes->probes[i], &probe))
			return i;

	err = binary && probes->redeploy ? redeploy_guard(probes->redeploy, binary) : 0;
	probe.definition = probes->tracefs.nr_definitions;
	probe.id = err ?: tracefs_define_probe(&probes->tracefs, sites, probe.on_return);
	if (probe.id < 0)
		return probe.id;
	probe.what = xstrdup(probe.what);
	*ARRAY_APPEND(probes->probes, probes->nr_probes) = probe;
	return probes->nr_probes - 1;
}

/* Each file gets a probe of its own, so that one can be replaced while the others stay. */
int probes_add(struct probes *probes, const struct sites *sites, bool on_return,
	       const struct bpf_program *program, uint64_t cookie)
{
	const struct probe probe = { .on_return = on_return, .program = program, .cookie = cookie };
	struct sites files = { 0 };
	int result = 0;

	for (size_t i = 0; i < sites->count; i++)
		sites_add(&files, &(struct site){ .binary = sites->sites[i].binary });
	for (size_t file = 0; result >= 0 && file < files.count; file++) {
		struct sites own = { 0 };

		for (size_t i = 0; i < sites->count; i++)
			if (sites->sites[i].binary == files.sites[file].binary)
				*ARRAY_APPEND(own.sites, own.count) = sites->sites[i];
		result = own.count ? add_in_file(probes, &own, probe) : 0;
		free(own.sites);
	}
	free(files.sites);
	return MIN(result, 0);
}

void probes_remove_file(struct probes *probes, const struct stat *file)
{
	size_t kept = 0;

	for (size_t i = 0; i < probes->nr_probes; i++) {
		struct probe *probe = &probes->probes[i];

		if (probe->device != file->st_dev || probe->inode != file->st_ino) {
			probes->probes[kept++] = *probe;
			continue;
		}
		bpf_link__destroy(probe->link);
		tracefs_remove(&probes->tracefs, probe->definition);
		free(probe->what);
	}
	probes->nr_probes = kept;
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
	/* The kernel lets its internal ENOTSUPP escape here. */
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
	struct number_set covered = { 0 }, examined = { 0 };
	int err = 0;

	for (int pass = 0; pass < MAX_PASSES && !err; pass++) {
		size_t before = covered.count;

		process_add_descendants(&probes->pids, &examined);
		for (size_t i = 0; i < probes->pids.count && !err; i++)
			err = cover_process(probes, probes->pids.items[i], &covered);
		if (covered.count == before)
			break;
	}
	free(covered.items);
	free(examined.items);
	return err;
}

/* A file has all of its probes or none, and one that cannot have them does not hold up others. */
int probes_start(struct probes *probes)
{
	int err = 0;

	for (size_t i = 0; i < probes->nr_probes;) {
		struct probe *probe = &probes->probes[i++];
		int result = probe->per_process || probe->on_demand || probe->link ? 0 :
			     open_event(probes, probe, EVERY_PROCESS, false, 0);

		if (!result)
			continue;
		err = result;
		probes_remove_file(probes, &(struct stat){ .st_dev = probe->device,
							   .st_ino = probe->inode });
		i = 0;
	}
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

/*
 * A thread is waiting for this, so the others get no event: the anchor keeps the
 * breakpoint for all. The event on @tid does that if the first thread has exited.
 */
int probes_demand(struct probes *probes, struct site site, const struct bpf_program *program,
		  uint64_t cookie, pid_t pid, pid_t tid)
{
	const struct probe wanted = { .on_demand = true, .program = program, .cookie = cookie };
	int index = add_in_file(probes, &(struct sites){ &site, 1 }, wanted);
	struct probe *probe;

	if (index < 0)
		return index;
	probe = &probes->probes[index];
	if (!probe->per_process)
		return probe->link ? 0 : open_event(probes, probe, EVERY_PROCESS, false, 0);
	close_useless_events(probes);
	return open_event(probes, probe, pid, false, pid) ?: open_event(probes, probe, tid, true, pid);
}

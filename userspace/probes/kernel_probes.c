// SPDX-License-Identifier: GPL-2.0
#include "probes/kernel_probes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes/tracefs.h"
#include "util/array.h"
#include "util/error.h"

struct kernel_probe {
	/* The ID of the probe's event in tracefs */
	int id;
	struct probe_action action;
	struct bpf_link *link;
	char *name;
};

struct kernel_probes {
	struct tracefs *tracefs;
	struct kernel_probe *list;
	size_t count;
};

struct kernel_probes *kernel_probes_new(void)
{
	struct kernel_probes *probes = xcalloc(1, sizeof(*probes));

	probes->tracefs = tracefs_new();
	return probes;
}

void kernel_probes_free(struct kernel_probes *probes)
{
	if (!probes)
		return;
	for (size_t i = 0; i < probes->count; i++) {
		bpf_link__destroy(probes->list[i].link);
		free(probes->list[i].name);
	}
	tracefs_free(probes->tracefs);
	free(probes->list);
	free(probes);
}

int kernel_probes_add(struct kernel_probes *probes, const struct sites *sites,
		      struct probe_action action)
{
	int id = tracefs_define_kprobe(probes->tracefs, sites, action.on_return);

	if (id < 0)
		return id;
	*ARRAY_APPEND(probes->list, probes->count) = (struct kernel_probe){
		.id = id, .action = action, .name = xstrdup(sites->sites[0].symbol->name) };
	return 0;
}

int kernel_probes_add_tracepoint(struct kernel_probes *probes, const char *category,
				 const char *name, struct probe_action action)
{
	int id = tracefs_find_tracepoint(probes->tracefs, category, name);

	if (id < 0)
		return id;
	*ARRAY_APPEND(probes->list, probes->count) = (struct kernel_probe){
		.id = id, .action = action, .name = concat(category, ":", name, NULL) };
	return 0;
}

/* A program that is attached to an event on one CPU runs wherever the probe is hit. */
static int attach(struct kernel_probe *probe)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = probe->action.cookie);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER1,
		.config = probe->id,
		.disabled = true,
	};
	int err, fd = syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		probe->link = bpf_program__attach_perf_event_opts(probe->action.program, fd, &options);
	if (probe->link)
		return 0;
	err = fail(errno, "cannot set a probe on %s: %m", probe->name);
	if (fd >= 0)
		close(fd);
	return err;
}

int kernel_probes_start(struct kernel_probes *probes)
{
	int err = 0;

	for (size_t i = 0; !err && i < probes->count; i++)
		err = attach(&probes->list[i]);
	return err;
}

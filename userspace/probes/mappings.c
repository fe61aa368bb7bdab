// SPDX-License-Identifier: GPL-2.0
#include "probes/mappings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "probes/bpf/mappings.h"
#include "probes/coverage.h"
#include "probes/debuggers.h"
#include "probes/process_code.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/sysfile.h"

/* The skeleton uses the types above. */
#include "mappings.skel.h"

/* How often the probes of unused files are dropped. Until then a removed build takes disk space. */
#define SWEEP_INTERVAL_NS (10ULL * NS_PER_SECOND)
#define WAIT_NS ((uint64_t)PTCAP_WAIT_MS * NS_PER_MS)
/* A process that forks while it gets its probes leaves a child without, which the next pass finds. */
#define MAX_PASSES 4

struct mappings {
	struct setup *setup;
	struct members members;
	struct mappings_owner owner;
	struct coverage *coverage;
	struct mappings_bpf *bpf;
	struct ring_buffer *requests;
	/* The BPF programs' nr_lost_requests, and uprobes_nr_dropped(), as last acted on */
	uint64_t nr_lost_requests;
	size_t nr_dropped;
	uint64_t sweep_at;
	/* Unless it is 0, some member may have lacked probes since this time, in perf's clock. */
	uint64_t doubt_since;
	/* The probes are gone, and no process is to get any. */
	bool is_closing;
};

static int set_pending(struct mappings *mappings, pid_t asker)
{
	struct number_set tids = members_list(&mappings->members), fit = { 0 };
	int err;

	if (asker)
		number_set_add(&tids, asker);
	for (size_t i = 0; i < tids.count; i++)
		if (process_is_randomized(tids.items[i]))
			number_set_add(&fit, tids.items[i]);
	stems_export(mappings->setup->stems, bpf_map__fd(mappings->bpf->maps.watched_stems));
	err = uprobes_set(mappings->setup->uprobes, &fit);
	free(tids.items);
	free(fit.items);
	mappings_recheck(mappings);
	return err;
}

static bool search_new_file(void *context, pid_t tid, const char *path)
{
	struct mappings *mappings = context;
	struct setup *setup = mappings->setup;
	const struct symbol_scope scope = { .pids = &tid, .nr_pids = 1, .is_redeploy = true };
	bool has_new_probes;

	setup->resolver = resolver_new(&scope);
	mappings->owner.search(mappings->owner.context, tid, path);
	has_new_probes = uprobes_are_pending(setup->uprobes);
	if (has_new_probes && set_pending(mappings, tid))
		setup_lose_calls(setup, setup_clock(), 0, "a new build has no probes: %s", error_text());
	else if (has_new_probes)
		warning("%s is a new file, and has probes from now on", path);
	resolver_free(setup->resolver);
	setup->resolver = NULL;
	return has_new_probes;
}

/* A file that has lost its probes must be looked at again when it is next mapped. */
static void forget_dropped_files(struct mappings *mappings)
{
	int settled = bpf_map__fd(mappings->bpf->maps.settled_files);
	size_t nr_dropped = uprobes_nr_dropped(mappings->setup->uprobes);
	struct file_version key;

	if (mappings->nr_dropped == nr_dropped)
		return;
	mappings->nr_dropped = nr_dropped;
	while (!bpf_map_get_next_key(settled, NULL, &key))
		bpf_map_delete_elem(settled, &key);
}

static bool still_maps(pid_t tid, uint64_t address)
{
	struct process_code code;
	bool maps = false;

	process_code_read(tid, &code);
	for (size_t i = 0; i < code.nr_maps; i++)
		maps |= code.maps[i].start == address && (code.maps[i].prot & PROT_EXEC);
	process_code_free(&code);
	return maps;
}

static bool has_waited(const struct mapping_request *request)
{
	return request->ticket && setup_clock() - request->time < WAIT_NS;
}

static void settle_file(struct mappings *mappings, const struct mapping_request *request)
{
	pid_t tid = request->tid;
	bool was_lacking = coverage_give(mappings->coverage, &(struct number_set){ &tid, 1 });
	bool was_in_time = has_waited(request);
	bool is_there = still_maps(tid, request->address);

	forget_dropped_files(mappings);
	if (is_there)
		bpf_map_update_elem(bpf_map__fd(mappings->bpf->maps.settled_files), &request->file,
				    &(__u8){ 0 }, BPF_ANY);
	if (!was_in_time && (was_lacking || !is_there))
		setup_lose_calls(mappings->setup, request->time, setup_clock(),
				 "process %u mapped a file and ran on before the reader could see to its probes",
				 request->pid);
}

static void mend_replaced_code(struct mappings *mappings, const struct mapping_request *request)
{
	if (!coverage_mend(mappings->coverage, request->tid, request->unmapped.bias))
		bpf_map_delete_elem(bpf_map__fd(mappings->bpf->maps.unmapped_code), &request->process);
}

static void restore_probes(struct mappings *mappings, const struct mapping_request *request)
{
	coverage_insist(mappings->coverage, request->tid);
	if (!has_waited(request))
		setup_note_unfollowed(mappings->setup, request->time, setup_clock());
}

static void follow_cgroup_change(struct mappings *mappings, const struct mapping_request *request)
{
	if (!members_have(&mappings->members, request->pid)) {
		if (coverage_take_away(mappings->coverage, request->tid))
			mappings->owner.forget(mappings->owner.context, request->process);
	} else if (coverage_insist(mappings->coverage, request->tid)) {
		setup_note_unfollowed(mappings->setup, request->time, setup_clock());
		/* The newcomer may have forked meanwhile. */
		mappings_recheck(mappings);
	}
}

static int on_request(void *context, void *record, size_t size __attribute__((unused)))
{
	const struct mapping_request *request = record;
	struct mappings *mappings = context;

	/* A process outside the reader's PID namespace cannot be looked at. */
	if (!request->tid)
		return 0;
	/* Once the probes are gone, only the breakpoints in a copy still matter. */
	if (mappings->is_closing && request->news != NEWS_CODE_REPLACED &&
	    request->news != NEWS_NOT_RANDOMIZED && request->news != NEWS_TRAPPED)
		return 0;
	switch (request->news) {
	case NEWS_FILE_MAPPED:
		settle_file(mappings, request);
		break;
	case NEWS_CODE_DISCARDED:
		restore_probes(mappings, request);
		break;
	case NEWS_NOT_RANDOMIZED:
		setup_lose_calls(mappings->setup, request->time, 0,
				 "triggers and windows do not work in process %u: " NOT_RANDOMIZED,
				 request->pid);
		break;
	case NEWS_CODE_REPLACED:
		mend_replaced_code(mappings, request);
		break;
	case NEWS_CGROUP_CHANGED:
		follow_cgroup_change(mappings, request);
		break;
	default:
		notice("process %u has died of SIGTRAP, and ptcap's probes are the likely cause\n"
		       "  A program that copies its own code copies their breakpoints too.", request->pid);
	}
	return waits_release(mappings->setup->waits, request->ticket);
}

static void give_to_all(struct mappings *mappings)
{
	uint64_t since = mappings->doubt_since;
	bool was_lacking = true;

	for (int pass = 0; was_lacking && pass < MAX_PASSES; pass++) {
		struct number_set tids = members_list(&mappings->members);

		was_lacking = coverage_give(mappings->coverage, &tids);
		if (was_lacking)
			setup_note_unfollowed(mappings->setup, since, setup_clock());
		free(tids.items);
	}
	mappings->doubt_since = 0;
}

static int refuse_without_randomization(const struct members *members)
{
	if (!sysfile_number(1, "/proc/sys/kernel/randomize_va_space"))
		return fail(EINVAL, "the target cannot have probes: " NOT_RANDOMIZED);
	for (size_t i = 0; i < members->nr_pids; i++)
		if (!process_is_randomized(members->pids[i]))
			return fail(EINVAL, "process %d cannot have probes: " NOT_RANDOMIZED,
				    members->pids[i]);
	return 0;
}

static int load(struct mappings *mappings)
{
	struct mappings_bpf *bpf;
	int err;

	mappings->bpf = mappings_bpf__open();
	err = setup_opened(mappings->bpf ? mappings->bpf->obj : NULL);
	bpf = mappings->bpf;
	if (err || !bpf)
		return err;
	bpf->rodata->is_everyone = mappings->members.is_everyone;
	bpf->rodata->searches_programs = mappings->members.list_cgroup;
	bpf_map__set_max_entries(bpf->maps.named_processes, mappings->members.nr_pids + 1);
	setup_use(bpf->progs.on_map);
	setup_use(bpf->progs.on_unmap);
	setup_use(bpf->progs.on_signal);
	if (mappings->members.list_cgroup)
		setup_use(bpf->progs.on_cgroup_change);
	err = setup_load(mappings->setup, bpf->skeleton);
	if (err)
		return fail(-err, "%s\n  Probes in user code need CONFIG_FUNCTION_TRACER, and "
			    "kernel.ftrace_enabled at 1.", error_text());
	for (size_t i = 0; i < mappings->members.nr_pids; i++)
		bpf_map_update_elem(bpf_map__fd(bpf->maps.named_processes), &mappings->members.pids[i],
				    &(__u8){ 0 }, BPF_ANY);
	mappings->requests = ring_buffer__new(bpf_map__fd(bpf->maps.requests), on_request, mappings,
					      NULL);
	return mappings->requests ? 0 : fail(errno, "cannot map a BPF ring buffer: %m");
}

/*
 * Spare the members a wait when they first map a file that has its probes already. Only BPF can
 * make the key for a settled file, so the reader maps each for on_map() to see.
 */
static void settle_searched_files(struct mappings *mappings, const struct binary_set *files)
{
	coverage_note_searched(mappings->coverage, files);
	mappings->bpf->bss->reader_settles = true;
	for (size_t i = 0; i < files->count; i++) {
		const struct binary *binary = files->binaries[i];
		void *page = binary_is_unchanged(binary) ?
			     mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, binary->fd, 0) : MAP_FAILED;

		if (page != MAP_FAILED)
			munmap(page, 1);
	}
	mappings->bpf->bss->reader_settles = false;
}

int mappings_open(struct mappings **result, struct setup *setup, const struct members *members,
		  struct mappings_owner owner)
{
	struct mappings *mappings = xcalloc(1, sizeof(*mappings));
	int err;

	*result = mappings;
	*mappings = (struct mappings){ .setup = setup, .members = *members, .owner = owner };
	mappings->sweep_at = clock_ns(CLOCK_MONOTONIC) + SWEEP_INTERVAL_NS;
	mappings->coverage = coverage_new(setup, members->list_cgroup, search_new_file, mappings);
	err = refuse_without_randomization(members);
	if (!err)
		err = load(mappings);
	if (!err)
		err = set_pending(mappings, 0);
	if (!err)
		settle_searched_files(mappings, resolver_files(setup->resolver));
	return err;
}

static void leave_probes_to_debuggers(struct mappings *mappings)
{
	struct number_set tids = members_list(&mappings->members), debugged = { 0 }, descriptors;

	for (size_t i = 0; i < tids.count; i++)
		if (process_has_debugger(tids.items[i]) && coverage_has(mappings->coverage, tids.items[i]))
			number_set_add(&debugged, tids.items[i]);
	for (size_t i = 0; debugged.count && i < tids.count; i++)
		if (!number_set_has(&debugged, tids.items[i]))
			coverage_take_away(mappings->coverage, tids.items[i]);
	descriptors = uprobes_descriptors(mappings->setup->uprobes);
	if (debugged.count)
		debuggers_outlast(&debugged, &descriptors);
	free(descriptors.items);
	free(debugged.items);
	free(tids.items);
}

void mappings_close(struct mappings *mappings)
{
	if (!mappings)
		return;
	if (mappings->requests) {
		leave_probes_to_debuggers(mappings);
		uprobes_stop(mappings->setup->uprobes);
		mappings->is_closing = true;
		ring_buffer__consume(mappings->requests);
	}
	ring_buffer__free(mappings->requests);
	mappings_bpf__destroy(mappings->bpf);
	coverage_free(mappings->coverage);
	free(mappings);
}

int mappings_fd(const struct mappings *mappings)
{
	return mappings ? ring_buffer__epoll_fd(mappings->requests) : -1;
}

uint64_t mappings_due(const struct mappings *mappings)
{
	if (!mappings)
		return UINT64_MAX;
	return mappings->doubt_since ? 0 : mappings->sweep_at;
}

int mappings_read(struct mappings *mappings, uint64_t now)
{
	int err;

	if (!mappings)
		return 0;
	err = ring_buffer__consume(mappings->requests);
	if (mappings->nr_lost_requests != mappings->bpf->bss->nr_lost_requests) {
		mappings->nr_lost_requests = mappings->bpf->bss->nr_lost_requests;
		setup_lose_calls(mappings->setup, 0, setup_clock(),
				 "the reader fell behind, and some processes may have run without probes");
		mappings_recheck(mappings);
	}
	if (mappings->doubt_since)
		give_to_all(mappings);
	if (now >= mappings->sweep_at) {
		uprobes_sweep(mappings->setup->uprobes);
		mappings->sweep_at = now + SWEEP_INTERVAL_NS;
	}
	forget_dropped_files(mappings);
	return MIN(err, 0);
}

void mappings_recheck(struct mappings *mappings)
{
	if (mappings && !mappings->doubt_since)
		mappings->doubt_since = setup_clock();
}

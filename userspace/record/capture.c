// SPDX-License-Identifier: GPL-2.0
#include "record/capture.h"

#include <errno.h>
#include <stdlib.h>

#include "diagnose/diagnose.h"
#include "record/events/cgroup.h"
#include "util/error.h"

void capture_init(struct capture *capture, const struct capture_options *options)
{
	*capture = (struct capture){ .options = options, .status.options = options };
	capture->ledger = ledger_new();
	capture->cache = options->cache ? cache_new(options->cache, options->max_cache) : NULL;
	if (capture->cache && options->switch_output)
		cache_also_beside(capture->cache, options->output);
	capture->binaries = binaries_new(capture->cache);
	capture->target = target_new(options);
	capture->output = output_new(options, capture->ledger, capture->binaries);
}

void capture_free(struct capture *capture)
{
	output_free(capture->output);
	target_free(capture->target);
	binaries_free(capture->binaries);
	cache_free(capture->cache);
	ledger_free(capture->ledger);
}

struct capture_status capture_status(const struct capture *capture)
{
	struct capture_status status = capture->status;

	status.output = output_status(capture->output);
	status.gaps = ledger_totals(capture->ledger);
	status.target = target_status(capture->target);
	return status;
}

void capture_tell(const struct capture *capture, void (*hook)(const struct capture_status *status))
{
	const struct capture_status status = capture_status(capture);

	hook(&status);
}

static int take_tracking(void *context, struct records *records)
{
	struct capture *capture = context;

	target_note_records(capture->target, records);
	binaries_note(capture->binaries, records);
	if (!capture->recorder)
		return output_tracking(capture->output, records);
	recorder_add_tracking(capture->recorder, records);
	return 0;
}

static int renew_cpus(struct capture *capture)
{
	int err = capture->drains ? drains_stop(capture->drains) : 0;

	if (err)
		return err;
	tracer_renew_cpus(capture->tracer);
	return capture->drains && !capture->tracer->ended ? drains_run(capture->drains) : 0;
}

/* A perf.data has one conversion from the TSC, so it cannot have both sides of a suspend right. */
static void follow_clock(struct capture *capture)
{
	uint64_t since = tracer_check_clock(capture->tracer);

	if (!since)
		return;
	if (capture->recorder)
		recorder_note_suspend(capture->recorder);
	if (!output_is_open(capture->output))
		return;
	ledger_add(capture->ledger, &(struct trace_gap){ .owner = { -1, -1 }, .time = since,
							 .cause = PTCAP_GAP_CPU_HOTPLUG });
	notice("the machine was suspended, so the rest of this file has wrong times, and perf may "
	       "decode it under the wrong threads");
}

int capture_follow_cpus(struct capture *capture)
{
	int err;

	follow_clock(capture);
	err = tracer_check_cpus(capture->tracer);
	if (err > 0)
		err = renew_cpus(capture);
	return err ? err : tracking_renew(capture->tracking);
}

int capture_catch_up(struct capture *capture)
{
	int err = tracking_catch_up(capture->tracking);

	if (!err)
		err = capture_follow_cpus(capture);
	return err ? err : tracer_check_tasks(capture->tracer);
}

/*
 * The module reports a CPU that has come online sooner than the kernel's uevent does, and also to a
 * reader that gets no uevents.
 */
int capture_follow_members(struct capture *capture)
{
	unsigned int news = tracking_take_news(capture->tracking);

	if ((news & MEMBERSHIP_JOINED) && capture->options->cgroup)
		triggers_follow(capture->options->triggers);
	return news & MEMBERSHIP_CPU_ONLINE ? capture_follow_cpus(capture) : 0;
}

static void list_cgroup(void *path, struct number_set *pids)
{
	cgroup_list(path, pids);
}

static int attach_triggers(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	struct trigger_target target = {
		.scope = tracer_scope(capture->tracer),
		.members = { .pids = options->pids.items, .nr_pids = options->pids.count },
		.ledger = capture->ledger,
		.with_call_stack = options->call_stack,
		.freeze_later = options->after_ns,
	};
	struct number_set members = { 0 };
	int err;

	if (traces_command(options)) {
		target.members.pids = &capture->tracer->first_pid;
		target.members.nr_pids = 1;
	}
	target.members.is_everyone = !target.members.nr_pids && !options->cgroup;
	if (options->cgroup) {
		target.members.list_cgroup = list_cgroup;
		target.members.context = options->cgroup;
		cgroup_list(options->cgroup, &members);
		target.scope = (struct symbol_scope){ .pids = members.items, .nr_pids = members.count };
	}
	err = triggers_attach(options->triggers, &target);
	free(members.items);
	/* diagnose_bpf() needs descriptors too, so it is of no use after EMFILE. */
	return !err || err == -EMFILE ? err : diagnose_bpf() ?: err;
}

static int open_events(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	int err = tracer_open(&capture->tracer, options, target_command(capture->target),
			      capture->ledger);

	if (err)
		return err;
	capture->status.buffer = capture->tracer->buffer;
	capture->tracking = tracking_new(capture->tracer, take_tracking, capture);
	if (options->snapshots)
		capture->recorder = recorder_new(capture->tracer, capture->output, capture->cache,
						 capture->binaries);
	err = freeze_open(&capture->freeze, options, capture->recorder);
	return err ? err : attach_triggers(capture);
}

static int open_stream(struct capture *capture)
{
	int err = output_open(capture->output, capture->tracer);

	if (err)
		return err;
	capture->drains = drains_new(capture->tracer, capture->output);
	return drains_run(capture->drains);
}

int capture_start(struct capture *capture)
{
	int err = open_events(capture);

	if (err)
		return err;
	output_check_kernel(capture->output);
	err = capture->recorder ? 0 : open_stream(capture);
	if (!err)
		err = tracking_start(capture->tracking);
	if (!err)
		err = capture_follow_members(capture);
	if (!err)
		err = capture_follow_cpus(capture);
	return err ? err : freeze_start(capture->freeze, capture->tracer);
}

void capture_close_events(struct capture *capture)
{
	drains_free(capture->drains);
	recorder_free(capture->recorder);
	tracking_free(capture->tracking);
	freeze_free(capture->freeze);
	tracer_free(capture->tracer);
}

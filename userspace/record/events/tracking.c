// SPDX-License-Identifier: GPL-2.0
#include "record/events/tracking.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "record/events/detach.h"
#include "record/events/follow.h"
#include "record/events/in_order.h"
#include "record/events/stale_filter.h"
#include "sideband/existing.h"
#include "util/array.h"
#include "util/sysfile.h"
#include "util/verbs.h"

struct tracking {
	struct tracer *tracer;
	tracking_fn *deliver;
	void *context;
	struct records records;		/* on their way to @deliver */
	int wake_fd;			/* with --lossless, or -1 */

	/* Only per-thread events have these ways to lose a thread. */
	struct in_order order;
	struct detach_finder *detached;
	struct stale_filter_finder *stale_filters;

	/* Only if the module follows the target */
	struct membership *membership;
	int clock_fd;
	unsigned int news;
};

struct tracking *tracking_new(struct tracer *tracer, tracking_fn *deliver, void *context)
{
	struct tracking *tracking = xmalloc(sizeof(*tracking));

	*tracking = (struct tracking){ .tracer = tracer, .deliver = deliver, .context = context,
				       .detached = detach_finder_new(tracer->ledger), .wake_fd = -1,
				       .clock_fd = -1 };
	tracking->stale_filters = stale_filter_finder_new(&tracer->filters,
							  tracer->may_swap ? &tracer->pids : NULL,
							  tracer->ledger);
	return tracking;
}

void tracking_free(struct tracking *tracking)
{
	if (!tracking)
		return;
	if (tracking->wake_fd >= 0)
		close(tracking->wake_fd);
	records_free(&tracking->order.waiting);
	detach_finder_free(tracking->detached);
	stale_filter_finder_free(tracking->stale_filters);
	records_free(&tracking->records);
	if (tracking->clock_fd >= 0)
		close(tracking->clock_fd);
	membership_free(tracking->membership);
	free(tracking);
}

/*
 * The symbols of BPF programs are dropped. Given one, perf would look for its code in a section of
 * perf.data that we do not write, and not in kcore.
 */
static bool is_bpf_symbol(const struct perf_event_header *record,
			  void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_KSYMBOL &&
	       ((const struct perf_record_ksymbol *)record)->type == PERF_RECORD_KSYMBOL_TYPE_BPF;
}

static int pass_on(struct tracking *tracking)
{
	int err;

	records_remove(&tracking->records, is_bpf_symbol, NULL);
	err = tracking->deliver(tracking->context, &tracking->records);
	tracking->records.len = 0;
	return err;
}

static int read_rings(struct tracking *tracking)
{
	struct tracer *tracer = tracking->tracer;

	for (size_t i = 0; i < tracer->nr_cpus; i++)
		cpu_rings_read_tracking(&tracer->cpus[i], &tracking->records);
	if (tracking->wake_fd >= 0 && tracking->records.len)
		return verb_perform(tracking->wake_fd, NULL);
	return 0;
}

static void note_returned_cpus(struct tracer *tracer, struct log_entries news)
{
	for (const struct ptcap_log_entry *entry = news.list; entry < news.list + news.count; entry++) {
		if (entry->type != PTCAP_LOG_CPU_ONLINE)
			continue;
		for (size_t i = 0; i < tracer->nr_cpus; i++)
			if ((uint32_t)tracer->cpus[i].cpu == entry->tid && !tracer->cpus[i].untracked_since)
				tracer->cpus[i].untracked_since = entry->time;
	}
}

static int read_members(struct tracking *tracking)
{
	struct log_entries news;
	uint64_t now;
	int err;

	/*
	 * Take the wake-up before reading the clock. A record that is later than @now waits for the
	 * next reading, and its wake-up must stay pending until then.
	 */
	module_log_take_wakeup(tracking->tracer->news);
	err = verb_perform(tracking->clock_fd, &now);
	if (!err)
		err = read_rings(tracking);
	if (err)
		return err;
	news = module_log_read(tracking->tracer->news);
	note_returned_cpus(tracking->tracer, news);
	tracking->news |= membership_sift(tracking->membership, &tracking->records, news.list,
					  news.count, now);
	free(news.list);
	return 0;
}

static void look_for_gaps(void *context, const struct perf_event_header *record)
{
	struct tracking *tracking = context;

	detach_finder_add(tracking->detached, record);
	stale_filter_finder_add(tracking->stale_filters, record);
}

int tracking_read(struct tracking *tracking)
{
	int err = tracking->membership ? read_members(tracking) : read_rings(tracking);

	if (!tracer_is_cpu_wide(tracking->tracer))
		in_order_add(&tracking->order, &tracking->records, look_for_gaps, tracking);
	return err ? err : pass_on(tracking);
}

/* Describe from /proc the processes that exist, in records with the time @time. */
static int describe_existing(struct tracking *tracking, uint64_t time)
{
	const struct capture_options *options = tracking->tracer->options;
	struct number_set pids = tracking->tracer->pids;
	int *all = NULL, err = 0;

	if (traces_command(options)) {
		/* The end of its exec is traced before the kernel tells its name. */
		existing_add_thread(&tracking->records, pids.items[0], pids.items[0], "ptcap-exec", 0);
		return pass_on(tracking);
	}
	if (traces_cpus(options)) {
		pids.count = sysfile_list(&all, "/proc");
		pids.items = all;
	}
	for (size_t i = 0; !err && i < pids.count; i++) {
		existing_add_process(&tracking->records, pids.items[i]);
		for_each_record(record, &tracking->records)
			record_id(record)->time = time;
		err = tracking_read(tracking);
	}
	free(all);
	return err;
}

static int start_membership(struct tracking *tracking)
{
	struct tracer *tracer = tracking->tracer;

	tracking->clock_fd = verb_open(PTCAP_VERB_CLOCK);
	if (tracking->clock_fd < 0)
		return tracking->clock_fd;
	tracking->membership = membership_new(follow_kind(tracer->options), tracer->ledger);
	return 0;
}

int tracking_start(struct tracking *tracking)
{
	int err;

	if (tracking->tracer->options->lossless) {
		tracking->wake_fd = verb_open(PTCAP_VERB_WAKE);
		if (tracking->wake_fd < 0)
			return tracking->wake_fd;
	}
	err = tracking->tracer->is_following ? start_membership(tracking) :
					       describe_existing(tracking, 0);
	return err ? err : tracking_catch_up(tracking);
}

/* Some gaps are certain only after a second reading. */
int tracking_catch_up(struct tracking *tracking)
{
	int err = tracking_read(tracking);

	return err ? err : tracking_read(tracking);
}

/*
 * A process that forked or mapped code on a CPU with no tracking event does not decode on any CPU,
 * until it is described anew.
 */
int tracking_renew(struct tracking *tracking)
{
	struct tracer *tracer = tracking->tracer;
	uint64_t since = UINT64_MAX;
	bool is_outdated = false;
	int err;

	for (struct cpu_rings *rings = tracer->cpus; rings < tracer->cpus + tracer->nr_cpus; rings++) {
		if (!rings->untracked_since)
			continue;
		is_outdated = true;
		/* With -t, a thread that is in no log may have mapped code for one that is traced. */
		if (!rings->log || tracer->options->tids.count ||
		    module_log_last_time(rings->log) >= rings->untracked_since)
			since = MIN(since, rings->untracked_since);
		rings->untracked_since = 0;
	}
	if (!is_outdated)
		return 0;
	if (tracking->membership)
		membership_doubt(tracking->membership);
	err = tracking->membership ? tracking_read(tracking) :
				     describe_existing(tracking, tracer_now(tracer));
	if (since != UINT64_MAX)
		ledger_add(tracer->ledger, &(struct trace_gap){
			.owner = { -1, -1 }, .cause = PTCAP_GAP_CPU_HOTPLUG, .time = since,
			.duration_ns = MAX(tracer_now(tracer), since + 1) - since });
	return err;
}

int tracking_news_fd(const struct tracking *tracking)
{
	return tracking->tracer->news ? module_log_fd(tracking->tracer->news) : -1;
}

unsigned int tracking_take_news(struct tracking *tracking)
{
	unsigned int news = tracking->news;

	tracking->news = 0;
	return news;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The module gives a freeze to one owner: whoever performed the verb that returned 1. A trigger
 * passes its freeze to the reader with its hit. Only thaw() ends a freeze, and it is called for
 * such a hit, or after a PTCAP_VERB_FREEZE that returned 1.
 */
#include "record/freeze.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "probes/bpf/cookie.h"
#include "probes/loader.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/verbs.h"

/* The module cannot wake the reader when a mark stops the trace, so it is asked this often. */
#define AFTER_CHECK_NS (20 * NS_PER_MS)

/*
 * A hit that is passed over does not wake the reader. So it reads their count this soon after a
 * snapshot, and then this often until every --min-interval has ended.
 */
#define FIRST_COUNT_NS (1000ULL * NS_PER_MS)
#define COUNT_INTERVAL_NS (10 * FIRST_COUNT_NS)

/* So many crashes can wait for the end of a freeze. Any more are passed over. */
#define MAX_WAITING_CRASHES 64

enum state {
	RUNNING,	/* the reader owns no freeze */
	AFTER,		/* @hit owns the freeze, but the trace goes on under a mark */
	FROZEN,		/* @hit owns the freeze, and the trace stands still */
	DONE,		/* --max-snapshots is reached, so there is no thaw */
};

struct freeze {
	const struct capture_options *options;
	struct recorder *recorder;
	/* This event also keeps the capture in being while its trace events are replaced. */
	int clock_fd;
	bool is_live, is_paused;

	enum state state;
	struct trigger_hit hit;
	bool must_hurry;
	const char *request;

	/* These crashes found the capture frozen. Each waits for the end of that freeze. */
	struct trigger_hit *crashes;
	size_t nr_crashes;
	uint64_t thawed_at, opened_at;

	/* The end of each trigger's --min-interval, and the latest of those */
	uint64_t rests_until[MAX_TRIGGERS + 1], last_rest;

	struct freeze_counts counts;
	/* What the reader adds to the kernel's counts of hits that were passed over */
	int64_t correction;
	uint64_t now, count_at;
};

static int read_clock(struct freeze *freeze)
{
	return verb_perform(freeze->clock_fd, &freeze->now);
}

/* Triggers may not fire while there is no trace. */
static int set_quiet(struct freeze *freeze)
{
	bool is_tracing = freeze->is_live && !freeze->is_paused;
	int err;

	if (!freeze->options->nr_specs)
		return 0;
	err = verb_quiet_until(is_tracing ? 0 : PTCAP_QUIET_FOREVER);
	if (!err)
		err = read_clock(freeze);
	if (is_tracing)
		freeze->opened_at = freeze->now;
	return err;
}

int freeze_open(struct freeze **result, const struct capture_options *options,
		struct recorder *recorder)
{
	struct freeze *freeze = xmalloc(sizeof(*freeze));

	*result = freeze;
	*freeze = (struct freeze){ .options = options, .recorder = recorder, .clock_fd = -1 };
	if (options->event.builtin)
		return 0;
	freeze->clock_fd = verb_open(PTCAP_VERB_CLOCK);
	if (freeze->clock_fd < 0)
		return freeze->clock_fd;
	return options->delay.starts_paused ? freeze_pause(freeze, true) : set_quiet(freeze);
}

void freeze_free(struct freeze *freeze)
{
	if (!freeze)
		return;
	if (freeze->clock_fd >= 0)
		close(freeze->clock_fd);
	free(freeze->crashes);
	free(freeze);
}

/*
 * Events are enabled or disabled one by one, so the trace must stand still meanwhile. Otherwise a
 * thread could go from a CPU that traces to one that does not and back, leaving a hole. @stop and
 * @go are the verbs that hold the trace still and release it. intel_pt has no verbs.
 */
static void switch_at_once(struct tracer *tracer, bool on, enum ptcap_verb stop, enum ptcap_verb go)
{
	uint64_t is_ours = false;

	if (!tracer->options->event.builtin)
		verb_perform_once(stop, &is_ours);
	tracer_enable(tracer, on);
	if (is_ours)
		verb_perform_once(go, NULL);
}

int freeze_start(struct freeze *freeze, struct tracer *tracer)
{
	int err;

	/* Use a freeze: a resume would end a pause that -D or a BPF program has in force. */
	if (!traces_command(freeze->options))
		switch_at_once(tracer, true, PTCAP_VERB_FREEZE, PTCAP_VERB_THAW);
	if (freeze->recorder)
		recorder_note_enabled(freeze->recorder);
	err = freeze->options->nr_specs ? read_clock(freeze) : 0;
	if (err)
		return err;
	triggers_note_start(freeze->options->triggers, freeze->now);
	freeze->is_live = true;
	return set_quiet(freeze);
}

void freeze_stop_trace(struct tracer *tracer)
{
	switch_at_once(tracer, false, PTCAP_VERB_PAUSE, PTCAP_VERB_RESUME);
}

int freeze_finish(struct freeze *freeze)
{
	freeze->is_live = false;
	return set_quiet(freeze);
}

int freeze_pause(struct freeze *freeze, bool paused)
{
	int err = verb_perform_once(paused ? PTCAP_VERB_PAUSE : PTCAP_VERB_RESUME, NULL);

	if (freeze->recorder && freeze->is_paused && !paused)
		recorder_note_enabled(freeze->recorder);
	freeze->is_paused = paused;
	return err ? err : set_quiet(freeze);
}

bool freeze_is_open(const struct freeze *freeze)
{
	return freeze->state == RUNNING && freeze->is_live && !freeze->is_paused;
}

static bool is_resting(const struct freeze *freeze, const struct trigger_hit *hit)
{
	return hit->time < freeze->rests_until[hit->trigger];
}

void freeze_note_hit(struct freeze *freeze, const struct trigger_hit *hit)
{
	if (hit->was_passed_over) {
		if (!freeze->is_paused && freeze->nr_crashes < MAX_WAITING_CRASHES)
			*ARRAY_APPEND(freeze->crashes, freeze->nr_crashes) = *hit;
	} else if (freeze->state == RUNNING) {
		freeze->hit = *hit;
		freeze->state = freeze->options->after_ns ? AFTER : FROZEN;
	} else {
		freeze->correction++;
	}
}

void freeze_note_request(struct freeze *freeze, const char *trigger)
{
	freeze->request = trigger;
}

void freeze_note_last_chance(struct freeze *freeze)
{
	freeze->must_hurry = freeze->state == AFTER;
}

/* The caller owns the freeze, in which the trace has stood still since @since. */
static int thaw(struct freeze *freeze, uint64_t since)
{
	int err;

	recorder_begin_thaw(freeze->recorder, since);
	err = verb_perform_once(PTCAP_VERB_THAW, NULL);
	recorder_end_thaw(freeze->recorder);
	if (!err)
		err = read_clock(freeze);
	freeze->thawed_at = freeze->now;
	freeze->state = RUNNING;
	return err;
}

/*
 * Set *@stopped_at to the time at which a mark froze the capture to keep its moment from being
 * overwritten, or to 0. Such a freeze may have no owner yet.
 */
static int read_stop(const struct freeze *freeze, uint64_t *stopped_at)
{
	*stopped_at = 0;
	return freeze->options->nr_specs ? verb_perform_once(PTCAP_VERB_STOPPED_AT, stopped_at) : 0;
}

int freeze_note_slow_handler(struct freeze *freeze)
{
	uint64_t stopped_at, is_ours = false;
	int err = read_stop(freeze, &stopped_at);

	if (!err && stopped_at)
		err = verb_perform_once(PTCAP_VERB_FREEZE, &is_ours);
	/* If a trigger has fired meanwhile, its snapshot has the fault, and ends the freeze. */
	if (err || (stopped_at && !is_ours))
		return err;
	recorder_copy_spare(freeze->recorder);
	/*
	 * Remove the marks of faults before the thaw. Otherwise they would freeze the capture
	 * again, and ask for a spare copy that no longer has the fault.
	 */
	err = triggers_copied(freeze->options->triggers);
	return err || !is_ours ? err : thaw(freeze, stopped_at);
}

static int count_passed_over(struct freeze *freeze)
{
	const struct capture_options *options = freeze->options;
	uint64_t in_freezes = 0;
	int64_t total;
	int err;

	if (!options->nr_specs)
		return 0;
	err = verb_perform_once(PTCAP_VERB_PASSED_OVER, &in_freezes);
	total = in_freezes + loader_passed_over(triggers_loader(options->triggers)) + freeze->correction;
	freeze->counts.passed_over = MAX(total, 0);
	return err;
}

/* Have the rings copied for @hit, or else for the request. Returns 1, or an error. */
static int copy(struct freeze *freeze, const struct trigger_hit *hit)
{
	const struct capture_options *options = freeze->options;
	uint64_t stopped_at = 0;
	int err = count_passed_over(freeze);

	if (!err)
		err = recorder_copy(freeze->recorder, freeze->request, hit);
	/* A request can also meet the freeze of a hit that has not been read yet. */
	if (!err && options->nr_specs)
		err = verb_perform_once(hit ? PTCAP_VERB_STOPPED_AT : PTCAP_VERB_FROZEN_AT, &stopped_at);
	if (err)
		return err;
	recorder_note_stop(freeze->recorder, stopped_at);
	if (!hit) {
		freeze->request = NULL;
		return 1;
	}
	if (options->min_interval_ns) {
		uint64_t end = hit->time + hit->after_ns + options->min_interval_ns;

		freeze->rests_until[hit->trigger] = end;
		freeze->last_rest = MAX(freeze->last_rest, end);
		loader_rest_trigger(triggers_loader(options->triggers), hit->trigger, end);
	}
	freeze->count_at = hit->time + hit->after_ns + FIRST_COUNT_NS;
	if (++freeze->counts.taken == options->max_snapshots)
		freeze->state = DONE;
	return 1;
}

static int leave_frozen(struct freeze *freeze)
{
	uint64_t stopped_at = 0, frozen_at;
	int result = read_stop(freeze, &stopped_at), err = 0;

	/*
	 * A BPF program checks --min-interval before it fires, and the interval can begin in between.
	 * Such a hit is passed over here.
	 */
	if (!result && is_resting(freeze, &freeze->hit))
		freeze->correction++;
	else if (!result)
		result = copy(freeze, &freeze->hit);
	if (result < 0)
		return result;
	frozen_at = MIN(freeze->hit.frozen_at, stopped_at ?: UINT64_MAX);
	if (freeze->state == DONE) {
		/* The recorder learns of this freeze too, as an earlier snapshot may lie in it. */
		recorder_begin_thaw(freeze->recorder, frozen_at);
		recorder_end_thaw(freeze->recorder);
	} else {
		err = thaw(freeze, frozen_at);
	}
	return err ? err : result;
}

/* A crash that was passed over before the last thaw has no freeze to wait for. */
static bool crash_is_due(const struct freeze *freeze)
{
	return freeze->nr_crashes &&
	       (!freeze->is_live || freeze->crashes->frozen_at <= MAX(freeze->thawed_at, freeze->opened_at));
}

static int leave_after(struct freeze *freeze)
{
	struct trigger_hit *hit = &freeze->hit;
	uint64_t wanted = freeze->options->after_ns, stopped_at = 0;
	bool is_urgent = freeze->must_hurry || freeze->request || freeze->nr_crashes ||
			 !freeze->is_live || is_resting(freeze, hit);
	int err = read_clock(freeze);

	if (!err)
		err = read_stop(freeze, &stopped_at);
	if (err || !(is_urgent || stopped_at || freeze->now >= hit->time + wanted))
		return err;
	err = verb_perform_once(PTCAP_VERB_FREEZE, NULL);
	if (!err)
		err = read_stop(freeze, &stopped_at);
	hit->frozen_at = MAX(MIN(stopped_at ?: UINT64_MAX, freeze->now), hit->time);
	hit->after_ns = hit->frozen_at - hit->time;
	hit->stopped_early = stopped_at && hit->after_ns < wanted;
	/* The hit's snapshot serves the request too. */
	if (!is_resting(freeze, hit))
		freeze->request = NULL;
	freeze->must_hurry = false;
	freeze->state = FROZEN;
	return err;
}

/* The freeze that the crash met was not its own, so its snapshot is of the running trace. */
static int take_crash(struct freeze *freeze)
{
	const struct trigger_hit crash = freeze->crashes[0];

	memmove(freeze->crashes, freeze->crashes + 1, --freeze->nr_crashes * sizeof(crash));
	if (is_resting(freeze, &crash))
		return 0;
	/* The module has counted it as passed over, unless triggers were off. */
	freeze->correction -= crash.frozen_at > freeze->opened_at;
	return copy(freeze, &crash);
}

static int count_if_due(struct freeze *freeze)
{
	int err = freeze->count_at ? read_clock(freeze) : 0;

	if (err || (freeze->is_live && (!freeze->count_at || freeze->now < freeze->count_at)))
		return err;
	freeze->count_at = 0;
	if (freeze->last_rest > freeze->now)
		freeze->count_at = MIN(freeze->last_rest, freeze->now + COUNT_INTERVAL_NS);
	return count_passed_over(freeze);
}

int freeze_step(struct freeze *freeze)
{
	int result = freeze->state == AFTER ? leave_after(freeze) : 0;

	if (!result && freeze->state == FROZEN)
		result = leave_frozen(freeze);
	while (!result && freeze->state == RUNNING && crash_is_due(freeze))
		result = take_crash(freeze);
	if (!result && freeze->state == RUNNING && freeze->request)
		result = copy(freeze, NULL);
	return result ? result : count_if_due(freeze);
}

int freeze_wait_ms(const struct freeze *freeze)
{
	uint64_t due = freeze->count_at;

	if (freeze->state == AFTER)
		due = MIN(freeze->hit.time + freeze->options->after_ns, freeze->now + AFTER_CHECK_NS);
	return due ? (int)howmany(due - MIN(due, freeze->now), NS_PER_MS) : -1;
}

struct freeze_counts freeze_counts(const struct freeze *freeze)
{
	struct freeze_counts counts = freeze->counts;

	counts.is_done = freeze->state == DONE;
	return counts;
}

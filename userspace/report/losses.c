// SPDX-License-Identifier: GPL-2.0
#include "report/losses.h"

#include <stdlib.h>

#include "util/array.h"

/* perf may give the first branch after a cut a time that is this much before the cut's end. */
#define ROUNDING_NS 100
/* The time of an error is perf's estimate, and may be this much too late. */
#define ESTIMATE_NS 1000

/* A lane is one stream of trace: a CPU's, or in a per-thread file a thread's. */
struct lane {
	int64_t key;
	const struct cut *next_cut, *end_of_cuts;
	struct event last;	/* its last branch */
	uint64_t since;		/* the time of its last branch or switch */
	uint64_t broken_at;	/* the time of its last OVF packet, which may be a gap marker */
	bool overflowed;	/* that OVF was the hardware's, and no branch has followed */

	/*
	 * A compressed return does not say where it goes, so perf keeps a stack of return
	 * addresses. From a decoder error to the next PSB that stack is out of step, except for the
	 * calls made since the error.
	 */
	uint64_t unsure_until;	/* the time of that PSB */
	size_t sure_calls;	/* made since the error, and not yet ended */
	bool astray;		/* an older call has returned, so perf may be making branches up */
	const char *error_cause;
	uint64_t *psbs;		/* listed at the first error */
	size_t nr_psbs;
};

struct losses {
	const struct perf_contents *contents;
	const struct cuts *cuts;
	struct functions *functions;
	struct threads *threads;
	struct lane *lanes;	/* by key */
	size_t nr_lanes;
};

struct losses *losses_new(const struct perf_contents *contents, const struct cuts *cuts,
			  struct functions *functions, struct threads *threads)
{
	struct losses losses = { contents, cuts, functions, threads, NULL, 0 };

	return xmemdup(&losses, sizeof(losses), sizeof(losses));
}

void losses_free(struct losses *losses)
{
	for (size_t i = 0; i < losses->nr_lanes; i++)
		free(losses->lanes[i].psbs);
	free(losses->lanes);
	free(losses);
}

static struct lane *lane_of(struct losses *losses, const struct event *event)
{
	const struct cuts *cuts = losses->cuts;
	struct trace_owner owner = { event->cpu, event->tid };
	int64_t key = trace_owner_key(owner);
	size_t at = BISECT(i, losses->nr_lanes, losses->lanes[i].key < key), first, end;

	if (at < losses->nr_lanes && losses->lanes[at].key == key)
		return &losses->lanes[at];
	first = end = cuts_first_of(cuts, owner);
	while (end < cuts->count && trace_owner_key(cuts->all[end].owner) == key)
		end++;
	ARRAY_APPEND(losses->lanes, losses->nr_lanes)->key = key;
	memmove(losses->lanes + at + 1, losses->lanes + at,
		(losses->nr_lanes - 1 - at) * sizeof(*losses->lanes));
	losses->lanes[at] = (struct lane){ .key = key, .next_cut = cuts->all + first,
					   .end_of_cuts = cuts->all + end };
	return &losses->lanes[at];
}

/* The gap lasts until the thread has trace again, leaves the CPU, or reaches @until. */
static struct event gap_for(const struct losses *losses, const struct event *victim, uint64_t time,
			    uint64_t until, const char *cause)
{
	return (struct event){ .kind = EVENT_GAP, .time = time, .pid = victim->pid, .tid = victim->tid,
			       .gap = { functions_gap(losses->functions, cause), until } };
}

static void add_open_gap(struct losses *losses, const struct event *victim, uint64_t time,
			 const char *cause)
{
	struct event gap = gap_for(losses, victim, time, UINT64_MAX, cause);

	threads_add(losses->threads, &gap);
}

static void add_cut(struct losses *losses, const struct event *victim, uint64_t time,
		    const struct cut *cut)
{
	struct event gap = gap_for(losses, victim, time, cut->span.end, ptcap_gap_name(cut->cause));

	gap.gap.before_trace = !cut->span.start;
	threads_add(losses->threads, &gap);
}

/*
 * The thread of @event has run on @lane since the lane's last event, so it gets a gap for all that
 * the lane has lost since then.
 */
static void share_losses(struct losses *losses, struct lane *lane, const struct event *event)
{
	if (lane->astray && lane->since < lane->unsure_until) {
		struct event gap = gap_for(losses, event, lane->since, lane->unsure_until,
					   lane->error_cause);

		threads_add(losses->threads, &gap);
	}
	if (lane->overflowed)
		add_open_gap(losses, event, MAX(lane->broken_at, lane->since),
			     ptcap_gap_name(PTCAP_GAP_HARDWARE_OVERFLOW));
	for (; lane->next_cut < lane->end_of_cuts; lane->next_cut++) {
		const struct cut *cut = lane->next_cut;
		bool is_over = cut->span.end <= event->time + ROUNDING_NS;

		if (cut->span.start > event->time)
			break;
		/* perf tells where an overflow lies among the branches, as the ledger cannot. */
		if (cut->span.end <= lane->since || cut->cause == PTCAP_GAP_HARDWARE_OVERFLOW)
			continue;
		/* A little trace may follow the time at which a cut was noted. */
		if (is_over || !event_is_branch(event))
			add_cut(losses, event, MAX(cut->span.start, lane->since), cut);
		if (!is_over)
			break;
	}
	lane->since = MAX(lane->since, event->time);
}

/* perf reports a gap marker as an overflow, right after the last branch that precedes the cut. */
static void on_overflow(struct losses *losses, struct lane *lane, const struct event *event)
{
	const struct cuts *cuts = losses->cuts;
	const struct cut *cut = lane->next_cut;
	bool was_running = lane->last.time && !lane->last.stops;

	/*
	 * The ledger dates an overflow by the last timing packet before it. Earlier branches may
	 * have the same time, so share_losses() may have passed that cut already.
	 */
	if (cut > cuts->all && trace_owner_key(cut[-1].owner) == lane->key &&
	    cut[-1].cause == PTCAP_GAP_HARDWARE_OVERFLOW && cut[-1].span.start > lane->broken_at)
		cut--;
	while (cut < lane->end_of_cuts && cut->span.end < event->time - ESTIMATE_NS)
		cut++;
	lane->broken_at = event->time;
	lane->overflowed = cut == lane->end_of_cuts || cut->cause == PTCAP_GAP_HARDWARE_OVERFLOW;
	if (was_running && lane->overflowed)
		add_open_gap(losses, &lane->last, event->time,
			     ptcap_gap_name(PTCAP_GAP_HARDWARE_OVERFLOW));
	else if (was_running)
		add_cut(losses, &lane->last, event->time, cut);
}

static const struct object *object_at(const struct place *place)
{
	return place->function ? place->function->object : NULL;
}

/* perf tells only of the first few times that it cannot read a file. */
static bool entered_unreadable(const struct lane *lane, const struct event *event)
{
	const struct object *object = object_at(&lane->last.to);

	return lane->last.tid == event->tid && !lane->last.stops && object &&
	       object->state != OBJECT_FOUND;
}

static void doubt_returns(const struct losses *losses, struct lane *lane, const struct event *event,
			  const char *cause)
{
	const struct perf_contents *contents = losses->contents;
	size_t next;

	if (contents->pt_config & contents->pt_info[PT_INFO_NORETCOMP_BIT])
		return;
	if (!lane->psbs)
		lane->nr_psbs = cuts_list_psbs(contents, (struct trace_owner){ event->cpu, event->tid },
					       &lane->psbs);
	next = BISECT(i, lane->nr_psbs, lane->psbs[i] <= event->time);
	lane->unsure_until = next < lane->nr_psbs ? lane->psbs[next] - 1 : UINT64_MAX;
	lane->sure_calls = 0;
	lane->error_cause = cause;
}

/* Tells whether perf may have made @event up. */
static bool is_astray(struct lane *lane, const struct event *event)
{
	if (event->time >= lane->unsure_until)
		return false;
	if (event->tid != lane->last.tid)
		lane->sure_calls = 0;
	if (event->kind == EVENT_CALL)
		lane->sure_calls++;
	else if (event->kind == EVENT_RETURN && !event->stops && !lane->sure_calls--)
		lane->astray = true;
	return lane->astray;
}

static void on_error(struct losses *losses, struct lane *lane, const struct event *event)
{
	const struct function *function = lane->last.tid == event->tid ? lane->last.to.function : NULL;
	const char *cause = "decoder error";

	if (lane->astray && event->time < lane->unsure_until)
		return;
	lane->astray = false;
	if (function && function->object) {
		function->object->nr_errors++;
		if (function->object->state == OBJECT_ANONYMOUS)
			cause = "generated code";
		else if (function->object->state != OBJECT_FOUND)
			cause = "missing binary";
	}
	doubt_returns(losses, lane, event, cause);
	/* Nothing was decoded of code that cannot be read, whenever perf noticed. */
	add_open_gap(losses, event, entered_unreadable(lane, event) ? lane->last.time : event->time,
		     cause);
}

/* The kernel takes our events from a thread at a setuid exec, and logs that as its exit. */
static void on_exec(struct losses *losses, const struct event *event)
{
	const struct perf_contents *contents = losses->contents;
	const struct trace_gap *gaps = contents->gaps;

	threads_add(losses->threads, event);
	for (size_t i = BISECT(at, contents->nr_gaps, gaps[at].time < event->time);
	     i < contents->nr_gaps && gaps[i].time == event->time; i++)
		if (gaps[i].cause == PTCAP_GAP_DETACHED && gaps[i].owner.tid == event->tid)
			add_open_gap(losses, event, event->time, ptcap_gap_name(PTCAP_GAP_DETACHED));
}

static void on_branch(struct losses *losses, struct lane *lane, const struct event *event)
{
	const struct object *from = object_at(&event->from);

	/*
	 * For a gap marker's FUP, perf gives a branch before it knows the
	 * time and the thread. Drop it.
	 */
	if (event->kind >= EVENT_RESUME && event->time <= lane->broken_at)
		return;
	if (lane->astray && event->time < lane->unsure_until && event->tid == lane->last.tid)
		return;
	if (is_astray(lane, event)) {
		share_losses(losses, lane, event);
		lane->last = (struct event){ .tid = event->tid };
		return;
	}
	share_losses(losses, lane, event);
	lane->overflowed = lane->astray = false;
	/* perf may skip code that it cannot read, and report neither an error nor a trace start. */
	if (event->kind != EVENT_TICK && entered_unreadable(lane, event) &&
	    from != object_at(&lane->last.to))
		on_error(losses, lane, event);
	if (event->kind != EVENT_TICK)
		lane->last = *event;
	if (from && from->state == OBJECT_FOREIGN) {
		/* perf has walked the code of another kernel than the one that ran. */
		lane->last.to = event->from;
		on_error(losses, lane, event);
	} else if (event->kind == EVENT_RESUME && entered_unreadable(lane, event)) {
		on_error(losses, lane, event);
	} else {
		threads_add(losses->threads, event);
	}
}

void losses_add(struct losses *losses, const struct event *event)
{
	struct lane *lane;

	if (event->kind == EVENT_EXEC) {
		on_exec(losses, event);
		return;
	}
	if (event->kind > EVENT_GAP) {
		threads_add(losses->threads, event);
		return;
	}
	lane = lane_of(losses, event);
	if (event_is_branch(event)) {
		on_branch(losses, lane, event);
	} else if (event->kind == EVENT_ERROR) {
		on_error(losses, lane, event);
	} else if (event->kind == EVENT_OVERFLOW) {
		on_overflow(losses, lane, event);
	} else if (event->kind == EVENT_WAKE) {
		threads_add(losses->threads, event);
		lane->since = event->time;
		share_losses(losses, lane, event);
	} else {
		share_losses(losses, lane, event);
		threads_add(losses->threads, event);
	}
}

void losses_add_early_error(struct losses *losses, const struct event *event)
{
	struct lane *lane = lane_of(losses, event);

	doubt_returns(losses, lane, event, "decoder error");
	lane->astray = true;
}

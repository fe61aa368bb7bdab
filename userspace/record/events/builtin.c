// SPDX-License-Identifier: GPL-2.0
#include "record/events/builtin.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/user.h>

#include "libptcap/psb.h"
#include "record/events/attrs.h"
#include "util/array.h"

struct builtin {
	const struct tracer *tracer;
	struct cpu_rings *rings;
	bool needs_restart;
	uint64_t first_full;	/* when the driver first reported a full buffer, or 0 */

	/* The rest is for snapshots. */
	uint64_t copied_to;	/* the position at which the last copy ended */
	uint64_t rewound_at;	/* when the driver may last have moved its head back */
	uint64_t floor;		/* trace before this position may be out of order */
};

struct perf_event_attr builtin_split_switches(const struct tracer *tracer,
					      struct perf_event_attr *trace)
{
	struct perf_event_attr switches = attrs_dummy(tracer);

	trace->context_switch = 0;
	switches.context_switch = 1;
	switches.inherit = trace->inherit;
	return switches;
}

struct builtin *builtin_new(const struct tracer *tracer, struct cpu_rings *rings)
{
	struct builtin *builtin;

	if (!tracer->options->event.builtin)
		return NULL;
	builtin = xmalloc(sizeof(*builtin));
	*builtin = (struct builtin){ .tracer = tracer, .rings = rings };
	return builtin;
}

void builtin_free(struct builtin *builtin)
{
	free(builtin);
}

/*
 * The driver expects no PMI in snapshot mode. After one, it moves its head back to where the event
 * last started, reports a full buffer, and has perf disable the event.
 */
static void note_rewind(struct builtin *builtin, uint64_t time)
{
	builtin->rewound_at = MAX(builtin->rewound_at, time);
	builtin->needs_restart = true;
}

bool builtin_note_break(struct builtin *builtin, struct trace_break *end)
{
	bool is_full = end->causes & PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL);

	if (is_full && !builtin->first_full)
		builtin->first_full = end->time ?: 1;
	if (!builtin->rings->trace.overwrite)
		return true;
	if (is_full)
		note_rewind(builtin, end->time);
	/* In snapshot mode its records give no position. */
	end->offset = end->resume = builtin->copied_to;
	return !is_full;
}

/* The report of a full buffer may be among the lost records, so assume that it was. */
void builtin_note_lost_records(struct builtin *builtin)
{
	note_rewind(builtin, tracer_now(builtin->tracer));
}

void builtin_restart(struct builtin *builtin)
{
	if (builtin->needs_restart || builtin->first_full || builtin->tracer->ended)
		ring_enable(&builtin->rings->trace, !builtin->tracer->ended);
	builtin->needs_restart = false;
}

void builtin_release(struct builtin *builtin, uint64_t tail, uint64_t head)
{
	struct ring *ring = &builtin->rings->trace;

	/*
	 * An event that starts and finds no room is disabled with no record, so restart the events
	 * whenever the ring was over half full.
	 */
	builtin->needs_restart |= head - tail > ring->aux_size / 2;
	/*
	 * To place STOP, the driver adds the page number of the head to the free room in pages, and
	 * drops the carry from their offsets within a page. Unless the tail is page-aligned, that
	 * can put STOP behind the head, and trace is overwritten.
	 */
	ring_set_aux_tail(ring, head & PAGE_MASK);
}

/*
 * perf disables each event that finds the buffer full. For one that was just being switched in, it
 * does so only after that thread's next turn, whenever that is, and logs nothing. A thread that is
 * forked during a restart inherits a disabled event too. So from the first full buffer on, the
 * trace of the CPU is never known to be whole.
 */
static void enter_doubt(const struct builtin *builtin, uint64_t since)
{
	uint64_t now = tracer_now(builtin->tracer);

	ledger_add(builtin->tracer->ledger, &(struct trace_gap){
		.owner = { builtin->rings->cpu, -1 }, .cause = PTCAP_GAP_BUFFER_FULL,
		.time = since, .duration_ns = now - MIN(now, since) });
}

void builtin_finish(struct builtin *builtin)
{
	if (builtin->first_full)
		enter_doubt(builtin, builtin->first_full);
}

/*
 * The driver tells its head only when it stops. Taking the CPU stops a thread's
 * event and the thread with it, so that nothing goes untraced.
 */
static int copy_stopped(const struct builtin *builtin, struct aux_copy *copy)
{
	const struct cpu_rings *rings = builtin->rings;
	size_t count = MAX(rings->cpu + 1, CPU_SETSIZE), size = CPU_ALLOC_SIZE(count);
	cpu_set_t *before = xcalloc(1, size), *here = xcalloc(1, size);
	bool moved, stop;
	int err;

	CPU_SET_S(rings->cpu, size, here);
	moved = !sched_getaffinity(0, size, before) && !sched_setaffinity(0, size, here);
	stop = !builtin->tracer->ended && (!moved || traces_cpus(builtin->tracer->options));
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

int builtin_copy(struct builtin *builtin, struct aux_bookmark *bookmark, struct aux_copy *copy)
{
	int err = copy_stopped(builtin, copy);

	if (!err)
		err = aux_copy_trim_by_content(copy, bookmark);
	builtin->copied_to = bookmark->offset;
	return err;
}

/* Returns the offset in @copy of the first PSB that is known to be no older than @time. */
static size_t first_psb_since(const struct builtin *builtin, const struct aux_copy *copy,
			      uint64_t time)
{
	const struct trace_timing timing = tracer_timing(builtin->tracer);
	uint64_t now = tracer_now(builtin->tracer), own, tsc;
	size_t at = pt_first_psb(copy->buf, copy->len);

	for (; at < copy->len; at = pt_next_psb(copy->buf, copy->len, at)) {
		tsc = pt_read_psb_plus(copy->buf + at, copy->len - at).tsc;
		own = timing_time_of(&timing, tsc);
		if (own >= time && own <= now)
			break;
	}
	return at;
}

/*
 * After the driver has moved its head back, the bytes past the head pass for the oldest trace in
 * the ring. They are out of order, and hide the overlap with the last snapshot, so only trace from
 * after the move is kept.
 */
void builtin_check_copy(struct builtin *builtin, struct aux_copy *copy, uint64_t last_copy)
{
	bool was_rewound = builtin->rewound_at > last_copy;

	if (was_rewound) {
		builtin->floor = copy->offset + first_psb_since(builtin, copy, builtin->rewound_at);
		copy->lapped = true;
	}
	if (builtin->floor && (int64_t)(builtin->floor - copy->offset) > 0)
		aux_copy_discard(copy, builtin->floor - copy->offset);
	if (was_rewound || builtin->first_full)
		enter_doubt(builtin, last_copy);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's trace stands still in a freeze whether or not the target is there. So a freeze is a gap
 * on just the CPUs where a thread had a turn meanwhile, whatever trace lies on either side.
 */
#include "record/select.h"

#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/psb.h"
#include "util/array.h"

#define FROZEN		PTCAP_GAP_BIT(PTCAP_GAP_FROZEN)
#define OVERWRITTEN	PTCAP_GAP_BIT(PTCAP_GAP_OVERWRITTEN)

/*
 * Returns the time of the PSB at offset @psb, or 0. A PSB in a virtual machine's code has the
 * guest's TSC, and a user-mode trace does not show which PSBs those are. So a time outside the
 * capture counts as unknown.
 */
static uint64_t psb_time(const struct copies *copies, const struct aux_copy *trace, size_t psb)
{
	uint64_t time = 0;

	if (psb < trace->len)
		time = timing_time_of(&copies->timing,
				      pt_read_psb_plus(trace->buf + psb, trace->len - psb).tsc);
	return time >= copies->started_at && time <= copies->now ? time : 0;
}

uint64_t select_last_time(const struct copies *copies, const struct aux_copy *trace)
{
	return trace->len ? psb_time(copies, trace, pt_last_psb(trace->buf, trace->len)) : 0;
}

static size_t psb_from(const struct aux_copy *trace, size_t at)
{
	return at < trace->len ? at + pt_first_psb(trace->buf + at, trace->len - at) : trace->len;
}

/* Returns a time by which a decoder that starts at offset @at has synchronized. */
static uint64_t time_after(const struct copies *copies, const struct cpu_copy *cpu, size_t at)
{
	const struct aux_copy *trace = &cpu->trace;
	const struct turns *turns = &cpu->turns;

	for (at = psb_from(trace, at); at < trace->len; at = pt_next_psb(trace->buf, trace->len, at)) {
		uint64_t time = psb_time(copies, trace, at);

		if (time)
			return time;
	}
	return turns->count ? MIN(turns->list[turns->count - 1].until, copies->now) : copies->now;
}

/* From the PSB at offset @at, pass over the trace that is known to begin before the horizon. */
static size_t skip_older(const struct copies *copies, const struct cpu_copy *cpu, size_t at)
{
	const struct aux_copy *trace = &cpu->trace;
	uint64_t latest = 1;

	for (size_t psb = at; psb < trace->len;) {
		uint64_t time = psb_time(copies, trace, psb);

		if (time >= cpu->horizon)
			break;
		psb = pt_next_psb(trace->buf, trace->len, psb);
		/* The host's clock does not go back. */
		if (time >= latest) {
			latest = time;
			at = psb;
		}
	}
	return at;
}

/* A file's first trace begins at the last PSB from which the decoder reaches the new bytes. */
static size_t lead_in(const struct cpu_copy *cpu)
{
	const struct aux_copy *trace = &cpu->trace;
	size_t psb = pt_last_psb(trace->buf, MIN(trace->len, trace->fresh + PT_PSB_SIZE + 2));
	bool after_break = cpu->breaks.count &&
			   cpu->breaks.list[0].offset <= trace->offset + trace->fresh;

	return psb < trace->fresh && !after_break ? psb : trace->fresh;
}

static void choose_start(const struct copies *copies, const struct cpu_copy *cpu,
			 struct cpu_selection *chosen)
{
	const struct aux_copy *trace = &cpu->trace;
	struct coverage *coverage = &chosen->coverage;
	bool is_first = coverage->begins_at == NO_TRACE;
	size_t at = trace->fresh;

	chosen->start = at;
	chosen->since = at < trace->len ? copies->last_copy : NO_TRACE;
	if (!trace->lapped && at == trace->len)
		return;
	if (!trace->lapped && !is_first && !coverage->open_causes && cpu->horizon <= copies->last_copy)
		return;

	if (is_first && !trace->lapped && !coverage->open_causes)
		at = lead_in(cpu);
	at = skip_older(copies, cpu, psb_from(trace, at));
	chosen->start = at;
	chosen->since = at < trace->len ? psb_time(copies, trace, at) : NO_TRACE;
	if (trace->lapped || at > trace->fresh)
		chosen->lapped_until = MAX(time_after(copies, cpu, at), 1);
	if (is_first)
		coverage->begins_at = chosen->since;
	if (at < trace->fresh && chosen->since)
		coverage->whole_from = chosen->since;
}

/*
 * Returns the time at which the file begins: that of its first snapshot, or of its first trace on
 * any CPU but @left_out, whichever is earlier. What precedes that lies outside the file, and is no
 * gap.
 */
static uint64_t file_start(const struct copies *copies, const struct selection *selection,
			   const struct cpu_selection *left_out)
{
	uint64_t start = copies->first_time;

	for (size_t i = 0; i < selection->nr_cpus; i++)
		if (&selection->cpus[i] != left_out)
			start = MIN(start, selection->cpus[i].coverage.begins_at);
	return start;
}

/*
 * Add the gap, if any, that precedes this CPU's trace in the snapshot. Between two snapshots, trace
 * that was overwritten is always a gap. At the start of a file it is a gap only if a thread ran on
 * this CPU after the file's start, as when another CPU's trace reaches back further. A gap that the
 * last snapshot left open goes on if a thread has run in it since.
 */
static void add_first_gap(const struct copies *copies, const struct cpu_copy *cpu,
			  const struct selection *selection, struct cpu_selection *chosen)
{
	uint64_t position = cpu->trace.offset + chosen->start;
	bool is_first = cpu->coverage.begins_at == NO_TRACE;
	struct trace_break gap = {
		.offset = position, .resume = position, .pid = -1, .tid = -1,
		.causes = chosen->lapped_until ? OVERWRITTEN : cpu->coverage.open_causes,
		.time = is_first ? file_start(copies, selection, chosen) : copies->last_copy,
		.until = time_after(copies, cpu, chosen->start),
	};

	chosen->coverage.open_causes = chosen->start == cpu->trace.len ? gap.causes : 0;
	if (is_first)
		chosen->coverage.whole_from = MAX(chosen->coverage.whole_from, gap.until);
	if (!chosen->lapped_until)
		gap.time = MAX(gap.time, copies->last_copy);
	if ((chosen->lapped_until && !is_first) || turns_find(&cpu->turns, ANY_THREAD, gap.time, gap.until))
		*ARRAY_APPEND(chosen->pieces, chosen->nr_pieces) =
			(struct trace_cut){ position, position, gap };
}

static bool is_freeze(const struct trace_break *end)
{
	return end->causes == FROZEN && end->resume == end->offset;
}

/* Give @freeze the time of its end, or take its cause away if it is no gap. */
static void settle_freeze(const struct copies *copies, const struct cpu_copy *cpu, uint64_t start,
			  size_t resume, struct coverage *coverage, struct trace_break *freeze)
{
	uint64_t resumed = psb_time(copies, &cpu->trace, psb_from(&cpu->trace, resume));

	if (resumed > freeze->time)
		freeze->until = MIN(freeze->until, resumed);
	if (freeze->time < start && freeze->until < copies->first_time) {
		coverage->whole_from = MAX(coverage->whole_from, freeze->until);
		freeze->causes = 0;
	} else if (!turns_find(&cpu->turns, ANY_THREAD, freeze->time, freeze->until ?: UINT64_MAX)) {
		freeze->causes = 0;
	}
}

/* The driver does not say for how long it has stopped, so the gap ends at the next PSB. */
static void settle_stop(const struct copies *copies, const struct cpu_copy *cpu, size_t resume,
			struct coverage *coverage, struct trace_break *stop)
{
	stop->until = time_after(copies, cpu, resume);
	if (psb_from(&cpu->trace, resume) == cpu->trace.len)
		coverage->open_causes = stop->causes;
}

/* The freeze in which the rings were copied belongs to the next snapshot. */
static bool follows_snapshot(const struct copies *copies, const struct breaks *breaks, uint64_t end)
{
	const struct trace_break *next = &breaks->list[0];

	return breaks->count && is_freeze(next) && next->offset >= end && next->time >= copies->time;
}

static void cut_pieces(const struct copies *copies, const struct cpu_copy *cpu, uint64_t start,
		       struct cpu_selection *chosen)
{
	const struct aux_copy *trace = &cpu->trace;
	uint64_t first = trace->offset + chosen->start, end = trace->offset + trace->len;
	uint64_t position = first;

	for (bool more = true; more;) {
		struct trace_cut *piece = ARRAY_APPEND(chosen->pieces, chosen->nr_pieces);
		size_t resume;

		if (follows_snapshot(copies, &chosen->breaks, end)) {
			*piece = (struct trace_cut){ .from = position, .to = end };
			break;
		}
		more = breaks_cut(&chosen->breaks, &position, end, piece);
		resume = position - trace->offset;
		if (cpu->coverage.begins_at == NO_TRACE && piece->end.resume < first)
			piece->end.causes = 0;
		else if (is_freeze(&piece->end))
			settle_freeze(copies, cpu, start, resume, &chosen->coverage, &piece->end);
		else if (piece->end.causes)
			settle_stop(copies, cpu, resume, &chosen->coverage, &piece->end);
	}
}

struct selection *select_trace(const struct copies *copies)
{
	struct selection *selection =
		xcalloc(1, sizeof(*selection) + copies->nr_cpus * sizeof(selection->cpus[0]));

	selection->nr_cpus = copies->nr_cpus;
	selection->reaches_to = MAX(copies->last_copy, copies->enabled_at);
	for (size_t i = 0; i < copies->nr_cpus; i++) {
		struct cpu_selection *chosen = &selection->cpus[i];

		chosen->breaks = copies->cpus[i].breaks;
		chosen->coverage = copies->cpus[i].coverage;
		choose_start(copies, &copies->cpus[i], chosen);
		selection->reaches_to = MAX(selection->reaches_to, chosen->lapped_until);
	}
	for (size_t i = 0; i < copies->nr_cpus; i++) {
		const struct cpu_copy *cpu = &copies->cpus[i];
		struct cpu_selection *chosen = &selection->cpus[i];

		if (chosen->lapped_until || cpu->coverage.open_causes)
			add_first_gap(copies, cpu, selection, chosen);
		cut_pieces(copies, cpu, file_start(copies, selection, NULL), chosen);
	}
	return selection;
}

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->nr_cpus; i++)
		free(selection->cpus[i].pieces);
	free(selection);
}

static const struct turns *turns_of(const struct copies *copies, int cpu)
{
	for (size_t i = 0; i < copies->nr_cpus; i++)
		if (copies->cpus[i].cpu == cpu)
			return &copies->cpus[i].turns;
	return NULL;
}

static bool gap_hides(const struct copies *copies, const struct trace_gap *gap, struct timed_call call)
{
	const struct turns *turns = turns_of(copies, gap->owner.cpu);
	uint64_t from = MAX(gap->time, call.start), until = MIN(gap_end(gap), call.end);
	const struct turn *unknown;

	if (from >= until || (gap->owner.tid >= 0 && (uint32_t)gap->owner.tid != call.tid))
		return false;
	if (turns && gap->of_switches && !gap->duration_ns) {
		unknown = turns_find(turns, ANY_THREAD, gap->time, UINT64_MAX);
		return !unknown || unknown->until > call.start;
	}
	/* In other gaps than the trace's own, the switches cannot be trusted to tell who ran. */
	return !turns || gap->cause >= PTCAP_GAP_SIDEBAND_LOST || turns_find(turns, call.tid, from, until);
}

struct verdict select_verdict(const struct copies *copies, const struct selection *selection,
			      const struct trace_gap *gaps, size_t nr_gaps, struct timed_call call)
{
	struct verdict verdict = { .is_complete = call.start >= copies->enabled_at };

	for (size_t i = 0; verdict.is_complete && i < nr_gaps; i++)
		verdict.is_complete = !gap_hides(copies, &gaps[i], call);
	for (size_t i = 0; i < copies->nr_cpus; i++) {
		const struct cpu_selection *chosen = &selection->cpus[i];
		const struct turns *turns = &copies->cpus[i].turns;

		if (turns_find(turns, call.tid, call.start, MIN(chosen->coverage.whole_from, call.end)))
			verdict.is_complete = false;
		if (turns_find(turns, call.tid, MAX(call.start, copies->last_copy),
			       MIN(chosen->lapped_until, call.end)))
			verdict.lapped_until = MAX(verdict.lapped_until, chosen->lapped_until);
	}
	if (verdict.is_complete)
		verdict.lapped_until = 0;
	return verdict;
}

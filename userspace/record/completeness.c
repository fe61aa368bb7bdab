// SPDX-License-Identifier: GPL-2.0
#include "record/completeness.h"

#include <sys/param.h>

/* The size that holds a call, with room to spare, if @buffer holds it from @kept_from on */
static uint64_t buffer_for(const struct ptcap_note_snapshot *note, uint64_t kept_from,
			   uint64_t buffer)
{
	uint64_t kept_ns = MAX(note->time - MIN(kept_from, note->time), 1), size = 2 * buffer;

	while (size < MAX_BUFFER && (double)size / buffer < 1.5 * note->duration_ns / kept_ns)
		size *= 2;
	return MIN(size, MAX_BUFFER);
}

static const struct switch_log *switches_of(const struct recorder *recorder, int cpu)
{
	for (size_t i = 0; i < recorder->tracer->nr_traced; i++)
		if (recorder->cpus[i].rings->cpu == cpu)
			return &recorder->cpus[i].switches;
	return NULL;
}

/* Whether @gap may hide some of what thread @tid did between the two times */
static bool gap_hides(const struct recorder *recorder, const struct trace_gap *gap, int32_t tid,
		      uint64_t from, uint64_t to)
{
	const struct switch_log *switches = switches_of(recorder, gap->owner.cpu);
	uint64_t end = gap->duration_ns ? gap->time + gap->duration_ns : UINT64_MAX;

	if (gap->time > to || end <= from || (gap->owner.tid >= 0 && gap->owner.tid != tid))
		return false;
	/* After other gaps, the switches cannot be trusted to tell where the thread was. */
	return gap->cause != PTCAP_GAP_HARDWARE_OVERFLOW || !switches ||
	       switch_log_ran(switches, tid, MAX(from, gap->time), MIN(to, end));
}

/* Give the kept gaps what ends are known by now. Those that cut a trace are in its lost_until. */
static void settle_gaps(const struct recorder *recorder)
{
	struct trace_totals *totals = &recorder->output->totals;
	size_t count = 0;

	for (size_t i = 0; i < totals->nr_kept; i++) {
		struct trace_gap gap = totals->kept[i];

		if (!gap.duration_ns && gap.cause == PTCAP_GAP_HARDWARE_OVERFLOW)
			gap.duration_ns = now(recorder) - MIN(now(recorder), gap.time);
		if (!gap.duration_ns && gap.of_switches)
			gap.duration_ns = time_to_switch_in(&switches_of(recorder, gap.owner.cpu)->log,
							    0, &gap);
		if (!gap_cuts_trace(gap.cause))
			totals->kept[count++] = gap;
	}
	totals->nr_kept = count;
}

/* A slow call is complete unless its thread ran where, and when, the file has no trace. */
static void judge_call(const struct recorder *recorder, struct snapshot *snapshot,
		       uint64_t last_thaw)
{
	struct ptcap_note_snapshot *note = &snapshot->note;
	uint64_t start = note->time - note->duration_ns;
	const struct trace_totals *totals = &recorder->output->totals;
	bool complete = start >= recorder->enabled_at;

	for (size_t i = 0; complete && i < totals->nr_kept; i++)
		complete = !gap_hides(recorder, &totals->kept[i], note->tid, start, note->time);
	for (size_t i = 0; i < recorder->tracer->nr_traced; i++) {
		const struct recorded_cpu *cpu = &recorder->cpus[i];
		uint64_t until = MAX(cpu->lost_until, last_thaw);

		if (until <= start || !switch_log_ran(&cpu->switches, note->tid, start, until))
			continue;
		complete = false;
		if (cpu->lost_until > start && cpu->copy.lapped) {
			uint64_t size = buffer_for(note, until, recorder->tracer->buffer);

			snapshot->suggested_buffer = MAX(snapshot->suggested_buffer, size);
		}
	}
	note->flags |= complete ? PTCAP_SNAPSHOT_COMPLETE : 0;
}

/* A snapshot reaches back to the one before it, unless a ring has lapped since. */
void completeness_note_reach(struct recorder *recorder)
{
	struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	uint64_t since = MAX(recorder->started_at, recorder->enabled_at);

	for_each_recorded(cpu, recorder)
		since = MAX(since, cpu->copy.lapped ? cpu->lost_until : cpu->copied_at);
	note->reach_ns = note->time - MIN(since, note->time);
	note->flags |= PTCAP_SNAPSHOT_REACH;
}

void completeness_judge(struct recorder *recorder)
{
	settle_gaps(recorder);
	if (recorder->snapshot.note.flags & PTCAP_SNAPSHOT_DURATION)
		judge_call(recorder, &recorder->snapshot, recorder->earlier_thaw);
}

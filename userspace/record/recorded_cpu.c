// SPDX-License-Identifier: GPL-2.0
#include "record/recorded_cpu.h"

#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/psb.h"
#include "util/array.h"

#define MAX_GAPS 4096

void recorded_drop_gaps(struct recorded_cpu *cpu, size_t count)
{
	cpu->nr_gaps -= count;
	if (count)
		memmove(cpu->gaps, cpu->gaps + count, cpu->nr_gaps * sizeof(*cpu->gaps));
}

void recorded_add_gap(struct recorded_cpu *cpu, struct gap gap)
{
	if (cpu->nr_gaps && cpu->gaps[cpu->nr_gaps - 1].offset == gap.offset)
		return;
	if (cpu->nr_gaps == MAX_GAPS) {
		cpu->floor = cpu->gaps[MAX_GAPS / 4 - 1].offset;
		recorded_drop_gaps(cpu, MAX_GAPS / 4);
	}
	*ARRAY_APPEND(cpu->gaps, cpu->nr_gaps) = gap;
}

/*
 * A PSB in a virtual machine's code has the guest's TSC, and a trace of user mode
 * does not mark it, so only a time that is possible counts.
 */
uint64_t recorded_psb_time(const struct recorder *recorder, const struct recorded_cpu *cpu,
			   size_t from)
{
	uint64_t tsc, time;

	if (!pt_first_tsc(cpu->copy.buf + from, cpu->copy.len - from, &tsc))
		return 0;
	time = ring_time_of(&cpu->rings->trace, tsc);
	return time >= recorder->started_at && time <= now(recorder) ? time : 0;
}

/* The earliest time that is sure not to be before the trace at @at */
static uint64_t time_after(const struct recorder *recorder, const struct recorded_cpu *cpu, size_t at)
{
	const struct aux_copy *copy = &cpu->copy;
	uint64_t time = 0;

	at += pt_first_psb(copy->buf + at, copy->len - at);
	while (at < copy->len && !(time = recorded_psb_time(recorder, cpu, at)))
		at = pt_next_psb(copy->buf, copy->len, at);
	return time ?: now(recorder);
}

/* From the PSB at @at, pass over the trace that is known to begin before @horizon. */
static size_t skip_older(const struct recorder *recorder, const struct recorded_cpu *cpu, size_t at,
			 uint64_t horizon)
{
	const struct aux_copy *copy = &cpu->copy;
	uint64_t latest = 1, time;

	for (size_t psb = at; psb < copy->len;) {
		time = recorded_psb_time(recorder, cpu, psb);
		if (time >= horizon)
			break;
		psb = pt_next_psb(copy->buf, copy->len, psb);
		/* The host's clock does not go back. */
		if (time >= latest) {
			latest = time;
			at = psb;
		}
	}
	return at;
}

/* A file's first trace begins at the last PSB from which the decoder reaches the new bytes. */
static size_t lead_in(const struct recorded_cpu *cpu)
{
	const struct aux_copy *copy = &cpu->copy;
	size_t end = MIN(copy->len, copy->fresh + PT_PSB_SIZE + 2);
	size_t psb = pt_last_psb(copy->buf, end);
	bool after_gap = cpu->nr_gaps && cpu->gaps[0].offset == copy->offset + copy->fresh;

	return psb < copy->fresh && !after_gap ? psb : copy->fresh;
}

/*
 * What lies past a head that has moved back passes for the ring's oldest trace. It is out of
 * order, and hides the overlap with the last snapshot, so only later trace is to be trusted.
 */
static size_t find_floor(const struct recorder *recorder, struct recorded_cpu *cpu)
{
	struct aux_copy *copy = &cpu->copy;
	int64_t floor;

	if (cpu->rewound_at > cpu->copied_at) {
		size_t at = pt_first_psb(copy->buf, copy->len);

		while (at < copy->len && recorded_psb_time(recorder, cpu, at) < cpu->rewound_at)
			at = pt_next_psb(copy->buf, copy->len, at);
		cpu->floor = copy->offset + at;
		copy->lapped = true;
	}
	floor = cpu->floor - copy->offset;
	return MIN((size_t)MAX(floor, 0), copy->len);
}

uint64_t recorded_choose_start(const struct recorder *recorder, struct recorded_cpu *cpu,
			       bool started)
{
	uint64_t horizon = MAX(recorder->history.horizon, cpu->switches.horizon);
	struct aux_copy *copy = &cpu->copy;
	size_t at = started ? copy->fresh : lead_in(cpu), floor = find_floor(recorder, cpu);

	/* A ring may be overwritten whole while it is being copied. */
	if (copy->fresh == copy->len && !copy->lapped)
		return UINT64_MAX;
	if (started && !copy->lapped && horizon <= cpu->copied_at && floor <= at)
		return cpu->copied_at;

	at = MAX(at, floor);
	at += pt_first_psb(copy->buf + at, copy->len - at);
	at = skip_older(recorder, cpu, at, horizon);
	copy->lapped |= at > copy->fresh;
	copy->fresh = at;
	if (copy->offset + at || copy->lapped)
		cpu->lost_until = time_after(recorder, cpu, at);
	return at < copy->len ? recorded_psb_time(recorder, cpu, at) : UINT64_MAX;
}

/*
 * What precedes a file's first trace is no gap. But its CPUs reach back unequally far,
 * so a thread can go from one that is in the file to one that is not in it yet.
 */
static int note_late_start(const struct recorder *recorder, const struct recorded_cpu *cpu)
{
	struct trace_gap gap = { .owner = { cpu->rings->cpu, -1 }, .time = UINT64_MAX,
				 .cause = PTCAP_GAP_OVERWRITTEN };

	for (size_t i = 0; i < recorder->tracer->nr_traced; i++)
		if (&recorder->cpus[i] != cpu)
			gap.time = MIN(gap.time, recorder->cpus[i].begins_at);
	if (!cpu->copy.lapped || gap.time >= cpu->lost_until ||
	    !switch_log_ran(&cpu->switches, ANY_THREAD, gap.time, cpu->lost_until))
		return 0;
	gap.duration_ns = gap.time ? cpu->lost_until - gap.time : 0;
	return output_gap(recorder->output, &gap);
}

static int write_part(struct stream_writer *stream, const struct aux_copy *copy, size_t from, size_t to,
		      bool cut)
{
	const struct trace_bytes bytes = { .offset = copy->offset + from, .cut = cut,
					   .parts[0] = { copy->buf + from, to - from } };

	return stream_write(stream, bytes);
}

/* The gap of a freeze at the end of the copy waits for trace that follows it. */
int recorded_write(const struct recorder *recorder, struct recorded_cpu *cpu,
		   struct stream_writer *stream)
{
	const struct aux_copy *copy = &cpu->copy;
	const struct perf_sample_id last_copy = id_at(cpu, cpu->copied_at);
	size_t at = copy->fresh, passed = 0;
	int err = stream->started ? 0 : note_late_start(recorder, cpu);

	for (; !err && passed < cpu->nr_gaps; passed++) {
		const struct gap *gap = &cpu->gaps[passed];
		int64_t place = gap->offset - copy->offset;

		if (place >= (int64_t)at)
			break;
		if (stream->started)
			err = stream_gap(stream, gap->cause, &gap->id, gap->offset);
	}
	if (!err && copy->lapped && stream->started)
		err = stream_gap(stream, PTCAP_GAP_OVERWRITTEN, &last_copy, copy->offset + at);
	for (; !err && passed < cpu->nr_gaps; passed++) {
		const struct gap *gap = &cpu->gaps[passed];
		size_t place = gap->offset - copy->offset;

		if (place > copy->len ||
		    (place == copy->len && gap->cause == PTCAP_GAP_FROZEN))
			break;
		err = write_part(stream, copy, at, place, true);
		at = place;
		if (gap->cause != PTCAP_GAP_FROZEN)
			cpu->lost_until = time_after(recorder, cpu, at);
		if (!err && (stream->started || gap->cause != PTCAP_GAP_FROZEN))
			err = stream_gap(stream, gap->cause, &gap->id, gap->offset);
	}
	recorded_drop_gaps(cpu, passed);
	return err ?: write_part(stream, copy, at, copy->len, false);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "libptcap/psb.h"
#include "record/ring_copy.h"
#include "record/stack.h"
#include "sideband/history.h"
#include "sideband/jit.h"
#include "sideband/switches.h"
#include "util/array.h"
#include "util/control.h"

#define MIN_SWITCH_LOG	(1 << 20)
#define MAX_GAPS	4096

struct gap {
	uint64_t offset;
	enum ptcap_gap_cause cause;
	struct perf_sample_id id;
};

/* What is kept of one CPU */
struct recorded_cpu {
	struct cpu_rings *rings;
	struct switch_log switches;
	struct aux_bookmark mark;
	struct aux_copy copy;
	/* What the two would be if the next snapshot had been taken at spare_copied_at */
	struct aux_bookmark spare_mark;
	struct aux_copy spare;
	/* Those that no snapshot has passed yet, by offset */
	struct gap *gaps;
	size_t nr_gaps;
	/* When its last trace was copied */
	uint64_t copied_at;
	/* The end of the last stretch of time that the file has no trace of */
	uint64_t lost_until;
	/* The offset of the last gap that was forgotten. Earlier trace would pass for whole. */
	uint64_t floor;
	/* The time of its first trace in the file: 0 if not known, UINT64_MAX if there is none */
	uint64_t begins_at;
	/* With --switch-output, no later file has trace from before this time. */
	uint64_t needed_from;
};

struct recorder {
	struct tracer *tracer;
	struct output *output;
	struct history history;
	struct jit jit;
	struct records scratch;
	struct snapshot snapshot;
	uint64_t started_at, copied_at, spare_copied_at;
	/* The last thaw, and the last before the snapshot that is being taken */
	uint64_t thawed_at, earlier_thaw;
	/* The trace is whole only from this time on. */
	uint64_t enabled_at;
	struct recorded_cpu cpus[];
};

#define for_each_recorded(cpu, recorder)                   \
	for (struct recorded_cpu *cpu = (recorder)->cpus;  \
	     cpu < (recorder)->cpus + (recorder)->tracer->nr_traced; (cpu)++)

struct recorder *recorder_new(struct tracer *tracer, struct output *output)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder) +
					       tracer->nr_traced * sizeof(recorder->cpus[0]));

	recorder->tracer = tracer;
	recorder->output = output;
	recorder->started_at = tracer_now(tracer);
	recorder->jit = (struct jit){ .wanted = tracer->options->jit, .cache = output->cache };
	for_each_recorded(cpu, recorder) {
		cpu->rings = &tracer->cpus[cpu - recorder->cpus];
		cpu->switches.limit = MAX(MIN_SWITCH_LOG, 2 * tracer->buffer);
	}
	return recorder;
}

static void drop_spare(struct recorder *recorder)
{
	for_each_recorded(cpu, recorder) {
		aux_copy_free(&cpu->spare);
		free(cpu->spare_mark.bytes);
		cpu->spare_mark = (struct aux_bookmark){ 0 };
	}
	recorder->spare_copied_at = 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	for_each_recorded(cpu, recorder) {
		records_free(&cpu->switches.log);
		free(cpu->mark.bytes);
		aux_copy_free(&cpu->copy);
		free(cpu->gaps);
	}
	drop_spare(recorder);
	stacks_free(&recorder->snapshot);
	history_free(&recorder->history);
	records_free(&recorder->scratch);
	free(recorder);
}

void recorder_add_tracking(struct recorder *recorder, const struct records *records)
{
	history_add(&recorder->history, records);
}

static void drop_gaps(struct recorded_cpu *cpu, size_t count)
{
	cpu->nr_gaps -= count;
	if (count)
		memmove(cpu->gaps, cpu->gaps + count, cpu->nr_gaps * sizeof(*cpu->gaps));
}

static void add_gap(struct recorded_cpu *cpu, struct gap gap)
{
	if (cpu->nr_gaps && cpu->gaps[cpu->nr_gaps - 1].offset == gap.offset)
		return;
	if (cpu->nr_gaps == MAX_GAPS) {
		cpu->floor = cpu->gaps[MAX_GAPS / 4 - 1].offset;
		drop_gaps(cpu, MAX_GAPS / 4);
	}
	*ARRAY_APPEND(cpu->gaps, cpu->nr_gaps) = gap;
}

/*
 * intel_pt switches off for good the event that found its output stopped. The other threads
 * of that CPU go on, so the trace does not show where this gap ends. It is noticed late, too.
 */
static void restart_builtin(const struct recorder *recorder, const struct recorded_cpu *cpu)
{
	struct trace_gap gap = { .owner = { cpu->rings->cpu, -1 }, .cause = PTCAP_GAP_BUFFER_FULL,
				 .time = MAX(recorder->started_at, cpu->copied_at) };

	if (!recorder->tracer->ended)
		ring_enable(&cpu->rings->trace, true);
	gap.duration_ns = ring_time_now(&cpu->rings->trace) - gap.time;
	output_gap(recorder->output, &gap);
}

void recorder_read_cpu(struct recorder *recorder, size_t index)
{
	bool builtin = recorder->tracer->options->event.builtin;
	struct recorded_cpu *cpu = &recorder->cpus[index];

	recorder->scratch.len = 0;
	cpu_rings_read_trace(cpu->rings, &recorder->scratch);
	for_each_record(record, &recorder->scratch) {
		struct gap gap = { .id = *record_id(record) };

		if (record->type != PERF_RECORD_AUX) {
			switch_log_add(&cpu->switches, record);
		} else if (!ring_record_gap(record, &gap.cause)) {
			continue;
		} else if (builtin && gap.cause == PTCAP_GAP_BUFFER_FULL) {
			restart_builtin(recorder, cpu);
		} else {
			/* intel_pt does not say where. */
			gap.offset = builtin ? cpu->mark.offset :
				     ring_record_end(&cpu->rings->trace, record);
			add_gap(cpu, gap);
		}
	}
}

static struct perf_sample_id id_at(const struct recorded_cpu *cpu, uint64_t time)
{
	return (struct perf_sample_id){ .pid = -1, .tid = -1, .time = time, .cpu = cpu->rings->cpu,
					.id = ID_TRACE };
}

static void describe_hit(struct snapshot *snapshot, const struct trigger_hit *hit)
{
	struct ptcap_note_snapshot *note = &snapshot->note;

	snapshot->trigger = hit->spec;
	snapshot->ip = hit->user_ip ?: hit->frames[0];
	note->time = hit->time;
	note->pid = hit->pid;
	note->tid = hit->tid;
	note->cpu = hit->cpu;
	note->duration_ns = hit->duration_ns;
	note->after_ns = hit->after_ns;
	note->signal = hit->signal;
	note->fault_address = hit->fault_address;
	note->flags = (hit->start_time ? PTCAP_SNAPSHOT_DURATION : 0) |
		      (hit->cpu < 0 ? PTCAP_SNAPSHOT_RUNNING : 0) |
		      (hit->after_ns ? PTCAP_SNAPSHOT_AFTER : 0) |
		      (hit->stopped_early ? PTCAP_SNAPSHOT_STOPPED_EARLY : 0) |
		      (hit->signal ? PTCAP_SNAPSHOT_SIGNAL : 0) |
		      (hit->has_fault_address ? PTCAP_SNAPSHOT_FAULT_ADDRESS : 0);
}

static uint64_t now(const struct recorder *recorder)
{
	return tracer_now(recorder->tracer);
}

void recorder_note_enabled(struct recorder *recorder)
{
	recorder->enabled_at = now(recorder);
}

/* The rings have published their heads since the capture was frozen. */
static int thaw(struct recorder *recorder, uint64_t frozen_at)
{
	for_each_recorded(cpu, recorder) {
		uint64_t head = ring_aux_head(&cpu->rings->trace);

		add_gap(cpu, (struct gap){ head, PTCAP_GAP_FROZEN, id_at(cpu, frozen_at) });
		if (head == cpu->mark.offset)
			cpu->needed_from = frozen_at;
	}
	recorder->thawed_at = now(recorder);
	return control_perform_once(PTCAP_VERB_THAW, NULL);
}

void recorder_copy_spare(struct recorder *recorder)
{
	const struct tracer *tracer = recorder->tracer;

	drop_spare(recorder);
	recorder->spare_copied_at = now(recorder);
	for_each_recorded(cpu, recorder) {
		if (aux_bookmark_set(&cpu->spare_mark, cpu->mark.offset, cpu->mark.bytes,
				     cpu->mark.len))
			xmalloc_failed(cpu->mark.len);
		ring_copy(tracer, cpu->rings, &cpu->spare_mark, &cpu->spare);
		recorder_read_cpu(recorder, cpu - recorder->cpus);
	}
}

int recorder_thaw(struct recorder *recorder, uint64_t frozen_at)
{
	int err = thaw(recorder, frozen_at);

	recorder->earlier_thaw = recorder->thawed_at;
	return err;
}

static void take_spare(struct recorded_cpu *cpu)
{
	struct aux_bookmark mark = cpu->mark;

	cpu->mark = cpu->spare_mark;
	cpu->spare_mark = mark;
	cpu->copy = cpu->spare;
	cpu->spare = (struct aux_copy){ 0 };
	ring_publish_head(&cpu->rings->trace);
}

/* A fault whose handler has run for long is in the spare copy, and may have left the rings. */
static void copy_rings(struct recorder *recorder, const struct trigger_hit *hit)
{
	const struct tracer *tracer = recorder->tracer;
	bool spare = hit && hit->is_crash && hit->time < recorder->spare_copied_at;

	recorder->copied_at = spare ? recorder->spare_copied_at : now(recorder);
	for_each_recorded(cpu, recorder) {
		if (spare)
			take_spare(cpu);
		else
			ring_copy(tracer, cpu->rings, &cpu->mark, &cpu->copy);
	}
	drop_spare(recorder);
	for_each_recorded(cpu, recorder)
		recorder_read_cpu(recorder, cpu - recorder->cpus);
}

/* A mark may have stopped the trace before the snapshot's time, with no thaw since. */
static int note_early_stop(struct recorder *recorder)
{
	struct trace_gap gap = { .owner = { -1, -1 }, .cause = PTCAP_GAP_FROZEN };
	uint64_t time = recorder->snapshot.note.time;
	int err = 0;

	if (triggers_fd(recorder->tracer->options->triggers) >= 0)
		err = control_perform_once(PTCAP_VERB_STOPPED_AT, &gap.time);
	if (err || !gap.time || gap.time >= time)
		return err;
	gap.duration_ns = time - gap.time;
	recorder->earlier_thaw = time;
	return output_gap(recorder->output, &gap);
}

int recorder_copy(struct recorder *recorder, const char *trigger, const struct trigger_hit *hit,
		  uint64_t passed_over, bool go_on)
{
	const struct tracer *tracer = recorder->tracer;
	struct snapshot *snapshot = &recorder->snapshot;
	int err;

	copy_rings(recorder, hit);
	stacks_free(snapshot);
	/* The CPUs are copied one after the other, so only what precedes them all is whole. */
	*snapshot = (struct snapshot){
		.trigger = trigger,
		.note = { .note.kind = PTCAP_NOTE_SNAPSHOT, .time = recorder->copied_at,
			  .pid = tracer->first_pid, .tid = tracer->first_pid, .cpu = -1,
			  .passed_over = MIN(passed_over, UINT32_MAX) },
	};
	if (hit)
		describe_hit(snapshot, hit);
	err = note_early_stop(recorder);
	if (!err && tracer->options->call_stack)
		err = stacks_read(snapshot, hit, &recorder->history);
	return err || !hit || !go_on ? err : thaw(recorder, hit->time + hit->after_ns);
}

/*
 * 0 if the trace does not tell. A PSB in a virtual machine's code has the guest's
 * TSC, and a trace of user mode does not mark it, so only a time that is possible counts.
 */
static uint64_t time_of_first_psb(const struct recorder *recorder, const struct recorded_cpu *cpu,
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
	while (at < copy->len && !(time = time_of_first_psb(recorder, cpu, at)))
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
		time = time_of_first_psb(recorder, cpu, psb);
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

/* Move copy.fresh to where writing begins. Returns its time, or 0 if that is not known. */
static uint64_t choose_start(const struct recorder *recorder, struct recorded_cpu *cpu, bool started)
{
	uint64_t horizon = MAX(recorder->history.horizon, cpu->switches.horizon);
	struct aux_copy *copy = &cpu->copy;
	size_t at = started ? copy->fresh : lead_in(cpu);
	size_t floor = MIN(cpu->floor - MIN(cpu->floor, copy->offset), copy->len);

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
	return at < copy->len ? time_of_first_psb(recorder, cpu, at) : UINT64_MAX;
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
static int write_trace(const struct recorder *recorder, struct recorded_cpu *cpu, struct stream_writer *stream)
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
	drop_gaps(cpu, passed);
	return err ?: write_part(stream, copy, at, copy->len, false);
}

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
static void note_reach(struct recorder *recorder)
{
	struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	uint64_t since = MAX(recorder->started_at, recorder->enabled_at);

	for_each_recorded(cpu, recorder)
		since = MAX(since, cpu->copy.lapped ? cpu->lost_until : cpu->copied_at);
	note->reach_ns = note->time - MIN(since, note->time);
	note->flags |= PTCAP_SNAPSHOT_REACH;
}

/* As perf names them, to the hundredth of a second. Later ones sort after earlier ones. */
static char *timestamped(const char *path, const char *last)
{
	for (char *name = NULL;; free(name)) {
		struct timespec time;
		char text[32];
		struct tm parts;

		clock_gettime(CLOCK_REALTIME, &time);
		strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&time.tv_sec, &parts));
		name = xasprintf("%s.%s%02ld", path, text, time.tv_nsec / 10000000);
		if (!last || strcmp(name, last) != 0)
			return name;
		nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
	}
}

static int begin_file(struct recorder *recorder)
{
	const struct capture_options *options = recorder->tracer->options;
	struct output *output = recorder->output;
	int err = 0;

	if (options->switch_output) {
		char *path = timestamped(options->output, output->last_path);

		outfile_close(&output->file);
		err = trace_prepare(&output->file, path);
		free(path);
	}
	for_each_recorded(cpu, recorder)
		cpu->switches.written = 0;
	return err ?: output_open(output);
}

static int write_sideband(struct recorder *recorder, bool first)
{
	struct records *records = &recorder->scratch;
	struct output *output = recorder->output;
	uint64_t oldest = recorder->snapshot.note.time;

	records->len = 0;
	jit_begin(&recorder->jit, &recorder->history);
	for_each_recorded(cpu, recorder) {
		bool started = output->streams[cpu - recorder->cpus].started;
		uint64_t since = choose_start(recorder, cpu, started);

		if (!started)
			cpu->begins_at = since;
		/* A CPU with nothing new may have run since its copy, and the next snapshot needs that. */
		since = MIN(since, recorder->copied_at);
		switch_log_take(&cpu->switches, since, records);
		jit_scan(&recorder->jit, cpu->copy.buf + cpu->copy.fresh,
			 cpu->copy.len - cpu->copy.fresh);
		oldest = MIN(oldest, since);
	}
	if (recorder->tracer->options->switch_output)
		history_describe(&recorder->history, records);
	else
		history_take(&recorder->history, first, oldest, records);
	jit_finish(&recorder->jit, oldest, records);
	return output_tracking(output, records);
}

/* The next file leads in from the last PSB at the earliest, and so needs no older sideband. */
static void forget_past(struct recorder *recorder)
{
	uint64_t oldest = UINT64_MAX;

	for_each_recorded(cpu, recorder) {
		const struct aux_copy *copy = &cpu->copy;
		size_t psb = pt_last_psb(copy->buf, copy->len);
		uint64_t time = copy->len ? 0 : recorder->copied_at;

		if (psb < copy->len)
			time = time_of_first_psb(recorder, cpu, psb);
		cpu->needed_from = MAX(cpu->needed_from, time);
		switch_log_forget(&cpu->switches, cpu->needed_from);
		oldest = MIN(oldest, cpu->needed_from);
	}
	history_forget(&recorder->history, oldest);
}

int recorder_write(struct recorder *recorder, const struct snapshot **result)
{
	struct snapshot *snapshot = &recorder->snapshot;
	struct output *output = recorder->output;
	bool first = !output->writer, own_file = recorder->tracer->options->switch_output;
	int err = first ? begin_file(recorder) : 0;

	*result = snapshot;
	if (recorder->tracer->options->call_stack)
		stacks_name(snapshot, &recorder->history, output->binaries);
	err = err ?: write_sideband(recorder, first);
	note_reach(recorder);
	for_each_recorded(cpu, recorder)
		err = err ?: write_trace(recorder, cpu, &output->streams[cpu - recorder->cpus]);
	err = err ?: output_waiting_gaps(output);
	/* These gaps would be taken for the next file's. */
	for_each_recorded(cpu, recorder)
		while (err && cpu->nr_gaps && cpu->gaps[0].offset < cpu->mark.offset)
			drop_gaps(cpu, 1);
	settle_gaps(recorder);
	if (snapshot->note.flags & PTCAP_SNAPSHOT_DURATION)
		judge_call(recorder, snapshot, recorder->earlier_thaw);
	recorder->earlier_thaw = recorder->thawed_at;
	if (own_file)
		forget_past(recorder);
	for_each_recorded(cpu, recorder) {
		cpu->copied_at = recorder->copied_at;
		aux_copy_free(&cpu->copy);
	}
	records_free(&recorder->scratch);

	err = err ?: output_snapshot(output, snapshot);
	if (own_file)
		err = output_end_file(output, err);
	else if (!err)
		err = output_commit(output);
	binaries_save(output->binaries, true);
	return err;
}

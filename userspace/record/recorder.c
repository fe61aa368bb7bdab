// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "libptcap/psb.h"
#include "record/completeness.h"
#include "record/recorded_cpu.h"
#include "record/ring_copy.h"
#include "record/stack.h"
#include "util/array.h"
#include "util/control.h"

#define MIN_SWITCH_LOG (1 << 20)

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

/*
 * intel_pt expects no PMI in snapshot mode. After one, it moves its head back to where the event
 * last started, reports a full buffer, and has perf disable the event.
 */
static void restart_builtin(const struct recorder *recorder, struct recorded_cpu *cpu,
			    uint64_t rewound_at)
{
	cpu->rewound_at = MAX(cpu->rewound_at, rewound_at);
	if (!recorder->tracer->ended)
		ring_enable(&cpu->rings->trace, true);
}

/*
 * The CPU's other threads go on meanwhile, so the trace does not show where the gap ends. It
 * may never end, since a thread that is being forked during the restart inherits a disabled event.
 */
static void note_builtin_doubt(const struct recorder *recorder, const struct recorded_cpu *cpu)
{
	struct trace_gap gap = { .owner = { cpu->rings->cpu, -1 }, .cause = PTCAP_GAP_BUFFER_FULL,
				 .time = MAX(recorder->started_at, cpu->copied_at) };

	gap.duration_ns = now(recorder) - gap.time;
	if (cpu->was_disabled || cpu->rewound_at > cpu->copied_at)
		output_gap(recorder->output, &gap);
}

void recorder_read_cpu(struct recorder *recorder, size_t index)
{
	bool builtin = recorder->tracer->options->event.builtin;
	struct recorded_cpu *cpu = &recorder->cpus[index];

	recorder->scratch.len = 0;
	/* The news of a full buffer may be among the records that were dropped. */
	if (cpu_rings_read_trace(cpu->rings, &recorder->scratch) && builtin)
		restart_builtin(recorder, cpu, now(recorder));
	for_each_record(record, &recorder->scratch) {
		struct gap gap = { .id = *record_id(record) };

		if (record->type != PERF_RECORD_AUX) {
			switch_log_add(&cpu->switches, record);
		} else if (!ring_record_gap(record, &gap.cause)) {
			continue;
		} else if (builtin && gap.cause == PTCAP_GAP_BUFFER_FULL) {
			cpu->was_disabled = true;
			restart_builtin(recorder, cpu, gap.id.time);
		} else {
			/* intel_pt does not say where. */
			gap.offset = builtin ? cpu->mark.offset :
				     ring_record_end(&cpu->rings->trace, record);
			recorded_add_gap(cpu, gap);
		}
	}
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

void recorder_note_enabled(struct recorder *recorder)
{
	recorder->enabled_at = now(recorder);
}

/* The rings have published their heads since the capture was frozen. */
static int thaw(struct recorder *recorder, uint64_t frozen_at)
{
	for_each_recorded(cpu, recorder) {
		uint64_t head = ring_aux_head(&cpu->rings->trace);

		recorded_add_gap(cpu, (struct gap){ head, PTCAP_GAP_FROZEN, id_at(cpu, frozen_at) });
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
	for_each_recorded(cpu, recorder) {
		recorder_read_cpu(recorder, cpu - recorder->cpus);
		note_builtin_doubt(recorder, cpu);
	}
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
		uint64_t since = recorded_choose_start(recorder, cpu, started);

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
			time = recorded_psb_time(recorder, cpu, psb);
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
	completeness_note_reach(recorder);
	for_each_recorded(cpu, recorder)
		err = err ?: recorded_write(recorder, cpu, &output->streams[cpu - recorder->cpus]);
	err = err ?: output_waiting_gaps(output);
	/* These gaps would be taken for the next file's. */
	for_each_recorded(cpu, recorder)
		while (err && cpu->nr_gaps && cpu->gaps[0].offset < cpu->mark.offset)
			recorded_drop_gaps(cpu, 1);
	completeness_judge(recorder);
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

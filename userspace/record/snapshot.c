// SPDX-License-Identifier: GPL-2.0
#include "record/snapshot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/events/builtin.h"
#include "record/output.h"
#include "record/select.h"
#include "record/stack.h"
#include "sideband/jit.h"
#include "util/array.h"

#define MIN_SWITCH_LOG (1 << 20)

/* A copy of a ring, and what to remember of it once it is in a snapshot */
struct ring_copy {
	struct aux_bookmark bookmark;
	struct aux_copy trace;
};

struct recorded_cpu {
	struct cpu_rings *rings;
	struct builtin *builtin;	/* or NULL */
	struct switch_log *switches;
	struct aux_bookmark bookmark;	/* the end of the last snapshot */
	struct ring_copy spare;
	uint64_t frozen_head;		/* during a thaw */
	uint64_t resumed_head;		/* just after the last suspend */
	uint64_t traced_at;		/* the time of the last PSB that was copied */
};

/* When the copying of the rings began and ended, as the CPUs are copied one after the other */
struct copy_times {
	uint64_t begin, end;
};

struct recorder {
	struct tracer *tracer;
	struct output *output;
	struct binaries *binaries;
	struct history history;
	struct jit jit;
	struct records scratch;

	/* The snapshot that is being taken. @copies has an entry for each of @cpus. */
	struct snapshot snapshot;
	struct copies copies;
	struct copy_times copied, spare_copied;
	uint64_t last_copy_end;

	/* The last freeze, and whether the rings have published their heads in it */
	uint64_t frozen_at, frozen_until;
	bool has_heads;
	struct recorded_cpu cpus[];
};

#define for_each_recorded(cpu, recorder)                   \
	for (struct recorded_cpu *cpu = (recorder)->cpus;  \
	     cpu < (recorder)->cpus + (recorder)->copies.nr_cpus; (cpu)++)

static struct cpu_copy *copy_of(const struct recorder *recorder, const struct recorded_cpu *cpu)
{
	return &recorder->copies.cpus[cpu - recorder->cpus];
}

/* Leave room for all of the module's log: a switch record is 2.5 times the size of a log entry. */
static size_t switch_log_limit(const struct tracer *tracer)
{
	return MAX(MAX(MIN_SWITCH_LOG, 2 * tracer->buffer), 4 * tracer->log_size);
}

struct recorder *recorder_new(struct tracer *tracer, struct output *output, struct cache *cache,
			      struct binaries *binaries)
{
	size_t count = tracer->nr_traced;
	struct recorder *recorder = xcalloc(1, sizeof(*recorder) + count * sizeof(recorder->cpus[0]));
	uint64_t now = tracer_now(tracer);

	recorder->tracer = tracer;
	recorder->output = output;
	recorder->binaries = binaries;
	recorder->jit = (struct jit){ .wanted = tracer->options->jit, .cache = cache };
	recorder->copies = (struct copies){ .cpus = xcalloc(count, sizeof(struct cpu_copy)),
					    .nr_cpus = count, .started_at = now, .last_copy = now };
	for_each_recorded(cpu, recorder) {
		cpu->rings = &tracer->cpus[cpu - recorder->cpus];
		cpu->builtin = builtin_new(tracer, cpu->rings);
		cpu->switches = switch_log_new(switch_log_limit(tracer));
		copy_of(recorder, cpu)->cpu = cpu->rings->cpu;
	}
	return recorder;
}

static void drop_spare(struct recorder *recorder)
{
	for_each_recorded(cpu, recorder) {
		aux_copy_free(&cpu->spare.trace);
		free(cpu->spare.bookmark.bytes);
		cpu->spare.bookmark = (struct aux_bookmark){ 0 };
	}
	recorder->spare_copied = (struct copy_times){ 0 };
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	drop_spare(recorder);
	for_each_recorded(cpu, recorder) {
		builtin_free(cpu->builtin);
		switch_log_free(cpu->switches);
		free(cpu->bookmark.bytes);
		aux_copy_free(&copy_of(recorder, cpu)->trace);
	}
	free(recorder->copies.cpus);
	stacks_free(&recorder->snapshot);
	history_free(&recorder->history);
	records_free(&recorder->scratch);
	free(recorder);
}

void recorder_note_enabled(struct recorder *recorder)
{
	recorder->copies.enabled_at = tracer_now(recorder->tracer);
}

void recorder_add_tracking(struct recorder *recorder, const struct records *records)
{
	history_add(&recorder->history, records);
	/* The module logs a thread's last switch-out, which perf does not. */
	if (recorder->tracer->is_following)
		return;
	for_each_record(record, records) {
		if (record->type != PERF_RECORD_EXIT)
			continue;
		for_each_recorded(cpu, recorder)
			if ((uint32_t)cpu->rings->cpu == record_id(record)->cpu)
				switch_log_add_exit(cpu->switches, record);
	}
}

static void take_aux_record(struct recorder *recorder, struct recorded_cpu *cpu,
			    const struct perf_event_header *record)
{
	struct trace_break end = cpu_rings_record_end(cpu->rings, record);

	if (end.causes && (!cpu->builtin || builtin_note_break(cpu->builtin, &end)))
		breaks_add(&copy_of(recorder, cpu)->breaks, end);
}

void recorder_read_cpu(struct recorder *recorder, size_t index)
{
	struct recorded_cpu *cpu = &recorder->cpus[index];

	recorder->scratch.len = 0;
	if (cpu_rings_read_trace(cpu->rings, &recorder->scratch) && cpu->builtin)
		builtin_note_lost_records(cpu->builtin);
	switch_log_distrust(cpu->switches, cpu->rings->switches_from);
	for_each_record(record, &recorder->scratch) {
		if (record->type == PERF_RECORD_AUX)
			take_aux_record(recorder, cpu, record);
		else
			switch_log_add(cpu->switches, record);
	}
	if (cpu->builtin)
		builtin_restart(cpu->builtin);
}

static void recorder_read_cpus(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->copies.nr_cpus; i++)
		recorder_read_cpu(recorder, i);
}

/*
 * Give each CPU a break for the freeze from @from to @until. A snapshot may have added the first
 * part of this freeze already, and that part is not added again.
 */
static void add_freeze(struct recorder *recorder, uint64_t from, uint64_t until)
{
	from = MAX(from, recorder->frozen_until);
	recorder->frozen_until = until;
	for_each_recorded(cpu, recorder)
		breaks_add(&copy_of(recorder, cpu)->breaks, (struct trace_break){
			.offset = cpu->frozen_head, .resume = cpu->frozen_head,
			.causes = PTCAP_GAP_BIT(PTCAP_GAP_FROZEN), .time = from, .until = until });
}

void recorder_note_suspend(struct recorder *recorder)
{
	for_each_recorded(cpu, recorder) {
		ring_publish_head(&cpu->rings->trace);
		/* The head of intel_pt does not count the laps. */
		cpu->resumed_head = cpu->builtin ? 0 : ring_aux_head(&cpu->rings->trace);
	}
	recorder_note_enabled(recorder);
}

/*
 * Trace from before a suspend would get wrong times. A new file begins after it, and in one that
 * goes on it counts as overwritten.
 */
static void drop_before_suspend(const struct recorded_cpu *cpu, struct aux_copy *trace,
				bool is_new_file)
{
	if (trace->offset >= cpu->resumed_head)
		return;
	trace->lapped |= !is_new_file && trace->offset + trace->fresh < cpu->resumed_head;
	aux_copy_discard(trace, cpu->resumed_head - trace->offset);
}

static void note_frozen_heads(struct recorder *recorder)
{
	for_each_recorded(cpu, recorder) {
		if (!recorder->has_heads) {
			ring_publish_head(&cpu->rings->trace);
			recorder_read_cpu(recorder, cpu - recorder->cpus);
		}
		cpu->frozen_head = ring_aux_head(&cpu->rings->trace);
	}
}

void recorder_begin_thaw(struct recorder *recorder, uint64_t frozen_at)
{
	recorder->frozen_at = frozen_at;
	note_frozen_heads(recorder);
}

/*
 * A CPU that has answered a request for its head has seen the thaw, so the freeze ends after that.
 */
void recorder_end_thaw(struct recorder *recorder)
{
	for_each_recorded(cpu, recorder)
		ring_publish_head(&cpu->rings->trace);
	add_freeze(recorder, recorder->frozen_at, tracer_now(recorder->tracer));
	recorder->has_heads = false;
}

static void copy_ring(const struct recorder *recorder, const struct recorded_cpu *cpu,
		      struct aux_bookmark *bookmark, struct aux_copy *trace)
{
	const struct ring *ring = &cpu->rings->trace;
	int err = 0;

	if (!ring->aux)
		*trace = (struct aux_copy){ .offset = bookmark->offset };
	else if (cpu->builtin)
		err = builtin_copy(cpu->builtin, bookmark, trace);
	else
		err = aux_copy_by_position(trace, ring, bookmark,
					   recorder->tracer->options->switch_output);
	if (err)
		xmalloc_failed(ring->aux_size);
}

void recorder_copy_spare(struct recorder *recorder)
{
	drop_spare(recorder);
	recorder->spare_copied.begin = tracer_now(recorder->tracer);
	for_each_recorded(cpu, recorder) {
		const struct aux_bookmark *last = &cpu->bookmark;

		if (aux_bookmark_set(&cpu->spare.bookmark, last->offset, last->bytes, last->len))
			xmalloc_failed(last->len);
		copy_ring(recorder, cpu, &cpu->spare.bookmark, &cpu->spare.trace);
	}
	recorder->spare_copied.end = tracer_now(recorder->tracer);
}

/* A fault whose handler has run for long is in the spare copy, and may have left the rings. */
static void take_spare(struct recorder *recorder)
{
	recorder->copied = recorder->spare_copied;
	for_each_recorded(cpu, recorder) {
		free(cpu->bookmark.bytes);
		cpu->bookmark = cpu->spare.bookmark;
		copy_of(recorder, cpu)->trace = cpu->spare.trace;
		cpu->spare = (struct ring_copy){ 0 };
	}
}

static void copy_rings(struct recorder *recorder)
{
	recorder->copied.begin = tracer_now(recorder->tracer);
	for_each_recorded(cpu, recorder)
		copy_ring(recorder, cpu, &cpu->bookmark, &copy_of(recorder, cpu)->trace);
	recorder->copied.end = tracer_now(recorder->tracer);
	recorder_read_cpus(recorder);
	recorder->has_heads = true;
}

static void describe_hit(struct snapshot *snapshot, const struct trigger_hit *hit)
{
	struct ptcap_note_snapshot *note = &snapshot->note;

	snapshot->trigger = hit->spec;
	snapshot->details = hit->details;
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

int recorder_copy(struct recorder *recorder, const char *request, const struct trigger_hit *hit)
{
	const struct tracer *tracer = recorder->tracer;
	struct snapshot *snapshot = &recorder->snapshot;
	uint64_t now;

	if (hit && hit->is_crash && hit->time < recorder->spare_copied.begin)
		take_spare(recorder);
	else
		copy_rings(recorder);
	drop_spare(recorder);
	stacks_free(snapshot);
	/*
	 * The time is when the copying began, since only trace from before then is in every copy.
	 */
	*snapshot = (struct snapshot){
		.trigger = request,
		.note = { .note.kind = PTCAP_NOTE_SNAPSHOT, .time = recorder->copied.begin,
			  .pid = tracer->first_pid, .tid = tracer->first_pid, .cpu = -1 },
	};
	if (hit)
		describe_hit(snapshot, hit);
	now = tracer_now(tracer);
	details_set_wall_time(&snapshot->details, now > snapshot->note.time ? now - snapshot->note.time : 0);
	return tracer->options->call_stack ? stacks_read(snapshot, hit, &recorder->history) : 0;
}

void recorder_note_stop(struct recorder *recorder, uint64_t since)
{
	if (!since || since >= recorder->snapshot.note.time)
		return;
	note_frozen_heads(recorder);
	add_freeze(recorder, since, recorder->snapshot.note.time);
}

/* Add to the copies of the rings all else that select_trace() goes by. */
static void complete_copies(struct recorder *recorder, bool is_new_file)
{
	const struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	struct copies *copies = &recorder->copies;

	recorder_read_cpus(recorder);
	copies->timing = tracer_timing(recorder->tracer);
	copies->now = tracer_now(recorder->tracer);
	if (is_new_file)
		copies->time = copies->first_time = note->time;
	copies->time = MAX(copies->time, note->time);
	for_each_recorded(cpu, recorder) {
		struct cpu_copy *copy = copy_of(recorder, cpu);
		uint64_t traced_at;

		if (cpu->builtin)
			builtin_check_copy(cpu->builtin, &copy->trace, copies->last_copy);
		drop_before_suspend(cpu, &copy->trace, is_new_file);
		traced_at = select_last_time(copies, &copy->trace);
		cpu->traced_at = MAX(cpu->traced_at, traced_at);
		copy->turns = switch_log_turns(cpu->switches, cpu->traced_at);
		copy->horizon = MAX(recorder->history.horizon, switch_log_horizon(cpu->switches));
		if (is_new_file) {
			copy->coverage.begins_at = NO_TRACE;
			copy->coverage.whole_from = recorder->last_copy_end;
		}
	}
}

/*
 * A report follows a thread from one CPU to another, and shows the sleeps of a call whose trace
 * is overwritten. So the switches of every CPU reach back to the earliest trace, and to the call.
 */
static uint64_t switches_needed_since(const struct recorder *recorder, const struct selection *selection)
{
	const struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	/* A CPU with nothing new may have run since its copy, and the next snapshot needs that. */
	uint64_t since = MIN(note->time - MIN(note->duration_ns, note->time), recorder->copied.begin);

	for (size_t i = 0; i < selection->nr_cpus; i++)
		since = MIN(since, selection->cpus[i].since);
	return since;
}

static int write_sideband(struct recorder *recorder, const struct selection *selection,
			  bool is_new_file)
{
	struct records *records = &recorder->scratch;
	uint64_t oldest = switches_needed_since(recorder, selection);

	records->len = 0;
	jit_begin(&recorder->jit, &recorder->history);
	for_each_recorded(cpu, recorder) {
		const struct cpu_selection *chosen = &selection->cpus[cpu - recorder->cpus];
		const struct aux_copy *trace = &copy_of(recorder, cpu)->trace;

		switch_log_take(cpu->switches, oldest, is_new_file, records);
		if (chosen->start < trace->len)
			jit_scan(&recorder->jit, trace->buf + chosen->start, trace->len - chosen->start);
	}
	/* A command's exec precedes its trace, and tells a report that the file has the whole process. */
	if (recorder->tracer->options->switch_output)
		history_describe(&recorder->history, records);
	else
		history_take(&recorder->history, is_new_file, MIN(oldest, selection->reaches_to), records);
	jit_finish(&recorder->jit, oldest, records);
	return output_tracking(recorder->output, records);
}

static int write_pieces(struct stream_writer *stream, const struct aux_copy *trace,
			const struct cpu_selection *chosen)
{
	int err = 0;

	for (size_t i = 0; !err && i < chosen->nr_pieces; i++) {
		const struct trace_cut *piece = &chosen->pieces[i];
		struct trace_bytes bytes = { .offset = piece->from };

		if (piece->to > piece->from)
			bytes.parts[0] = (struct iovec){ trace->buf + (piece->from - trace->offset),
							 piece->to - piece->from };
		err = stream_write(stream, bytes, &piece->end);
	}
	return err;
}

/*
 * Returns a buffer size that would hold the whole call with room to spare, given that @buffer bytes
 * held it from the time @kept_from on.
 */
static uint64_t buffer_for(const struct ptcap_note_snapshot *note, uint64_t kept_from,
			   uint64_t buffer)
{
	uint64_t kept_ns = MAX(note->time - MIN(kept_from, note->time), 1), size = 2 * buffer;

	while (size < MAX_BUFFER && (double)size / buffer < 1.5 * note->duration_ns / kept_ns)
		size *= 2;
	return MIN(size, MAX_BUFFER);
}

static void judge_call(struct recorder *recorder, const struct selection *selection)
{
	struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	const struct timed_call call = { note->tid, note->time - note->duration_ns, note->time };
	size_t count;
	struct trace_gap *gaps = ledger_list(recorder->tracer->ledger, &count);
	struct verdict verdict = select_verdict(&recorder->copies, selection, gaps, count, call);

	if (verdict.is_complete)
		note->flags |= PTCAP_SNAPSHOT_COMPLETE;
	if (verdict.lapped_until)
		recorder->snapshot.suggested_buffer = buffer_for(note, verdict.lapped_until,
								 recorder->tracer->buffer);
	free(gaps);
}

static int write_selection(struct recorder *recorder, const struct selection *selection,
			   bool is_new_file)
{
	struct ptcap_note_snapshot *note = &recorder->snapshot.note;
	int err = is_new_file ? output_open(recorder->output, recorder->tracer) : 0;

	if (!err)
		err = write_sideband(recorder, selection, is_new_file);
	for (size_t i = 0; !err && i < selection->nr_cpus; i++)
		err = write_pieces(output_stream(recorder->output, i), &recorder->copies.cpus[i].trace,
				   &selection->cpus[i]);
	if (err)
		return err;
	note->reach_ns = note->time - MIN(selection->reaches_to, note->time);
	note->flags |= PTCAP_SNAPSHOT_REACH;
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		judge_call(recorder, selection);
	return output_snapshot(recorder->output, &recorder->snapshot);
}

/*
 * With --switch-output, drop the sideband that the next file cannot need. Its trace begins no
 * earlier than each CPU's last PSB or freeze.
 */
static void forget_past(struct recorder *recorder)
{
	uint64_t oldest = UINT64_MAX;

	for_each_recorded(cpu, recorder) {
		const struct cpu_copy *copy = copy_of(recorder, cpu);
		const struct trace_break *next = &copy->breaks.list[0];
		uint64_t needed_from = copy->trace.len ? cpu->traced_at : recorder->copied.begin;

		if (copy->breaks.count && next->offset == cpu->bookmark.offset)
			needed_from = next->time;
		switch_log_forget(cpu->switches, needed_from);
		oldest = MIN(oldest, needed_from);
	}
	history_forget(&recorder->history, oldest);
}

static void end_snapshot(struct recorder *recorder, const struct selection *selection)
{
	struct copies *copies = &recorder->copies;

	for (size_t i = 0; i < copies->nr_cpus; i++) {
		copies->cpus[i].breaks = selection->cpus[i].breaks;
		copies->cpus[i].coverage = selection->cpus[i].coverage;
	}
	if (recorder->tracer->options->switch_output)
		forget_past(recorder);
	for (size_t i = 0; i < copies->nr_cpus; i++) {
		aux_copy_free(&copies->cpus[i].trace);
		free(copies->cpus[i].turns.list);
	}
	copies->last_copy = recorder->copied.begin;
	recorder->last_copy_end = recorder->copied.end;
	recorder->has_heads = false;
	records_free(&recorder->scratch);
}

int recorder_write(struct recorder *recorder, uint64_t passed_over, const struct snapshot **result)
{
	bool is_new_file = !output_is_open(recorder->output);
	struct selection *selection;
	int err;

	*result = &recorder->snapshot;
	recorder->snapshot.note.passed_over = MIN(passed_over, UINT32_MAX);
	if (recorder->tracer->options->call_stack)
		stacks_name(&recorder->snapshot, &recorder->history, recorder->binaries);
	complete_copies(recorder, is_new_file);
	selection = select_trace(&recorder->copies);
	err = write_selection(recorder, selection, is_new_file);
	end_snapshot(recorder, selection);
	selection_free(selection);
	err = output_end_snapshot(recorder->output, err);
	binaries_save(recorder->binaries, true);
	return err;
}

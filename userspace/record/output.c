// SPDX-License-Identifier: GPL-2.0
#include "record/output.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <x86intrin.h>

#include "perfdata/gaps.h"
#include "perfdata/kcore.h"
#include "record/events/pt_info.h"
#include "sideband/switches.h"
#include "util/array.h"
#include "util/error.h"

#define TRIGGER_SAMPLE_TYPE \
	(PTCAP_SAMPLE_ID_TYPE | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)

/* The members of TRIGGER_SAMPLE_TYPE. A call chain may follow. */
struct trigger_sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time, addr;
	uint32_t cpu, reserved;
	uint64_t period;
};

/* What can cause a snapshot, in the order of the IDs of their events; NULL after the last. */
static const char *trigger_name(const struct capture_options *options, size_t index)
{
	static const char *const others[] = { TRIGGER_SIGUSR2, TRIGGER_EXIT, TRIGGER_INTERRUPT,
					      TRIGGER_CONTROL, NULL };

	if (!options->snapshots)
		return NULL;
	return index < options->nr_specs ? options->specs[index] :
					   others[index - options->nr_specs];
}

static int open_writer(struct output *output)
{
	const struct tracer *tracer = output->tracer;
	const struct capture_options *options = tracer->options;
	struct file_description description = { .pmu = options->event.pmu, .argv = options->argv,
						.seekable = !output->file.is_stream };
	/* This is no dummy event, since perf script leaves out the addresses of those. */
	const struct perf_event_attr trigger = {
		.type = PERF_TYPE_BREAKPOINT, .sample_period = 1,
		.sample_type = TRIGGER_SAMPLE_TYPE |
			       (options->call_stack ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = 1,
	};
	struct file_event *events = NULL;
	size_t count = 0;
	int err;

	*ARRAY_APPEND(events, count) =
		(struct file_event){ tracer->trace_attr, xstrdup(options->event.name) };
	*ARRAY_APPEND(events, count) =
		(struct file_event){ tracer->tracking_attr, xstrdup("dummy:u") };
	for (size_t i = 0; trigger_name(options, i); i++)
		*ARRAY_APPEND(events, count) = (struct file_event){
			trigger, xasprintf("ptcap:%s", trigger_name(options, i)) };
	/* perf refuses events that differ in this, and no record depends on it. */
	for (size_t i = 0; i < count; i++)
		events[i].attr.read_format = 0;
	description.events = events;
	description.nr_events = count;
	err = perf_writer_open(&output->writer, output->file.fd, output->file.path,
			       &description, &output->build_ids);
	while (count)
		free(events[--count].name);
	free(events);
	return err;
}

/* The streams take their clock from @head, as a reader of the file will. */
static void add_streams(struct output *output, const struct records *head)
{
	const struct tracer *tracer = output->tracer;
	struct trace_timing timing = { .config = tracer->trace_attr.config, .reference = __rdtsc() };

	for_each_record(record, head)
		if (record->type == PERF_RECORD_AUXTRACE_INFO)
			memcpy(timing.pt_info, ((struct perf_record_auxtrace_info *)record)->priv,
			       sizeof(timing.pt_info));
	output->totals.keeps_gaps = tracer->options->snapshots;
	output->earlier = output->totals;
	output->streams = xcalloc(tracer->nr_traced, sizeof(*output->streams));
	for (size_t i = 0; i < tracer->nr_traced; i++)
		output->streams[i] = (struct stream_writer){
			.writer = output->writer, .totals = &output->totals,
			.idx = i, .cpu = tracer->cpus[i].cpu, .tid = tracer->first_pid,
			.overflows.timing = timing,
		};
}

void output_check_kernel(struct output *output)
{
	if (!output->tracer->options->event.kernel)
		return;
	if (output->file.is_stream)
		warning("%s cannot hold the kernel's text, without which its trace will not "
			"decode; name a file with -o", output->file.path);
	else if (kcore_check())
		warning("the kernel's part of the trace will not decode: %s", error_text());
	else
		output->with_kcore = true;
}

int output_open(struct output *output)
{
	const char *const strings[] = { PTCAP_VERSION, output->tracer->options->event.name };
	const struct ptcap_note begin = { .kind = PTCAP_NOTE_BEGIN };
	struct records records = { 0 };
	int err = trace_create(&output->file, output->with_kcore);

	if (err)
		return err;
	binaries_save_vdso(output->binaries, &output->build_ids);
	err = open_writer(output);

	records_add_note(&records, &begin, sizeof(begin), strings, ARRAY_SIZE(strings));
	pt_info_add(&records, output->tracer);
	add_streams(output, &records);
	if (!err && output->with_kcore)
		err = kcore_copy(output->file.partial, &records);
	err = err ?: perf_writer_put(output->writer, &records);
	records_free(&records);
	return err;
}

static int put_in_place(struct output *output)
{
	int err = trace_commit(&output->file);

	if (!err) {
		free(output->last_path);
		output->last_path = xstrdup(output->file.path);
		output->streamed = output->file.is_stream;
	}
	return err;
}

int output_commit(struct output *output)
{
	return perf_writer_flush(output->writer, 0) ?: put_in_place(output);
}

static int write_gap(struct output *output, const struct trace_gap *gap)
{
	struct records records = { 0 };
	int err;

	totals_add_gap(&output->totals, gap);
	records_add_gap(&records, gap);
	err = perf_writer_put(output->writer, &records);
	records_free(&records);
	return err;
}

int output_gap(struct output *output, const struct trace_gap *gap)
{
	if (!output->tracer->options->snapshots)
		return write_gap(output, gap);
	ledger_add(output->ledger, gap);
	return 0;
}

int output_waiting_gaps(struct output *output)
{
	size_t count;
	struct trace_gap *gaps = ledger_take(output->ledger, &count);
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = write_gap(output, &gaps[i]);
	free(gaps);
	return err;
}

/* Lost switches matter until a thread is seen to switch in, but a lost mapping for good. */
static int write_lost(struct output *output, const struct records *records,
		      const struct perf_event_header *lost)
{
	const struct perf_sample_id *id = record_id(lost);
	struct trace_gap gap = { .owner = { (int32_t)id->cpu, -1 }, .time = id->time,
				 .cause = PTCAP_GAP_SIDEBAND_LOST, .of_switches = id->id == ID_TRACE };

	if (gap.of_switches)
		gap.duration_ns = time_to_switch_in(records, records_offset(records, lost), &gap);
	return write_gap(output, &gap);
}

int output_records(struct output *output, const struct records *records)
{
	const struct capture_options *options = output->tracer->options;
	uint64_t max_size = options->switch_output ? 0 : options->max_size;
	int err = perf_writer_put(output->writer, records);

	if (max_size && perf_writer_size(output->writer) >= max_size)
		output->reached_max_size = true;
	for_each_record(record, records)
		if (!err && record->type == PERF_RECORD_LOST)
			err = write_lost(output, records, record);
	return err;
}

int output_tracking(struct output *output, const struct records *records)
{
	binaries_want(output->binaries, records, &output->build_ids);
	return output_records(output, records);
}

static bool in_kernel(uint64_t address)
{
	return (int64_t)address < 0;
}

static void add_call_chain(struct records *body, const struct call_stack *stack)
{
	uint64_t chain[2 * MAX_CALL_STACK], count = 0, context = 0;

	for (size_t i = 0; i < stack->nr_frames; i++) {
		uint64_t own = in_kernel(stack->frames[i]) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (own != context)
			chain[count++] = context = own;
		chain[count++] = stack->frames[i];
	}
	records_put(body, &count, sizeof(count));
	records_put(body, chain, count * sizeof(*chain));
}

/* The note's strings are @first, and then the names of the frames. */
static void add_stack_note(struct records *records, const struct ptcap_note *note, size_t size,
			   const char *first, const struct call_stack *stack)
{
	const char *strings[1 + MAX_CALL_STACK] = { first };

	memcpy(strings + 1, stack->names, sizeof(stack->names));
	records_add_note(records, note, size, strings, 1 + stack->nr_frames);
}

int output_snapshot(struct output *output, const struct snapshot *snapshot)
{
	const struct capture_options *options = output->tracer->options;
	const struct ptcap_note_snapshot *note = &snapshot->note;
	struct trigger_sample sample = {
		.header.type = PERF_RECORD_SAMPLE,
		.header.misc = in_kernel(snapshot->ip) ? PERF_RECORD_MISC_KERNEL :
							 PERF_RECORD_MISC_USER,
		.id = ID_FIRST_TRIGGER,
		.ip = snapshot->ip,
		.pid = note->pid,
		.tid = note->tid,
		.time = note->time,
		.addr = note->fault_address,
		.period = 1,
		.cpu = note->cpu < 0 ? output->streams[0].cpu : (uint32_t)note->cpu,
	};
	struct records body = { 0 }, records = { 0 };
	int err;

	while (strcmp(trigger_name(options, sample.id - ID_FIRST_TRIGGER), snapshot->trigger) != 0)
		sample.id++;
	records_put(&body, &sample, sizeof(sample));
	if (options->call_stack)
		add_call_chain(&body, &snapshot->stack);
	records_add(&records, body.buf, body.len, NULL, NULL);

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct call_stack *stack = &snapshot->threads[i];
		const struct ptcap_note_thread thread = { { .kind = PTCAP_NOTE_THREAD }, stack->pid,
							  stack->tid };

		add_stack_note(&records, &thread.note, sizeof(thread), stack->thread_name, stack);
	}
	add_stack_note(&records, &note->note, sizeof(*note), snapshot->trigger, &snapshot->stack);
	err = output_records(output, &records);
	records_free(&body);
	records_free(&records);
	return err;
}

/* A file that could not be finished has less than was counted, so it is asked what it has. */
static void recount(struct output *output)
{
	struct trace_totals *totals = &output->totals;
	struct perf_contents contents = { 0 };
	char *cause = xstrdup(error_text());
	uint64_t unlisted;

	if (output->file.is_stream ||
	    perf_contents_open(&contents, output->file.path) ||
	    perf_contents_find_gaps(&contents, &unlisted)) {
		totals->gaps[PTCAP_GAP_UNFINISHED]++;
	} else {
		totals->bytes = output->earlier.bytes;
		for (int i = 0; i < PTCAP_NR_GAP_CAUSES; i++)
			totals->gaps[i] = output->earlier.gaps[i];
		totals->gaps[PTCAP_GAP_HARDWARE_OVERFLOW] += unlisted;
		for (size_t i = 0; i < contents.nr_streams; i++)
			totals->bytes += contents.streams[i].bytes;
		for (size_t i = 0; i < contents.nr_gaps; i++)
			totals_add_gap(totals, &contents.gaps[i]);
	}
	perf_contents_free(&contents);
	fail(EIO, "%s", cause);
	free(cause);
}

static int close_writer(struct output *output, uint64_t held_ns)
{
	const struct ptcap_note_end end = { { .kind = PTCAP_NOTE_END }, held_ns };
	struct records records = { 0 };
	int err = 0;

	if (output->writer) {
		records_add_note(&records, &end.note, sizeof(end), NULL, 0);
		/* The writer remembers an error. */
		perf_writer_append(output->writer, &(struct iovec){ records.buf, records.len }, 1);
		err = perf_writer_close(output->writer, &output->build_ids);
	}
	output->writer = NULL;
	free(output->streams);
	output->streams = NULL;
	records_free(&records);
	records_free(&output->build_ids);
	return err;
}

int output_close(struct output *output, uint64_t held_ns)
{
	bool in_place = output->writer && !output->file.partial;
	int err = close_writer(output, held_ns);

	if (in_place && err)
		recount(output);
	if (in_place)
		binaries_save(output->binaries, true);
	return outfile_close(&output->file) ?: err;
}

int output_end_file(struct output *output, int err)
{
	struct trace_totals *totals = &output->totals;
	char *cause;

	err = err ?: close_writer(output, 0) ?: put_in_place(output);
	if (!err) {
		output->earlier = *totals;
		return outfile_close(&output->file);
	}
	cause = xstrdup(error_text());
	totals->bytes = output->earlier.bytes;
	for (int i = 0; i < PTCAP_NR_GAP_CAUSES; i++)
		totals->gaps[i] = output->earlier.gaps[i];
	output_close(output, 0);
	fail(-err, "%s", cause);
	free(cause);
	return err;
}

void output_free(struct output *output)
{
	binaries_free(output->binaries);
	cache_free(output->cache);
	free(output->last_path);
	ledger_free(output->ledger);
	free(output->totals.kept);
}

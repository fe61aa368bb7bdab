// SPDX-License-Identifier: GPL-2.0
#include "record/output.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "perfdata/gaps.h"
#include "perfdata/kcore.h"
#include "perfdata/trace_path.h"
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

struct output {
	const struct capture_options *options;
	struct ledger *ledger;
	struct binaries *binaries;
	bool with_kcore;

	struct outfile file;
	struct perf_writer *writer;	/* NULL unless a file is open */
	struct stream_writer **streams;
	size_t nr_streams;
	int first_cpu;
	struct records build_ids;
	/* What happens after this time is outside the file. */
	uint64_t ends_at;
	_Atomic bool is_full;

	/* The fields below describe the files that have been put in place. */
	char *last_path;
	bool was_stream;
	uint64_t closed_bytes;
};

struct output *output_new(const struct capture_options *options, struct ledger *ledger,
			  struct binaries *binaries)
{
	struct output *output = xmalloc(sizeof(*output));

	*output = (struct output){ .options = options, .ledger = ledger, .binaries = binaries,
				   .ends_at = options->snapshots ? 0 : UINT64_MAX };
	return output;
}

void output_free(struct output *output)
{
	free(output->last_path);
	free(output);
}

int output_prepare(struct output *output)
{
	const struct capture_options *options = output->options;
	int err = trace_prepare(&output->file, options->output);

	if (err || !output->file.is_stream)
		return err;
	if (options->switch_output)
		return fail(EINVAL, "--switch-output makes files, so it cannot write to %s",
			    options->output);
	if (options->on_snapshot)
		return fail(EINVAL, "--on-snapshot needs a file, and %s is none", options->output);
	return 0;
}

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

static int open_writer(struct output *output, const struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	struct file_description description = { .pmu = options->event.pmu, .argv = options->argv,
						.seekable = !output->file.is_stream };
	/* Triggers are not dummy events, because perf script leaves out the addresses of those. */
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
	/* perf refuses a file whose events differ in read_format, and no record depends on it. */
	for (size_t i = 0; i < count; i++)
		events[i].attr.read_format = 0;
	description.now = tracer_now(tracer);
	description.events = events;
	description.nr_events = count;
	err = perf_writer_open(&output->writer, output->file.fd, output->file.path,
			       &description, &output->build_ids);
	while (count)
		free(events[--count].name);
	free(events);
	return err;
}

/*
 * Make a stream for each traced CPU. The streams convert times by the AUXTRACE_INFO record in
 * @head, as a reader of the file will.
 */
static void add_streams(struct output *output, const struct tracer *tracer, const struct records *head)
{
	struct stream_settings settings = {
		.writer = output->writer, .ledger = output->ledger, .tid = tracer->first_pid,
		.timing = tracer_timing(tracer), .measures_overflows = output->options->snapshots,
	};

	for_each_record(record, head)
		if (record->type == PERF_RECORD_AUXTRACE_INFO)
			memcpy(settings.timing.pt_info, ((struct perf_record_auxtrace_info *)record)->priv,
			       sizeof(settings.timing.pt_info));
	output->first_cpu = tracer->cpus[0].cpu;
	output->streams = xcalloc(tracer->nr_traced, sizeof(struct stream_writer *));
	for (; settings.idx < tracer->nr_traced; settings.idx++) {
		settings.cpu = tracer->cpus[settings.idx].cpu;
		output->streams[output->nr_streams++] = stream_writer_new(&settings);
	}
}

void output_check_kernel(struct output *output)
{
	if (!output->options->event.kernel)
		return;
	if (output->file.is_stream)
		warning("%s cannot hold the kernel's text, without which its trace will not "
			"decode; name a file with -o", output->file.path);
	else if (kcore_check())
		warning("the kernel's part of the trace will not decode: %s", error_text());
	else
		output->with_kcore = true;
}

/*
 * Returns @path with a timestamp as perf adds it, to the hundredth of a second. It waits until the
 * name differs from @last, so that later files sort after earlier ones.
 */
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

static int create_file(struct output *output)
{
	int err = 0;

	if (output->options->switch_output) {
		char *path = timestamped(output->options->output, output->last_path);

		outfile_close(&output->file);
		err = trace_prepare(&output->file, path);
		free(path);
	}
	return err ? err : trace_create(&output->file, output->with_kcore);
}

int output_open(struct output *output, const struct tracer *tracer)
{
	const char *const strings[] = { PTCAP_VERSION, output->options->event.name };
	const struct ptcap_note begin = { .kind = PTCAP_NOTE_BEGIN };
	struct records records = { 0 };
	int err = create_file(output);

	if (err)
		return err;
	binaries_save_vdso(output->binaries, &output->build_ids);
	err = open_writer(output, tracer);

	records_add_note(&records, &begin, sizeof(begin), strings, ARRAY_SIZE(strings));
	pt_info_add(&records, tracer);
	add_streams(output, tracer, &records);
	if (!err && output->with_kcore)
		err = kcore_copy(output->file.partial, &records);
	if (!err)
		err = perf_writer_put(output->writer, &records);
	records_free(&records);
	return err;
}

bool output_is_open(const struct output *output)
{
	return output->writer;
}

struct stream_writer *output_stream(const struct output *output, size_t index)
{
	return output->streams[index];
}

static int put_in_place(struct output *output)
{
	int err = trace_commit(&output->file);

	if (!err) {
		free(output->last_path);
		output->last_path = xstrdup(output->file.path);
		output->was_stream = output->file.is_stream;
	}
	return err;
}

/* Write the ledger's new gaps that begin by @time. */
static int write_gaps(struct output *output, uint64_t time)
{
	struct records notes = { 0 };
	int err;

	ledger_write(output->ledger, time, &notes);
	err = perf_writer_put(output->writer, &notes);
	records_free(&notes);
	return err;
}

int output_flush(struct output *output, uint64_t whole_until)
{
	int err = write_gaps(output, output->ends_at);

	if (!err)
		err = perf_writer_flush(output->writer, whole_until);
	return err ? err : put_in_place(output);
}

/*
 * Enter a PERF_RECORD_LOST in the ledger. A gap of lost switches ends when a thread is next seen to
 * switch in. A gap of lost mappings has no end.
 */
static void enter_lost(struct output *output, const struct records *records,
		       const struct perf_event_header *lost)
{
	const struct perf_sample_id *id = record_id(lost);
	struct trace_gap gap = { .owner = { (int32_t)id->cpu, -1 }, .time = id->time,
				 .cause = PTCAP_GAP_SIDEBAND_LOST, .of_switches = id->id == ID_TRACE };

	if (gap.of_switches)
		gap.duration_ns = time_to_switch_in(records, records_offset(records, lost), &gap);
	ledger_add(output->ledger, &gap);
}

int output_records(struct output *output, const struct records *records)
{
	uint64_t max_size = output->options->switch_output ? 0 : output->options->max_size;
	int err = perf_writer_put(output->writer, records);

	if (max_size && perf_writer_size(output->writer) >= max_size)
		output->is_full = true;
	for_each_record(record, records)
		if (record->type == PERF_RECORD_LOST)
			enter_lost(output, records, record);
	return err;
}

bool output_is_full(const struct output *output)
{
	return output->is_full;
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
	const struct capture_options *options = output->options;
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
		.cpu = note->cpu < 0 ? output->first_cpu : note->cpu,
	};
	struct records body = { 0 }, records = { 0 };
	int err = write_gaps(output, UINT64_MAX);

	if (err)
		return err;
	output->ends_at = MAX(output->ends_at, note->time + note->after_ns);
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
	details_add_note(&records, &snapshot->details);
	add_stack_note(&records, &note->note, sizeof(*note), snapshot->trigger, &snapshot->stack);
	err = output_records(output, &records);
	records_free(&body);
	records_free(&records);
	return err;
}

static uint64_t open_bytes(const struct output *output)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < output->nr_streams; i++)
		bytes += stream_writer_bytes(output->streams[i]);
	return bytes;
}

/*
 * A file that could not be finished holds less than was written to it, so read it back and correct
 * the ledger. Returns the bytes of trace in it, or @written if it cannot be read.
 */
static uint64_t recount(struct output *output, uint64_t written)
{
	struct perf_contents contents = { 0 };
	struct records notes = { 0 };
	char *cause = xstrdup(error_text());
	uint64_t unlisted, bytes = 0;

	if (output->file.is_stream || perf_contents_open(&contents, output->file.path) ||
	    perf_contents_find_gaps(&contents, &unlisted)) {
		ledger_add(output->ledger, &(struct trace_gap){ .cause = PTCAP_GAP_UNFINISHED });
		ledger_write(output->ledger, 0, &notes);
		bytes = written;
	} else {
		ledger_correct(output->ledger, contents.gaps, contents.nr_gaps, unlisted);
		for (size_t i = 0; i < contents.nr_streams; i++)
			bytes += contents.streams[i].bytes;
	}
	records_free(&notes);
	perf_contents_free(&contents);
	fail(EIO, "%s", cause);
	free(cause);
	return bytes;
}

static int close_writer(struct output *output, uint64_t held_ns)
{
	const struct ptcap_note_end end = { { .kind = PTCAP_NOTE_END }, held_ns };
	struct records records = { 0 };
	int err = 0;

	if (output->writer) {
		records_add_note(&records, &end.note, sizeof(end), NULL, 0);
		/* The writer remembers an error, and perf_writer_close() returns it. */
		write_gaps(output, output->ends_at);
		perf_writer_append(output->writer, &(struct iovec){ records.buf, records.len }, 1);
		err = perf_writer_close(output->writer, &output->build_ids);
	}
	output->writer = NULL;
	while (output->nr_streams)
		stream_writer_free(output->streams[--output->nr_streams]);
	free(output->streams);
	output->streams = NULL;
	records_free(&records);
	records_free(&output->build_ids);
	return err;
}

int output_close(struct output *output, uint64_t held_ns)
{
	bool in_place = output->writer && !output->file.partial;
	uint64_t bytes = open_bytes(output);
	int err = close_writer(output, held_ns), closed;

	if (in_place) {
		output->closed_bytes += err ? recount(output, bytes) : bytes;
		binaries_save(output->binaries, true);
	}
	closed = outfile_close(&output->file);
	return closed ? closed : err;
}

int output_end_snapshot(struct output *output, int err)
{
	uint64_t bytes = open_bytes(output);
	char *cause;

	if (!output->options->switch_output)
		return err ? err : output_flush(output, 0);
	if (!err)
		err = close_writer(output, 0);
	if (!err)
		err = put_in_place(output);
	if (!err) {
		output->closed_bytes += bytes;
		ledger_end_file(output->ledger, true);
		return outfile_close(&output->file);
	}
	cause = xstrdup(error_text());
	output_close(output, 0);
	ledger_end_file(output->ledger, false);
	fail(-err, "%s", cause);
	free(cause);
	return err;
}

struct output_status output_status(const struct output *output)
{
	return (struct output_status){ .path = output->last_path, .is_stream = output->was_stream,
				       .reached_max_size = output->is_full,
				       .bytes = output->closed_bytes + open_bytes(output) };
}

// SPDX-License-Identifier: GPL-2.0
/* ptcap info: the streams, gaps and snapshots of a perf.data file. */
#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/print_details.h"
#include "perfdata/gaps.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/numbers.h"

#define MAX_GAP_LINES 20

enum { OPTION_JSON = 256 };

struct info {
	const char *path;
	bool json;
	struct perf_contents contents;
	uint64_t bytes, unlisted_gaps;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct info *info = state->input;

	switch (key) {
	case OPTION_JSON:
		info->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (info->path)
			argp_error(state, "name only one file");
		info->path = arg;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a perf.data file");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const char *next_string(const char *string)
{
	return strchr(string, '\0') + 1;
}

static struct json_object *stream_json(const struct perf_contents *contents, size_t index)
{
	const struct trace_stream *stream = &contents->streams[index];
	struct json_object *object = json_object_new_object();

	json_add_int(object, "cpu", stream->owner.cpu);
	json_add_int(object, "tid", stream->owner.tid);
	json_add_uint(object, "bytes", stream->bytes);
	return object;
}

static struct json_object *gap_json(const struct perf_contents *contents, size_t index)
{
	const struct trace_gap *gap = &contents->gaps[index];
	struct json_object *object = json_object_new_object();

	json_add_int(object, "cpu", gap->owner.cpu);
	json_add_int(object, "tid", gap->owner.tid);
	json_object_object_add(object, "time",
			       gap->time ? json_object_new_uint64(gap->time) : NULL);
	json_object_object_add(object, "duration_ns",
			       gap->duration_ns ? json_object_new_uint64(gap->duration_ns) : NULL);
	json_add_text(object, "cause", ptcap_gap_name(gap->cause));
	if (gap->program[0])
		json_add_text(object, "program", gap->program);
	return object;
}

/* The names of the frames follow the string @first. */
static struct json_object *call_stack_json(const char *first, size_t nr_frames)
{
	struct json_object *array = json_object_new_array();

	for (const char *name = first; nr_frames--;) {
		name = next_string(name);
		json_object_array_add(array, json_text(name));
	}
	return array;
}

static struct json_object *threads_json(const struct trace_snapshot *snapshot)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct thread_stack *thread = &snapshot->threads[i];
		struct json_object *object = json_object_new_object();

		json_add_int(object, "pid", thread->pid);
		json_add_int(object, "tid", thread->tid);
		json_add_text(object, "name", thread->strings);
		json_object_object_add(object, "call_stack",
				       call_stack_json(thread->strings, thread->nr_frames));
		json_object_array_add(array, object);
	}
	return array;
}

static struct json_object *snapshot_json(const struct perf_contents *contents, size_t index)
{
	const struct trace_snapshot *snapshot = &contents->snapshots[index];
	const struct ptcap_note_snapshot *note = &snapshot->note;
	struct json_object *object = json_object_new_object();
	char *text;

	json_add_text(object, "trigger", snapshot->strings);
	json_add_int(object, "pid", note->pid);
	json_add_int(object, "tid", note->tid);
	json_add_int(object, "cpu", note->cpu);
	json_add_uint(object, "time", note->time);
	details_add_json(object, &snapshot->details);
	json_add_uint(object, "passed_over", note->passed_over);
	if (note->flags & PTCAP_SNAPSHOT_REACH)
		json_add_uint(object, "reach_ns", note->reach_ns);
	if (note->flags & PTCAP_SNAPSHOT_DURATION) {
		json_add_uint(object, "duration_ns", note->duration_ns);
		json_add_bool(object, "complete", note->flags & PTCAP_SNAPSHOT_COMPLETE);
		json_add_bool(object, "running", note->flags & PTCAP_SNAPSHOT_RUNNING);
	}
	if (note->flags & PTCAP_SNAPSHOT_AFTER) {
		json_add_uint(object, "after_ns", note->after_ns);
		json_add_bool(object, "stopped_early", note->flags & PTCAP_SNAPSHOT_STOPPED_EARLY);
	}
	if (note->flags & PTCAP_SNAPSHOT_SIGNAL) {
		text = signal_name(note->signal);
		json_add_int(object, "signal", note->signal);
		json_add_text(object, "signal_name", text);
		free(text);
	}
	if (note->flags & PTCAP_SNAPSHOT_FAULT_ADDRESS) {
		text = xasprintf("0x%" PRIx64, note->fault_address);
		json_add_text(object, "fault_address", text);
		free(text);
	}
	if (note->flags & PTCAP_SNAPSHOT_CALL_STACK)
		json_object_object_add(object, "call_stack",
				       call_stack_json(snapshot->strings, note->note.nr_strings - 1));
	if (snapshot->nr_threads)
		json_object_object_add(object, "threads", threads_json(snapshot));
	return object;
}

static void print_value(const char *before, struct json_object *value)
{
	printf("%s%s", before, json_one_line(value));
	json_object_put(value);
}

/* One element at a time, since json-c needs a kilobyte for each that it holds. */
static void print_array(const char *key, const struct perf_contents *contents, size_t count,
			struct json_object *(*element)(const struct perf_contents *, size_t))
{
	printf(",\n  \"%s\": [", key);
	for (size_t i = 0; i < count; i++)
		print_value(i ? ",\n    " : "\n    ", element(contents, i));
	fputs(count ? "\n  ]" : "]", stdout);
}

static void print_json(const struct info *info)
{
	const struct perf_contents *contents = &info->contents;
	bool ours = contents->writer_version;

	printf("{\n  \"bytes\": %" PRIu64, info->bytes);
	print_value(",\n  \"ptcap_version\": ", ours ? json_text(contents->writer_version) : NULL);
	print_value(",\n  \"event\": ", ours ? json_text(contents->event) : NULL);
	print_value(",\n  \"finished\": ", json_object_new_boolean(contents->finished));
	printf(",\n  \"held_ns\": %" PRIu64, contents->held_ns);
	print_array("streams", contents, contents->nr_streams, stream_json);
	print_array("gaps", contents, contents->nr_gaps, gap_json);
	printf(",\n  \"unlisted_gaps\": %" PRIu64, info->unlisted_gaps);
	print_array("snapshots", contents, contents->nr_snapshots, snapshot_json);
	puts("\n}");
}

static void print_text(const char *before, const char *text)
{
	char *safe = printable(text);

	printf("%s%s", before, safe);
	free(safe);
}

/* As perf script --ns prints it */
static void print_time(uint64_t time)
{
	if (time)
		printf("  %" PRIu64 ".%09" PRIu64, time / NS_PER_SECOND, time % NS_PER_SECOND);
	else
		printf("  time unknown");
}

static void print_owner(struct trace_owner owner)
{
	if (owner.cpu >= 0)
		printf("  CPU %d", owner.cpu);
	else if (owner.tid >= 0)
		printf("  thread %d", owner.tid);
}

static void print_gap(const struct trace_gap *gap)
{
	print_time(gap->time);
	print_owner(gap->owner);
	printf("  %s", ptcap_gap_name(gap->cause));
	if (gap->duration_ns)
		printf(", for up to %.3f us", gap->duration_ns / 1e3);
	if (gap->program[0]) {
		printf(", thread %d", gap->owner.tid);
		print_text(" at the exec of ", gap->program);
	}
	putchar('\n');
}

static void print_gaps(const struct info *info)
{
	const struct perf_contents *contents = &info->contents;
	uint64_t total = contents->nr_gaps + info->unlisted_gaps;

	printf("Gaps: %" PRIu64 "\n", total);
	for (size_t i = 0; i < contents->nr_gaps && i < MAX_GAP_LINES; i++)
		print_gap(&contents->gaps[i]);
	if (total > MAX_GAP_LINES)
		printf("  and %" PRIu64 " more; see --json\n", total - MAX_GAP_LINES);
}

static void print_call_stack(const char *first, size_t nr_frames)
{
	const char *name = first;

	for (size_t i = 0; i < nr_frames; i++) {
		name = next_string(name);
		printf("\n    #%-2zu", i);
		print_text(" ", name);
	}
}

static void print_snapshot(const struct trace_snapshot *snapshot)
{
	const struct ptcap_note_snapshot *note = &snapshot->note;

	print_time(note->time);
	print_owner((struct trace_owner){ -1, note->tid });
	print_text("  ", snapshot->strings);
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		printf(", %s %.3f ms, %s",
		       note->flags & PTCAP_SNAPSHOT_RUNNING ? "still running after" : "took",
		       note->duration_ns / 1e6,
		       note->flags & PTCAP_SNAPSHOT_COMPLETE ? "all of it in the trace" :
							       "not all of it in the trace");
	if (note->flags & PTCAP_SNAPSHOT_SIGNAL) {
		char *name = signal_name(note->signal);

		printf(", %s", name);
		free(name);
	}
	if (note->flags & PTCAP_SNAPSHOT_FAULT_ADDRESS)
		printf(" at address 0x%" PRIx64, note->fault_address);
	if (note->flags & PTCAP_SNAPSHOT_AFTER)
		printf(", traced for %.3f ms more%s", note->after_ns / 1e6,
		       note->flags & PTCAP_SNAPSHOT_STOPPED_EARLY ? ", until the ring was full" : "");
	if (note->passed_over)
		printf(", with %" PRIu32 " passed over before it", note->passed_over);
	if (note->flags & PTCAP_SNAPSHOT_REACH)
		printf(", reaching back %s", DURATION_TEXT(note->reach_ns));
	details_print(&snapshot->details, "\n    ", "");
	if (!snapshot->nr_threads)
		print_call_stack(snapshot->strings, note->note.nr_strings - 1);
	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct thread_stack *thread = &snapshot->threads[i];

		printf("\n    Thread %d of process %d", thread->tid, thread->pid);
		print_text(", ", thread->strings);
		print_call_stack(thread->strings, thread->nr_frames);
	}
	putchar('\n');
}

static void print_summary(const struct info *info)
{
	const struct perf_contents *contents = &info->contents;

	if (contents->writer_version) {
		print_text("Event: ", contents->event);
		print_text(", recorded by ptcap ", contents->writer_version);
		putchar('\n');
	}
	printf("Trace: %" PRIu64 " bytes (%s)%s\n", info->bytes, SIZE_TEXT(info->bytes),
	       contents->pt_info[PT_INFO_SNAPSHOT_MODE] ? ", in snapshots that may overlap" : "");
	for (size_t i = 0; i < contents->nr_streams; i++) {
		print_owner(contents->streams[i].owner);
		printf("  %" PRIu64 " bytes\n", contents->streams[i].bytes);
	}
	if (contents->held_ns)
		printf("Threads were held for %.3f ms in all\n", contents->held_ns / 1e6);
	print_gaps(info);
	printf("Snapshots: %zu\n", contents->nr_snapshots);
	for (size_t i = 0; i < contents->nr_snapshots; i++)
		print_snapshot(&contents->snapshots[i]);
}

static int show(struct info *info)
{
	struct perf_contents *contents = &info->contents;
	int err;

	err = perf_contents_open(contents, info->path) ?:
	      perf_contents_find_gaps(contents, &info->unlisted_gaps);
	if (err)
		return err;
	if (!contents->nr_pt_info && !contents->nr_streams)
		warning("%s was recorded without Intel PT", info->path);
	for (size_t i = 0; i < contents->nr_streams; i++)
		info->bytes += contents->streams[i].bytes;

	if (info->json)
		print_json(info);
	else
		print_summary(info);
	return flush_result();
}

int info_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "FILE",
		.doc = "Show the streams, gaps and snapshots of a perf.data file."
		       "\vFILE may be from ptcap or perf, a directory, or '-' for stdin.",
	};
	struct info info = { 0 };
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &info))
		return EXIT_USAGE;
	err = show(&info);
	if (err)
		print_error();
	perf_contents_free(&info.contents);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

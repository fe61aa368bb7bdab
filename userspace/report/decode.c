// SPDX-License-Identifier: GPL-2.0
#include "report/decode.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/psb.h"
#include "report/losses.h"
#include "report/parser.h"
#include "report/perf.h"
#include "sideband/cache_choice.h"
#include "util/array.h"
#include "util/error.h"

#define EVENTS_PER_PROGRESS	65536
#define MAX_OBJECT_WARNINGS	5

static uint64_t ticks_to_ns(const uint64_t *info, uint64_t ticks)
{
	return ((unsigned __int128)ticks * info[PT_INFO_TIME_MULT]) >> (info[PT_INFO_TIME_SHIFT] % 64);
}

/* MTC packets come every 2^mtc_period ticks of the crystal clock. */
static uint64_t find_resolution(const struct perf_contents *contents)
{
	const uint64_t *info = contents->pt_info, mask = info[PT_INFO_MTC_FREQ_BITS];
	uint64_t period;

	if (!(contents->pt_config & info[PT_INFO_MTC_BIT]) || !mask || !info[PT_INFO_TSC_CTC_D])
		return 0;
	period = ((contents->pt_config & mask) >> __builtin_ctzll(mask)) % 16;
	return ticks_to_ns(info, (info[PT_INFO_TSC_CTC_N] << period) / info[PT_INFO_TSC_CTC_D]);
}

/* Returns the time of the first or last PSB of @stream, or 0. */
static uint64_t time_of_psb(const uint64_t *info, const struct trace_stream *stream, bool last)
{
	for (size_t i = 0; i < stream->nr_pieces; i++) {
		const struct trace_piece *piece = &stream->pieces[last ? stream->nr_pieces - 1 - i : i];
		uint64_t tsc;

		if ((last ? pt_last_tsc : pt_first_tsc)(piece->data.buf, piece->data.len, &tsc))
			return info[PT_INFO_TIME_ZERO] +
			       ticks_to_ns(info, piece->reference + pt_tsc_distance(piece->reference, tsc));
	}
	return 0;
}

static int find_extent(struct decoder *decoder)
{
	const struct perf_contents *contents = &decoder->contents;
	const uint64_t *info = contents->pt_info;

	if (!contents->nr_pt_info)
		return fail(ENODATA, "%s was recorded without Intel PT; 'perf report' reads it",
			    contents->name);
	if (!(contents->pt_config & info[PT_INFO_TSC_BIT]))
		return fail(ENODATA, "the trace in %s has no times; record it without tsc=0",
			    contents->name);
	for (size_t i = 0; i < contents->nr_streams; i++) {
		uint64_t first = time_of_psb(info, &contents->streams[i], false);

		if (!first)
			continue;
		decoder->extent.start = MIN(decoder->extent.start ?: first, first);
		decoder->extent.end = MAX(decoder->extent.end,
					  time_of_psb(info, &contents->streams[i], true));
	}
	return 0;
}

static int compare_gaps(const void *a, const void *b)
{
	return ORDER(((const struct trace_gap *)a)->time, ((const struct trace_gap *)b)->time);
}

static void open_cache(struct decoder *decoder)
{
	char *directory;

	decoder->cache_directory = cache_choose(&decoder->contents);
	directory = decoder->cache_directory ? xstrdup(decoder->cache_directory) :
					       cache_default_directory();
	decoder->calls.functions.cache = decoder->cache = directory ? cache_new(directory, 0) : NULL;
	free(directory);
}

int decoder_open(struct decoder *decoder, const char *path)
{
	struct perf_contents *contents = &decoder->contents;
	int err = perf_contents_open(contents, path);

	if (!err && (contents->mapping.from_pipe || !strcmp(path, "-")))
		err = fail(ESPIPE, "perf must read the trace too, so it cannot come from a pipe; "
			   "save it to a file");
	if (err)
		return err;
	open_cache(decoder);
	if (contents->nr_gaps)
		qsort(contents->gaps, contents->nr_gaps, sizeof(*contents->gaps), compare_gaps);
	decoder->resolution_ns = find_resolution(contents);
	return find_extent(decoder) ?: call_log_open(&decoder->calls);
}

struct run {
	struct decoder *decoder;
	struct time_span span;
	struct losses losses;
	size_t next_snapshot;
	uint64_t now;		/* of the last branch or snapshot */
};

static void pass_snapshots(struct run *run, uint64_t time)
{
	struct decoder *decoder = run->decoder;

	for (; run->next_snapshot < decoder->contents.nr_snapshots; run->next_snapshot++) {
		const struct trace_snapshot *snapshot = &decoder->contents.snapshots[run->next_snapshot];
		struct thread_states states = { 0 };

		if (snapshot->note.time >= time)
			break;
		if (snapshot->note.time < run->span.start || snapshot->note.time > run->span.end)
			continue;
		run->now = MAX(run->now, snapshot->note.time);
		thread_states_take(snapshot == decoder->snapshot ? &decoder->states : &states,
				   run->losses.threads, &decoder->calls, snapshot);
		thread_states_free(&states);
	}
}

static void tell_progress(const struct run *run)
{
	struct decoder *decoder = run->decoder;
	double start = MAX(run->span.start, decoder->extent.start);
	double end = MIN(run->span.end, decoder->extent.end);

	if (decoder->progress && start < end)
		decoder->progress(decoder, MIN(MAX((run->now - start) / (end - start), 0), 1));
}

static int read_events(struct run *run, int input)
{
	struct event_parser parser = { .input = input, .functions = &run->decoder->calls.functions };
	struct event event;
	int result;

	for (uint64_t count = 1; (result = event_parser_next(&parser, &event)) > 0; count++) {
		/* --time holds back only the branches. */
		if (event.time > run->span.end)
			continue;
		pass_snapshots(run, event.time);
		if (event_is_branch(&event))
			run->now = MAX(run->now, event.time + run->decoder->resolution_ns);
		losses_add(&run->losses, &event);
		if (count % EVENTS_PER_PROGRESS == 0)
			tell_progress(run);
	}
	pass_snapshots(run, UINT64_MAX);
	event_parser_free(&parser);
	return result;
}

static void note_stream_ends(struct run *run)
{
	const struct perf_contents *contents = &run->decoder->contents;

	for (size_t i = 0; i < contents->nr_streams; i++) {
		const struct trace_stream *stream = &contents->streams[i];

		if (contents->nr_snapshots && stream->nr_pieces && stream->pieces[0].offset &&
		    time_of_psb(contents->pt_info, stream, false) >= run->span.start)
			losses_note_lapped(&run->losses, stream->owner.cpu);
		losses_note_last_psb(&run->losses, stream->owner.cpu,
				     time_of_psb(contents->pt_info, stream, true));
	}
}

int decoder_run(struct decoder *decoder, struct time_span span)
{
	struct run run = { .decoder = decoder, .span = span,
			   .losses = { .contents = &decoder->contents,
				       .functions = &decoder->calls.functions } };
	struct perf_process perf;
	int err = perf_start(&perf, decoder->contents.name, decoder->cache_directory, span);

	if (err)
		return err;
	run.losses.threads = threads_new(&decoder->calls, decoder->resolution_ns);
	note_stream_ends(&run);
	err = perf_finish(&perf, read_events(&run, perf.output));
	threads_finish(run.losses.threads, run.now);
	decoder->known_until = MAX(decoder->known_until, run.now);
	losses_free(&run.losses);
	return err;
}

/* The extent of these gaps is not known, or whose calls they hide. */
static void warn_of_unplaced_gaps(const struct perf_contents *contents)
{
	static const char *const effects[PTCAP_NR_GAP_CAUSES] = {
		[PTCAP_GAP_SIDEBAND_LOST] = "records of mappings or context switches were lost, so "
					    "calls may be missing or in the wrong thread",
		[PTCAP_GAP_DETACHED] = "the kernel stopped tracing a thread at an exec, so its later "
				       "calls are missing",
		[PTCAP_GAP_CPU_HOTPLUG] = "a CPU ran without being traced, so a thread that seems to "
					  "be off the CPU may have run there",
		[PTCAP_GAP_NEW_CGROUP] = "the cgroup was made anew, and its first calls are missing",
	};
	bool said[PTCAP_NR_GAP_CAUSES] = { 0 };

	for (size_t i = 0; i < contents->nr_gaps; i++) {
		uint32_t cause = contents->gaps[i].cause;

		if (cause >= PTCAP_NR_GAP_CAUSES || !effects[cause] || said[cause])
			continue;
		warning("%s; 'ptcap info' says when", effects[cause]);
		said[cause] = true;
	}
}

void decoder_warn(const struct decoder *decoder)
{
	const struct functions *functions = &decoder->calls.functions;
	size_t missing = 0, generated = 0;

	for (size_t i = 0; i < functions->nr_objects; i++) {
		const struct object *object = functions->objects[i];

		if (!object->nr_errors)
			continue;
		generated += object->state == OBJECT_ANONYMOUS;
		if (object->state == OBJECT_MISSING && missing++ < MAX_OBJECT_WARNINGS)
			warning("%s is missing or is another build, so its code is a gap. Run 'perf "
				"buildid-cache --add' on the build that was traced, or set "
				"PERF_BUILDID_DIR to the cache of the capture", object->path);
	}
	if (missing > MAX_OBJECT_WARNINGS)
		warning("%zu more binaries are missing", missing - MAX_OBJECT_WARNINGS);
	if (generated)
		warning("the trace enters generated code that was not saved, and that is a gap; "
			"capture with 'ptcap snapshot --jit', or use 'perf inject --jit' if the "
			"program writes a jitdump");
	warn_of_unplaced_gaps(&decoder->contents);
}

void decoder_close(struct decoder *decoder)
{
	thread_states_free(&decoder->states);
	call_log_free(&decoder->calls);
	cache_free(decoder->cache);
	free(decoder->cache_directory);
	perf_contents_free(&decoder->contents);
}

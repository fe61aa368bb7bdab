// SPDX-License-Identifier: GPL-2.0
#include "report/decode.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "perfdata/timing.h"
#include "report/event_parser.h"
#include "report/losses.h"
#include "report/names.h"
#include "report/perf_process.h"
#include "sideband/cache_choice.h"
#include "util/array.h"
#include "util/error.h"

#define EVENTS_PER_PROGRESS	65536
#define MAX_OBJECT_WARNINGS	5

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

static int check_times(const struct decoder *decoder)
{
	const struct perf_contents *contents = &decoder->contents;

	if (!contents->nr_pt_info)
		return fail(ENODATA, "%s was recorded without Intel PT; 'perf report' reads it",
			    contents->name);
	if (!(contents->pt_config & contents->pt_info[PT_INFO_TSC_BIT]))
		return fail(ENODATA, "the trace in %s has no times; record it without tsc=0",
			    contents->name);
	if (!origins_have_times(decoder->origins))
		return fail(ENODATA, "the records in %s have no times, so perf decodes its trace "
			    "without them; record it with 'perf record -T'", contents->name);
	return 0;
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

	if (err)
		return err;
	if (contents->mapping.from_pipe || !strcmp(path, "-"))
		return fail(ESPIPE, "perf must read the trace too, so it cannot come from a pipe; "
			    "save it to a file");
	open_cache(decoder);
	decoder->calls.functions.origins = decoder->origins = origins_read(contents, decoder->cache);
	err = check_times(decoder);
	if (err)
		return err;
	err = cuts_find(&decoder->cuts, contents);
	if (err)
		return err;
	decoder->schedule = schedule_read(contents, &decoder->cuts);
	decoder->resolution_ns = find_resolution(contents);
	return call_log_open(&decoder->calls);
}

struct run {
	struct decoder *decoder;
	struct time_span span;
	struct threads *threads;
	struct losses *losses;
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
				   run->threads, &decoder->calls, snapshot);
		thread_states_free(&states);
	}
}

static void tell_progress(const struct run *run)
{
	struct decoder *decoder = run->decoder;
	double start = MAX(run->span.start, decoder->cuts.extent.start);
	double end = MIN(run->span.end, decoder->cuts.extent.end);

	if (decoder->progress && start < end)
		decoder->progress(decoder, MIN(MAX((run->now - start) / (end - start), 0), 1));
}

static int read_events(struct run *run, int input)
{
	struct event_parser *parser = event_parser_new(input, &run->decoder->calls);
	struct event event;
	int result;

	for (uint64_t count = 1; (result = event_parser_next(parser, &event)) > 0; count++) {
		/*
		 * perf's --time filters only branches, so other events come
		 * from outside the span too.
		 */
		bool early = event.time < run->span.start;

		if (early && event.kind == EVENT_ERROR)
			losses_add_early_error(run->losses, &event);
		if (event.time > run->span.end ||
		    (early && (event.kind == EVENT_ERROR || event.kind == EVENT_OVERFLOW)))
			continue;
		pass_snapshots(run, event.time);
		if (event_is_branch(&event))
			run->now = MAX(run->now, event.time + run->decoder->resolution_ns);
		losses_add(run->losses, &event);
		if (count % EVENTS_PER_PROGRESS == 0)
			tell_progress(run);
	}
	pass_snapshots(run, UINT64_MAX);
	event_parser_free(parser);
	return result;
}

int decoder_run(struct decoder *decoder, struct time_span span)
{
	const struct scene scene = {
		.resolution_ns = decoder->resolution_ns, .since = span.start,
		.trace_start = decoder->cuts.extent.start, .schedule = decoder->schedule,
		.timed = decoder->timed, .credited = decoder->credited };
	struct run run = { .decoder = decoder, .span = span };
	struct perf_process perf;
	int err = perf_start(&perf, decoder->contents.name, decoder->cache_directory, span);

	if (err)
		return err;
	run.threads = threads_new(&decoder->calls, &scene);
	run.losses = losses_new(&decoder->contents, &decoder->cuts, &decoder->calls.functions,
				run.threads);
	err = perf_finish(&perf, read_events(&run, perf.output));
	losses_free(run.losses);
	threads_finish(run.threads, run.now);
	names_assign(&decoder->calls.functions);
	return err;
}

/* Warn of the gaps that no track can show, since their extent or their thread is not known. */
static void warn_of_unplaced_gaps(const struct perf_contents *contents)
{
	static const char *const effects[PTCAP_NR_GAP_CAUSES] = {
		[PTCAP_GAP_SIDEBAND_LOST] = "records of mappings or context switches were lost, so "
					    "calls may be missing or in the wrong thread",
		[PTCAP_GAP_DETACHED] = "the kernel stopped tracing a thread at an exec, so its later "
				       "calls are missing",
		[PTCAP_GAP_CPU_HOTPLUG] = "a CPU ran without being traced, so a thread that seems to "
					  "be off the CPU may have run there; after a suspend, times "
					  "and threads may be wrong",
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

static void warn_of_objects(const struct functions *functions)
{
	size_t count = 0;
	bool unsaved = false, saved = false;

	for (size_t i = 0; i < functions->nr_objects; i++) {
		const struct object *object = functions->objects[i];

		saved |= object->is_generated;
		unsaved |= object->state == OBJECT_ANONYMOUS && object->nr_errors;
		if (object->state == OBJECT_FOREIGN)
			warning("the kernel that was traced is not this machine's, so its code is a gap; "
				"record with 'perf record --kcore'");
		else if (object->state == OBJECT_MISSING && object->nr_errors &&
			 count++ < MAX_OBJECT_WARNINGS)
			warning("%s is missing or is another build, so its code is a gap. Run 'perf "
				"buildid-cache --add' on the build that was traced, or set "
				"PERF_BUILDID_DIR to the cache of the capture", object->path);
		else if (object->is_unproven && count++ < MAX_OBJECT_WARNINGS)
			warning("the recording has no build ID for %s, so its calls are doubtful: they are "
				"right only if that file has not changed", object->path);
	}
	if (count > MAX_OBJECT_WARNINGS)
		warning("%zu more binaries are missing or doubtful", count - MAX_OBJECT_WARNINGS);
	if (unsaved)
		warning("the trace enters generated code that was not saved, and that is a gap; "
			"capture with 'ptcap snapshot --jit', or use 'perf inject --jit' if the "
			"program writes a jitdump");
	if (saved)
		warning("generated code was saved after it ran, so its calls are doubtful if the "
			"program rewrites it");
}

void decoder_warn(const struct decoder *decoder)
{
	warn_of_objects(&decoder->calls.functions);
	warn_of_unplaced_gaps(&decoder->contents);
}

void decoder_close(struct decoder *decoder)
{
	thread_states_free(&decoder->states);
	call_log_free(&decoder->calls);
	schedule_free(decoder->schedule);
	cuts_free(&decoder->cuts);
	origins_free(decoder->origins);
	cache_free(decoder->cache);
	free(decoder->cache_directory);
	perf_contents_free(&decoder->contents);
}

// SPDX-License-Identifier: GPL-2.0
/* A timeline as Chrome's trace events. Their times are in microseconds, from the start. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/json.h"
#include "cli/timeline.h"
#include "util/array.h"

/* Fibers are shown as threads, with numbers above any that Linux gives. */
#define FIRST_FIBER_TID 10000000

struct writer {
	struct timeline *timeline;
	bool *named;	/* by track */
};

/* The result is a JSON string, with its quotes. */
static char *escape(const char *text)
{
	struct json_object *string = json_text(text);
	char *quoted = xstrdup(json_one_line(string));

	json_object_put(string);
	return quoted;
}

static int tid_of(const struct call_track *track)
{
	return track->fiber ? FIRST_FIBER_TID + (int)track->fiber : track->tid;
}

static void put_name(struct timeline *timeline, const char *kind, const struct call_track *track,
		     char *name)
{
	name = timeline_text(&chrome_form, name);
	gzprintf(timeline->out, ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,"
		 "\"args\":{\"name\":%s}}", kind, track->pid, tid_of(track), name);
	free(name);
}

/* printf() would take most of the time that writing does. */
static char *put_number(char *out, const char *key, uint64_t value, bool thousandths)
{
	char digits[24], *first = digits + sizeof(digits);

	for (int place = thousandths ? -3 : 0; value || place <= 0; place++, value /= 10) {
		if (thousandths && !place)
			*--first = '.';
		*--first = '0' + value % 10;
	}
	return mempcpy(stpcpy(out, key), first, digits + sizeof(digits) - first);
}

static const char *cut_of(const struct call *call)
{
	static const char *const ends[] = {
		[CALL_NO_START] = "\"cut\":\"start\",", [CALL_NO_END] = "\"cut\":\"end\",",
		[CALL_NO_START | CALL_NO_END] = "\"cut\":\"both\",", [0] = "",
	};

	if (call->flags & CALL_TWINS)
		return "\"cut\":\"both\",\"twins\":true,";
	return ends[call->flags & (CALL_NO_START | CALL_NO_END)];
}

/* Write the "args" and the end of an event. Its unwritten start is in @text, up to @out. */
static void put_arguments(struct timeline *timeline, const struct slice *slice, char *text, char *out)
{
	const struct function *function = slice->function;
	const char *source = function ? timeline_source(timeline, function) : NULL;
	char *start = out, *first;

	out = first = stpcpy(out, ",\"args\":{");
	out = stpcpy(out, cut_of(&slice->call));
	if (slice->merged)
		out = stpcpy(put_number(out, "\"merged\":", slice->merged, false), ",");
	if (function && function->inlined)
		out = stpcpy(out, "\"inlined\":true,");
	if (function && function->syscall)
		out += sprintf(out, "\"syscall\":\"%s\",", function->syscall);
	if (source) {
		gzwrite(timeline->out, text, stpcpy(out, "\"source\":") - text);
		gzputs(timeline->out, source);
		out = stpcpy(text, "}}");
	} else {
		out = out == first ? stpcpy(start, "}") : stpcpy(out - 1, "}}");
	}
	gzwrite(timeline->out, text, out - text);
}

/* A pair of flow events is an arrow in Perfetto, from the slice that woke a thread to its sleep. */
static void put_wake_up(struct timeline *timeline, const struct slice *slice)
{
	const struct call_log *calls = timeline->slicing.calls;
	const struct wait *wait = schedule_wait(timeline->view->decoder.schedule, slice->call.wait);
	const struct call_track *ends[] = { NULL, &calls->tracks[slice->call.track] };

	if (!wait || !wait->by_tid || (slice->call.flags & CALL_NO_END))
		return;
	for (size_t i = 0; !ends[0] && i < calls->nr_tracks; i++)
		if (calls->tracks[i].tid == wait->by_tid && !calls->tracks[i].fiber)
			ends[0] = &calls->tracks[i];
	for (size_t i = 0; ends[0] && i < ARRAY_SIZE(ends); i++)
		gzprintf(timeline->out, ",\n{\"ph\":%s,\"name\":\"wake-up\",\"cat\":\"wake-up\","
			 "\"id\":%" PRIu32 ",\"pid\":%d,\"tid\":%d,\"ts\":%.3f}",
			 i ? "\"f\",\"bp\":\"e\"" : "\"s\"", wait->id, ends[i]->pid, tid_of(ends[i]),
			 (slice->call.end - 2 + i - timeline->slicing.span.start) / 1e3);
}

static void put_slice(const struct slice *slice, void *context)
{
	struct writer *writer = context;
	struct timeline *timeline = writer->timeline;
	const struct call_track *track = &timeline->slicing.calls->tracks[slice->call.track];
	char text[384], *out = text;

	if (!writer->named[slice->call.track]) {
		put_name(timeline, "thread", track, view_track_name(timeline->view, slice->call.track));
		if (track->pid == track->tid && !track->fiber)
			put_name(timeline, "process", track, xstrdup(track->comm));
		writer->named[slice->call.track] = true;
	}
	gzputs(timeline->out, ",\n{\"ph\":\"X\",\"name\":");
	gzputs(timeline->out, slice->function ? timeline->names[slice->function->id] :
						"\"[short calls]\"");
	out = put_number(out, ",\"pid\":", (uint32_t)track->pid, false);
	out = put_number(out, ",\"tid\":", (uint32_t)tid_of(track), false);
	out = put_number(out, ",\"ts\":", slice->call.start - timeline->slicing.span.start, true);
	out = put_number(out, ",\"dur\":", call_duration(&slice->call), true);
	put_arguments(timeline, slice, text, out);
	if (slice->function && slice->function->role == ROLE_SLEEPING && !slice->merged &&
	    call_duration(&slice->call) > 2)
		put_wake_up(timeline, slice);
	timeline_advance(timeline);
}

static void put_trigger(struct timeline *timeline, const struct trace_snapshot *snapshot)
{
	const struct ptcap_note_snapshot *note = &snapshot->note;
	char *name = escape(snapshot->strings);

	gzprintf(timeline->out, ",\n{\"ph\":\"i\",\"s\":\"%c\",\"cat\":\"trigger\",\"name\":%s,"
		 "\"pid\":%d,\"tid\":%d,\"ts\":%.3f}", snapshot_has_thread(note) ? 't' : 'g', name,
		 note->pid, note->tid,
		 (timeline_trigger_time(timeline, snapshot) - timeline->slicing.span.start) / 1e3);
	free(name);
}

static int write_events(struct timeline *timeline)
{
	const struct perf_contents *contents = &timeline->view->decoder.contents;
	struct writer writer = { timeline, xcalloc(timeline->slicing.calls->nr_tracks, sizeof(bool)) };
	char *title = timeline_text(&chrome_form, view_title(timeline->view));
	int err;

	/* The first event has no comma before it, and viewers pass over one that they do not know. */
	gzprintf(timeline->out, "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"ptcap\",\"pid\":0,"
		 "\"tid\":0,\"args\":{\"title\":%s}}", title);
	err = slices_walk(&timeline->slicing, put_slice, &writer);
	for (size_t i = 0; i < contents->nr_snapshots; i++)
		if (timeline_trigger_time(timeline, &contents->snapshots[i]))
			put_trigger(timeline, &contents->snapshots[i]);
	gzprintf(timeline->out, "\n],\n\"displayTimeUnit\":\"ns\",\"otherData\":{\"start\":%" PRIu64
		 ",\"min_duration_ns\":%" PRIu64 ",\"merged_calls\":%" PRIu64 "}}\n",
		 timeline->slicing.span.start, timeline->slicing.min_ns, timeline->slicing.nr_hidden);
	free(writer.named);
	free(title);
	return err;
}

const struct timeline_form chrome_form = {
	.suffix = ".json", .escape = escape, .budget = 100000000, .slice_cost = 76,
	.write = write_events, .advice = "open it at https://ui.perfetto.dev",
};

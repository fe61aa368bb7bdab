// SPDX-License-Identifier: GPL-2.0
/*
 * usage: truth-compare LOG CLOCKS START TOLERANCE [whole] <SHOWN
 *
 * Checks what ptcap shows against a workload's own log. SHOWN is a timeline in JSON that begins at
 * perf's time START, and lines "edge CALLER CALLEE" from reports. CLOCKS has two pairs of perf's
 * time and the log's. With "whole", no call may be missing. Prints why it fails, or what it saw.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"

#define NR_STEPS	8
#define MAX_DEPTH	4096
/* These stand for a caller that is no step. */
#define NOBODY		(-1)
#define UNKNOWN		(-2)

struct call {
	int caller, callee;
	int64_t before, entered, left, after;
};

struct logged {
	struct call call;
	int64_t tid;		/* 0 for a goroutine */
};

struct shown {
	int tid, step, caller;
	int64_t start, end;
	bool has_start, has_end, twins;
	bool unknown;		/* it is no step, and hides the steps that called it */
};

struct track {
	int tid;
	struct shown frames[MAX_DEPTH];
	size_t depth;
};

static struct logged *calls;
static struct track *tracks;
static size_t nr_calls, nr_tracks;
static bool edges[NR_STEPS][NR_STEPS];
static int64_t start, tolerance;
static bool has_twins;

static void die(const char *why, const char *line)
{
	printf("%s: %s", why, line);
	exit(1);
}

/* Steps of the C workload are static, and those of Go's are in its package. */
static int step_of(const char *name)
{
	name += strncmp(name, "main.", strlen("main.")) ? 0 : strlen("main.");
	return strncmp(name, "step_", strlen("step_")) ? NOBODY : name[strlen("step_")] - '0';
}

static void read_log(const char *path, const char *clocks_path)
{
	FILE *log = fopen(path, "r"), *clocks = fopen(clocks_path, "r");
	int64_t head[2], pairs[4];
	char text[128] = "", *at = text;

	if (!log || !clocks || !fread(text, 1, sizeof(text) - 1, clocks))
		die("cannot read", path);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = strtoll(at, &at, 10);
	while (fread(head, sizeof(head), 1, log)) {
		for (struct call call; head[1]-- && fread(&call, sizeof(call), 1, log);) {
			int64_t *times[] = { &call.before, &call.entered, &call.left, &call.after };

			for (size_t i = 0; i < ARRAY_SIZE(times); i++)
				*times[i] = pairs[0] + (__int128)(*times[i] - pairs[1]) *
						       (pairs[2] - pairs[0]) / (pairs[3] - pairs[1]);
			*ARRAY_APPEND(calls, nr_calls) = (struct logged){ call, head[0] };
			if (call.caller != NOBODY)
				edges[call.caller][call.callee] = true;
		}
	}
	fclose(log);
	fclose(clocks);
}

/* A call that is cut lies within the true one. */
static bool fits(const struct shown *shown, const struct logged *logged)
{
	const struct call *call = &logged->call;

	return call->callee == shown->step && (!logged->tid || logged->tid == shown->tid) &&
	       shown->start >= call->before - tolerance && shown->end <= call->after + tolerance &&
	       (!shown->has_start || shown->start <= call->entered + tolerance) &&
	       (!shown->has_end || shown->end >= call->left - tolerance);
}

static void check_call(const struct shown *shown, bool callers_are_twins, const char *line)
{
	bool in_time = false;

	if (shown->caller >= 0 && !edges[shown->caller][shown->step])
		die("no such call was made", line);
	if (shown->twins)
		return;
	for (size_t i = 0; i < nr_calls; i++) {
		if (!fits(shown, &calls[i]))
			continue;
		if (shown->caller == UNKNOWN || callers_are_twins || shown->caller == calls[i].call.caller)
			return;
		in_time = true;
	}
	die(in_time ? "its caller was another" : "no call had those times", line);
}

static struct track *track_of(int tid)
{
	for (size_t i = 0; i < nr_tracks; i++)
		if (tracks[i].tid == tid)
			return &tracks[i];
	ARRAY_APPEND(tracks, nr_tracks)->tid = tid;
	return &tracks[nr_tracks - 1];
}

static double number_after(const char *line, const char *key)
{
	const char *at = strstr(line, key);

	if (!at)
		die("a key is missing", line);
	return strtod(at + strlen(key), NULL);
}

/* A timeline has callers before their callees, and later calls first. Returns whether it is a step. */
static bool add_event(const char *name, const char *line, size_t *nr_exact)
{
	bool cut = strstr(line, "\"cut\":\"both\""), twins = false;
	struct shown shown = {
		.tid = number_after(line, "\"tid\":"), .step = step_of(name), .caller = UNKNOWN,
		.start = start + (int64_t)(number_after(line, "\"ts\":") * 1000 + 0.5),
		.has_start = !cut && !strstr(line, "\"cut\":\"start\""),
		.has_end = !cut && !strstr(line, "\"cut\":\"end\""), .twins = strstr(line, "\"twins\""),
		.unknown = name[0] == '[' };
	struct track *track = track_of(shown.tid);

	shown.end = shown.start + (int64_t)(number_after(line, "\"dur\":") * 1000 + 0.5);
	while (track->depth && track->frames[track->depth - 1].start >= shown.end)
		track->depth--;
	if (track->depth == MAX_DEPTH)
		die("it is too deep", line);
	for (size_t i = track->depth; shown.caller == UNKNOWN && i--;) {
		if (track->frames[i].unknown)
			break;
		twins |= track->frames[i].twins;
		if (track->frames[i].step >= 0)
			shown.caller = track->frames[i].step;
	}
	track->frames[track->depth++] = shown;
	if (shown.step < 0)
		return false;
	has_twins |= shown.twins;
	check_call(&shown, twins, line);
	*nr_exact += shown.has_start && shown.has_end;
	return true;
}

int main(int argc, char **argv)
{
	static const char event[] = "{\"ph\":\"X\",\"name\":\"";
	size_t size = 0, nr_shown = 0, nr_exact = 0, nr_edges = 0;
	char *line = NULL;

	if (argc < 5)
		return 2;
	read_log(argv[1], argv[2]);
	start = strtoll(argv[3], NULL, 10);
	tolerance = strtoll(argv[4], NULL, 10);
	while (getline(&line, &size, stdin) > 0) {
		if (!strncmp(line, event, strlen(event))) {
			nr_shown += add_event(line + strlen(event), line, &nr_exact);
		} else if (!strncmp(line, "edge ", strlen("edge "))) {
			int caller = step_of(line + strlen("edge "));
			int callee = step_of(strrchr(line, ' ') + 1);

			if (caller >= 0 && callee >= 0 && !edges[caller][callee])
				die("the report has a call that was never made", line);
			nr_edges++;
		}
	}
	free(line);
	/* A twin's call is cut where it waits, and so is shown in several parts. */
	if (!nr_calls || (argc > 5 && (has_twins ? nr_shown < nr_calls : nr_shown != nr_calls))) {
		printf("%zu of %zu calls are shown\n", nr_shown, nr_calls);
		return 1;
	}
	printf("%zu calls, %zu shown, %zu whole; %zu edges\n", nr_calls, nr_shown, nr_exact, nr_edges);
	return 0;
}

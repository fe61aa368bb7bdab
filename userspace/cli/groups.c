// SPDX-License-Identifier: GPL-2.0
#include "cli/groups.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cli/print.h"
#include "cli/print_details.h"
#include "cli/survey.h"
#include "util/array.h"
#include "util/numbers.h"

/* These keep the text to one screen. */
#define GROUP_ROWS	6
#define VALUE_ROWS	2
#define STRING_WIDTH	100
#define INDENT		"        "
/* The lengths of "2027-01-31T" and "03:04:05" */
#define DATE_LENGTH	11
#define TIME_LENGTH	8

/* The snapshots with one cause. They are a range of the survey's array, the slowest first. */
struct group {
	const struct surveyed *snapshots;
	size_t count, nr_timed;
};

struct groups {
	struct group *all;
	size_t count;
	/* Every snapshot that has a cause, in no useful order */
	struct group whole;
};

static int compare_snapshots(const void *left, const void *right)
{
	const struct surveyed *a = left, *b = right;
	int order = a->cause && b->cause ? strcmp(a->cause, b->cause) : ORDER(!a->cause, !b->cause);

	if (!order)
		order = ORDER(b->is_timed, a->is_timed);
	if (!order)
		order = ORDER(b->duration_ns, a->duration_ns);
	return order ? order : ORDER(b->details.wall_ns, a->details.wall_ns);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = ORDER(b->count, a->count);

	if (!order)
		order = ORDER(b->snapshots->duration_ns, a->snapshots->duration_ns);
	return order ? order : ORDER(a->snapshots, b->snapshots);
}

static struct groups gather(struct survey *survey)
{
	struct groups groups = { .whole.snapshots = survey->snapshots };
	struct group *group = NULL;

	qsort(survey->snapshots, survey->count, sizeof(*survey->snapshots), compare_snapshots);
	for (size_t i = 0; i < survey->count && survey->snapshots[i].cause; i++) {
		const struct surveyed *snapshot = &survey->snapshots[i];

		if (!group || strcmp(group->snapshots->cause, snapshot->cause) != 0) {
			group = ARRAY_APPEND(groups.all, groups.count);
			group->snapshots = snapshot;
		}
		group->count++;
		group->nr_timed += snapshot->is_timed;
		groups.whole.count++;
	}
	if (groups.count)
		qsort(groups.all, groups.count, sizeof(*groups.all), compare_groups);
	return groups;
}

static uint64_t median_ns(const struct group *group)
{
	return group->snapshots[group->nr_timed / 2].duration_ns / 2 +
	       (group->snapshots[(group->nr_timed - 1) / 2].duration_ns + 1) / 2;
}

static struct json_object *snapshot_json(const struct surveyed *snapshot)
{
	struct json_object *object = json_object_new_object();

	json_add_text(object, "file", snapshot->file);
	json_add_uint(object, "snapshot", snapshot->number);
	if (snapshot->is_timed)
		json_add_uint(object, "duration_ns", snapshot->duration_ns);
	details_add_json(object, &snapshot->details);
	return object;
}

/* One value at a time, since json-c needs a kilobyte for each that it holds. */
static void print_value(const char *before, struct json_object *value)
{
	printf("%s%s", before, json_one_line(value));
	json_object_put(value);
}

static void print_json(const struct groups *groups, const struct survey *survey)
{
	fputs("{\n  \"groups\": [", stdout);
	for (const struct group *group = groups->all; group < groups->all + groups->count; group++) {
		print_value(group == groups->all ? "\n    { \"cause\": " : ",\n    { \"cause\": ",
			    json_text(group->snapshots->cause));
		print_value(", \"count\": ", json_object_new_uint64(group->count));
		print_value(", \"median_ns\": ", group->nr_timed ? json_object_new_uint64(median_ns(group)) : NULL);
		print_value(", \"max_ns\": ",
			    group->nr_timed ? json_object_new_uint64(group->snapshots->duration_ns) : NULL);
		fputs(", \"snapshots\": [", stdout);
		for (size_t i = 0; i < group->count; i++)
			print_value(i ? ",\n      " : "\n      ", snapshot_json(&group->snapshots[i]));
		fputs(" ] }", stdout);
	}
	fputs("\n  ],\n  \"skipped\": [", stdout);
	for (size_t i = 0; i < survey->nr_skipped; i++)
		print_value(i ? ", " : "", json_text(survey->skipped[i]));
	puts("]\n}");
}

/* Prints the date too, unless it is that of @known, which may be NULL. */
static void print_moment(const char *before, const struct snapshot_details *moment,
			 const struct snapshot_details *known)
{
	struct wall_text wall = format_wall_time(moment->wall_ns, moment->utc_offset);

	fputs(before, stdout);
	if (!known || strncmp(wall.text, WALL_TEXT(known), DATE_LENGTH) != 0)
		printf("%.*s ", DATE_LENGTH - 1, wall.text);
	printf("%.*s", TIME_LENGTH, wall.text + DATE_LENGTH);
}

/*
 * Prints when the snapshots of @group were taken. Returns the earliest, or NULL if the files are
 * from before ptcap kept the time of day.
 */
static const struct snapshot_details *print_period(const char *before, const struct group *group,
						   const struct snapshot_details *known)
{
	const struct snapshot_details *first = NULL, *last = NULL;

	for (size_t i = 0; i < group->count; i++) {
		const struct snapshot_details *details = &group->snapshots[i].details;

		if (details->wall_ns && (!first || details->wall_ns < first->wall_ns))
			first = details;
		if (details->wall_ns && (!last || details->wall_ns > last->wall_ns))
			last = details;
	}
	if (!first)
		return NULL;
	fputs(before, stdout);
	print_moment(first == last ? "at " : "from ", first, known);
	if (first != last)
		print_moment(" to ", last, first);
	return first;
}

static void print_command(const struct surveyed *snapshot)
{
	fputs("ptcap report ", stdout);
	if (!snapshot->is_alone)
		printf("--snapshot %zu ", snapshot->number);
	fputs(snapshot->file[0] == '-' ? "-- " : "", stdout);
	put_quoted(stdout, snapshot->file);
	putchar('\n');
}

static void print_snapshot(const struct surveyed *snapshot, const struct snapshot_details *known, bool full)
{
	char *values = details_values_text(&snapshot->details, full ? SIZE_MAX : STRING_WIDTH);

	fputs(INDENT, stdout);
	if (snapshot->is_timed)
		printf("%s  ", DURATION_TEXT(snapshot->duration_ns));
	if (snapshot->details.wall_ns)
		print_moment("", &snapshot->details, known);
	printf("%s%s%s", *values ? "  " : "", values, full ? "  " : "\n");
	if (full)
		print_command(snapshot);
	free(values);
}

static void print_group(const struct group *group, const struct snapshot_details *known, bool full)
{
	char *cause = printable(group->snapshots->cause);

	printf("\n%6zu  %s", group->count, cause);
	free(cause);
	if (group->nr_timed)
		printf("\n" INDENT "median %s, worst %s", DURATION_TEXT(median_ns(group)),
		       DURATION_TEXT(group->snapshots->duration_ns));
	print_period(group->nr_timed ? ", " : "\n" INDENT, group, known);
	putchar('\n');
	for (size_t i = 0; i < group->count; i++)
		if (full || (i < VALUE_ROWS && group->snapshots[i].details.nr_values))
			print_snapshot(&group->snapshots[i], known, full);
	if (!full) {
		fputs(INDENT, stdout);
		print_command(group->snapshots);
	}
}

static void print_text(const struct groups *groups, const struct survey *survey, bool full)
{
	size_t shown = full ? groups->count : MIN(groups->count, GROUP_ROWS), rest = groups->whole.count;
	const struct snapshot_details *first;

	printf("%zu snapshot%s with %zu cause%s", rest, rest == 1 ? "" : "s", groups->count,
	       groups->count == 1 ? "" : "s");
	first = print_period(", ", &groups->whole, NULL);
	if (first)
		printf(" (UTC%s)", strchr(WALL_TEXT(first), '\0') - strlen("+00:00"));
	if (survey->nr_skipped)
		printf("; %zu file%s could not be read in full", survey->nr_skipped,
		       survey->nr_skipped == 1 ? "" : "s");
	putchar('\n');
	for (size_t i = 0; i < shown; i++) {
		print_group(&groups->all[i], first, full);
		rest -= groups->all[i].count;
	}
	if (rest)
		printf("\n%6zu  with %zu other cause%s, which --full shows\n", rest, groups->count - shown,
		       groups->count - shown == 1 ? "" : "s");
}

int groups_report(char *const *paths, size_t nr_paths, bool json, bool full)
{
	struct survey survey;
	struct groups groups = { 0 };
	int err = survey_run(&survey, paths, nr_paths);

	if (!err) {
		groups = gather(&survey);
		if (json)
			print_json(&groups, &survey);
		else
			print_text(&groups, &survey, full);
		err = flush_result();
	}
	free(groups.all);
	survey_free(&survey);
	return err;
}

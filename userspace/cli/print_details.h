/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prints a snapshot's time of day, saved values and rank among the timed calls, as the journal,
 * info and report show them.
 */
#ifndef PTCAP_CLI_PRINT_DETAILS_H
#define PTCAP_CLI_PRINT_DETAILS_H

#include <stdio.h>

#include "cli/json.h"
#include "perfdata/details.h"

struct wall_text {
	char text[48];
};

/* RFC 3339, in the time zone of the capture: "2027-01-31T03:04:05.678901+01:00" */
struct wall_text format_wall_time(int64_t wall_ns, int32_t utc_offset);
#define WALL_TEXT(details) (format_wall_time((details)->wall_ns, (details)->utc_offset).text)

/* arg1="/index.html", ret=-1. It is printable, and to be freed. A string gets up to @width bytes. */
char *details_values_text(const struct snapshot_details *details, size_t width);

/* Print a line for the time and the rank, and one for any values, with @before and @after round each. */
void details_print(const struct snapshot_details *details, const char *before, const char *after);

/* Add "wall_time" and "values", and where they apply "value_remarks" and "timed". */
void details_add_json(struct json_object *object, const struct snapshot_details *details);

#endif

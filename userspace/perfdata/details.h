/* SPDX-License-Identifier: GPL-2.0 */
/* What ties a snapshot to a request: when it was, what the call was given, and how others fared. */
#ifndef PTCAP_PERFDATA_DETAILS_H
#define PTCAP_PERFDATA_DETAILS_H

#include "perfdata/reader.h"
#include "perfdata/records.h"

/* There are six arguments and a result. */
#define MAX_SAVED_VALUES 7

struct saved_value {
	const char *name;
	const char *text;	/* NULL if the value could not be had */
	const char *remark;	/* why not, or that it is cut; NULL if all is well */
	bool is_number;		/* @text is decimal */
};

/* Its strings are borrowed. */
struct snapshot_details {
	int64_t wall_ns;	/* since 1970; 0 if it is not known */
	int32_t utc_offset;	/* of the capture's time zone, in seconds */
	struct call_timing timed;
	struct saved_value values[MAX_SAVED_VALUES];
	size_t nr_values;
};

/* The snapshot was @age_ns ago. Ask the clock for each snapshot, as it may have been set since the last. */
void details_set_wall_time(struct snapshot_details *details, uint64_t age_ns);

void details_add_note(struct records *records, const struct snapshot_details *details);

/* @strings are the note's, which have been checked. Returns false if the note is too short. */
bool details_read_note(struct snapshot_details *details, struct span span, const char *strings);

#endif

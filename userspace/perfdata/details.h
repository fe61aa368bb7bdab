/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The details that tie a snapshot to a request: its time of day, the values of --save, and how
 * long the other calls took.
 */
#ifndef PTCAP_PERFDATA_DETAILS_H
#define PTCAP_PERFDATA_DETAILS_H

#include "perfdata/reader.h"
#include "perfdata/records.h"

/* There are six arguments and a result. */
#define MAX_SAVED_VALUES 7

struct saved_value {
	const char *name;
	const char *text;	/* NULL if the value could not be had */
	const char *remark;	/* why @text is missing, or that it is cut; or NULL */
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

/*
 * Set the time of day of a snapshot that was taken @age_ns ago. The clock is read anew for each
 * snapshot, since it may have been set in between.
 */
void details_set_wall_time(struct snapshot_details *details, uint64_t age_ns);

void details_add_note(struct records *records, const struct snapshot_details *details);

/* @strings are the note's, which have been checked. Returns false if the note is too short. */
bool details_read_note(struct snapshot_details *details, struct span span, const char *strings);

#endif

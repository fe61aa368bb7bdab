/* SPDX-License-Identifier: GPL-2.0 */
/* The files that --switch-output has written, and the removal of those that are too many. */
#ifndef PTCAP_RECORD_ROTATION_H
#define PTCAP_RECORD_ROTATION_H

#include <stdint.h>

#include "record/on_snapshot.h"

/* Starts zeroed, but for the first two, where 0 is no limit. */
struct rotation {
	uint64_t max_files, max_size;

	/* private */
	struct kept_file *files;	/* oldest first */
	size_t count;
};

/* @number is the snapshot's. */
void rotation_add(struct rotation *rotation, const char *path, uint64_t number);

/* Remove the oldest files that are past the limits, but never the newest, or one that @hook needs. */
void rotation_trim(struct rotation *rotation, const struct on_snapshot *hook);

/* No snapshot with a lower number is left. */
uint64_t rotation_oldest(const struct rotation *rotation);

void rotation_free(struct rotation *rotation);

#endif

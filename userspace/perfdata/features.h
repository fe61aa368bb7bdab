/* SPDX-License-Identifier: GPL-2.0 */
/* Writes perf.data's feature sections, which describe the events and the machine. */
#ifndef PTCAP_PERFDATA_FEATURES_H
#define PTCAP_PERFDATA_FEATURES_H

#include "perfdata/records.h"

/* Old perf refuses an attr that is larger than its own. This size holds all that ptcap sets. */
#define FILE_ATTR_SIZE PERF_ATTR_SIZE_VER5

struct file_event {
	struct perf_event_attr attr;
	char *name;
};

struct file_description {
	/* Their IDs count from ID_TRACE. */
	const struct file_event *events;
	size_t nr_events;
	const char *pmu;
	char *const *argv;
	/* What perf's clock reads now, or 0 if that is not known */
	uint64_t now;
	/* Unless the output is seekable, it gets perf's pipe form. */
	bool seekable;
};

/* Append the contents of @feature. Returns false if ptcap has nothing to write for it. */
bool feature_add(struct records *out, enum perf_feature feature,
		 const struct file_description *description);

void feature_add_attr(struct records *out, const struct perf_event_attr *attr);

#endif

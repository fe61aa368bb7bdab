/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cause of every snapshot in several files, on all CPUs. */
#ifndef PTCAP_CLI_SURVEY_H
#define PTCAP_CLI_SURVEY_H

#include "perfdata/details.h"

struct surveyed {
	const char *file;
	size_t number;		/* from 1, as for --snapshot */
	bool is_alone;		/* its file has no other snapshot */
	bool is_timed;
	uint64_t duration_ns;
	struct snapshot_details details;
	char *cause;		/* NULL if it could not be found */
};

struct survey {
	struct surveyed *snapshots;
	size_t count;
	char **files;
	size_t nr_files;
	/* These files, or some of their snapshots, are left out. Each has had a message. */
	const char **skipped;
	size_t nr_skipped;
};

/* Whether @path is a directory of traces, and not one trace in perf's directory form. */
bool survey_is_directory(const char *path);

/* @paths are files and directories. It fails only if no snapshot has a cause. Free it in any case. */
int survey_run(struct survey *survey, char *const *paths, size_t nr_paths);
void survey_free(struct survey *survey);

#endif

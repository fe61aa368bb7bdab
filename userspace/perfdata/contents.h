/* SPDX-License-Identifier: GPL-2.0 */
/* What a perf.data file holds that concerns its trace, whether ptcap or perf wrote it. */
#ifndef PTCAP_PERFDATA_CONTENTS_H
#define PTCAP_PERFDATA_CONTENTS_H

#include "perfdata/details.h"
#include "perfdata/gap.h"
#include "perfdata/reader.h"
#include "util/mapping.h"

#define MAX_STREAMS 65536

/* A key that sorts streams by CPU number, and puts per-thread streams after them, by TID. */
static inline int64_t trace_owner_key(struct trace_owner owner)
{
	return owner.cpu >= 0 ? owner.cpu : (1LL << 32) + (uint32_t)owner.tid;
}

/* A piece is the payload of one PERF_RECORD_AUXTRACE. */
struct trace_piece {
	struct span data;	/* without padding, where that is known */
	uint64_t offset, reference;
	struct trace_owner owner;
	uint32_t idx;
	bool after_gap;
};

struct trace_stream {
	struct trace_owner owner;
	uint32_t idx;
	struct trace_piece *pieces;
	size_t nr_pieces;
	uint64_t bytes;
};

struct thread_stack {
	int32_t pid, tid;
	/*
	 * Strings that follow one another: the thread's name, then its
	 * frames' names, innermost first.
	 */
	const char *strings;
	size_t nr_frames;
};

struct trace_snapshot {
	struct ptcap_note_snapshot note;
	/*
	 * Strings that follow one another: the trigger, then the call stack. There are
	 * note.note.nr_strings, and at least one.
	 */
	const char *strings;
	/*
	 * With --call-stack, these are the stacks of all threads, if no single
	 * thread caused the snapshot.
	 */
	struct thread_stack *threads;
	size_t nr_threads;
	struct snapshot_details details;
};

/* Tells whether the note's thread caused the snapshot, and is not just the first target. */
static inline bool snapshot_has_thread(const struct ptcap_note_snapshot *note)
{
	return note->cpu >= 0 || (note->flags & PTCAP_SNAPSHOT_RUNNING);
}

struct traced_cpu {
	bool known;
	unsigned int family, model, stepping;
};

/* Pointers lead into the file's bytes. */
struct perf_contents {
	const char *name;
	const char *writer_version, *event;	/* NULL unless ptcap wrote it */
	bool finished;				/* its writer closed it */
	uint64_t held_ns;

	/* pt_info[] has this many entries of enum pt_info, and none if the file is not of PT. */
	size_t nr_pt_info;
	uint64_t pt_info[PT_INFO_FIXED_COUNT];
	uint64_t pt_config;
	struct traced_cpu cpu;

	struct trace_stream *streams;		/* by CPU, or by thread */
	size_t nr_streams;
	struct trace_gap *gaps;			/* those that records tell of; see gaps.h */
	size_t nr_gaps;
	struct trace_snapshot *snapshots;
	size_t nr_snapshots;

	/* private */
	struct mapping mapping;
};

/*
 * Read a file, a pipe ("-" is stdin) or a directory. After an error, @contents has
 * what came before the damage. Free it in either case.
 */
int perf_contents_open(struct perf_contents *contents, const char *path);
int perf_contents_parse(struct perf_contents *contents, const char *name, struct span file);
void perf_contents_free(struct perf_contents *contents);

/* Begin another pass over the records of a file that perf_contents_open() has read. */
static inline int perf_contents_reread(const struct perf_contents *contents,
				       struct perf_reader *reader)
{
	return perf_reader_open(reader, contents->name,
				(struct span){ contents->mapping.buf, contents->mapping.len });
}

#endif

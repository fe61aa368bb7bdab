/* SPDX-License-Identifier: GPL-2.0 */
/* Walking the structure of a perf.data file that is in memory, and trusting none of it. */
#ifndef PTCAP_PERFDATA_READER_H
#define PTCAP_PERFDATA_READER_H

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/format.h"

/* Bytes of the file. They need not be aligned, so structures are copied out of them. */
struct span {
	const unsigned char *buf;
	size_t len;
};

struct perf_reader {
	const char *name;
	struct span file;
	size_t next;		/* the offset of the next record */
	bool unfinished;	/* the header does not say where the data ends */

	/* private */
	bool is_pipe;
	struct perf_file_header header;
	size_t end;
};

struct perf_record {
	uint32_t type;
	struct span span;	/* as long as its header says */
	struct span payload;	/* what follows a PERF_RECORD_AUXTRACE */
};

int perf_reader_open(struct perf_reader *reader, const char *name, struct span file);

/* Returns 1, 0 after the last record, or an error. */
int perf_reader_next(struct perf_reader *reader, struct perf_record *record);

/*
 * The attribute or feature with that number; empty if there is none. The pipe form
 * has none, and carries them as records. A feature can lie outside the file.
 */
struct span perf_reader_attr(const struct perf_reader *reader, size_t index);
int perf_reader_feature(const struct perf_reader *reader, unsigned int feature, struct span *span);

/* fail() with the file's name and the offset of @at. */
int perf_reader_damage(const struct perf_reader *reader, const unsigned char *at, const char *what);

/*
 * Fill @to from the start of @span, and with zeros past its end. Returns false if
 * @span is shorter than @size.
 */
bool span_read(struct span span, void *to, size_t size);

/* @span less its first @count bytes; empty if it has no more. */
struct span span_from(struct span span, size_t count);

#endif

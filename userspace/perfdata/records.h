/* SPDX-License-Identifier: GPL-2.0 */
/* Records in memory, one after the other as they go into a file. */
#ifndef PTCAP_PERFDATA_RECORDS_H
#define PTCAP_PERFDATA_RECORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/gap.h"

/* The file has one ID for each kind of event, however many the kernel had. */
enum event_id { ID_TRACE = 1, ID_TRACKING, ID_FIRST_TRIGGER };

/* Starts zeroed. Adding to it moves what it holds. */
struct records {
	unsigned char *buf;
	size_t len, capacity;
};

#define for_each_record(record, records)                                                   \
	for (struct perf_event_header *record = records_at(records, 0); record;            \
	     record = records_at(records, records_offset(records, record) + (record)->size))

static inline struct perf_event_header *records_at(const struct records *records, size_t offset)
{
	return offset < records->len ? (void *)(records->buf + offset) : NULL;
}

static inline size_t records_offset(const struct records *records, const void *record)
{
	return (const unsigned char *)record - records->buf;
}

/* The sample_id that ends @record, which may be any record of the kernel's but a sample. */
static inline struct perf_sample_id *record_id(const struct perf_event_header *record)
{
	return (struct perf_sample_id *)((char *)record + record->size) - 1;
}

/*
 * Append @len bytes, which are zeros if @bytes is NULL. Returns their
 * address, or NULL if @len is 0.
 */
void *records_put(struct records *records, const void *bytes, size_t len);

static inline void records_copy(struct records *records, const struct perf_event_header *record)
{
	records_put(records, record, record->size);
}

/* Append @fixed, which begins with a header that lacks its size, then @name and @id if any. */
void *records_add(struct records *records, const void *fixed, size_t size, const char *name,
		  const struct perf_sample_id *id);

/* @note heads a structure of @size bytes, and has its kind. Very long strings are cut. */
void records_add_note(struct records *records, const struct ptcap_note *note, size_t size,
		      const char *const *strings, size_t nr_strings);

void records_add_gap(struct records *records, const struct trace_gap *gap);

/* Kernel records, by time; those of equal time stay in their order. */
void records_sort(struct records *records);

/* Remove the records for which @unwanted returns true. It is called for each in turn. */
void records_remove(struct records *records,
		    bool (*unwanted)(const struct perf_event_header *record, void *context),
		    void *context);

/* Remove the first @len bytes. */
void records_drop(struct records *records, size_t len);

void records_free(struct records *records);

#endif

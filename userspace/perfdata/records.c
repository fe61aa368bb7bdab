// SPDX-License-Identifier: GPL-2.0
#include "perfdata/records.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/*
 * Strings are cut to this length, so that a trigger and a whole call stack
 * fit in a record's 64 KiB.
 */
#define MAX_NOTE_STRING 1800

void *records_put(struct records *records, const void *bytes, size_t len)
{
	size_t at = records->len;

	if (!len)
		return NULL;
	if (len > records->capacity - at) {
		records->capacity = MAX(2 * records->capacity, at + len);
		records->buf = xrealloc(records->buf, records->capacity);
	}
	records->len += len;
	return bytes ? memcpy(records->buf + at, bytes, len) : memset(records->buf + at, 0, len);
}

static void *close_record(struct records *records, size_t start, const struct perf_sample_id *id)
{
	struct perf_event_header *header;

	records_put(records, NULL, (start - records->len) % sizeof(uint64_t));
	if (id)
		records_put(records, id, sizeof(*id));
	header = (void *)(records->buf + start);
	header->size = records->len - start;
	return header;
}

void *records_add(struct records *records, const void *fixed, size_t size, const char *name,
		  const struct perf_sample_id *id)
{
	size_t start = records->len;

	records_put(records, fixed, size);
	if (name)
		records_put(records, name, strlen(name) + 1);
	return close_record(records, start, id);
}

void records_add_note(struct records *records, const struct ptcap_note *note, size_t size,
		      const char *const *strings, size_t nr_strings)
{
	size_t start = records->len;
	struct ptcap_note *copy = records_put(records, note, size);

	copy->header.type = PTCAP_NOTE_TYPE;
	copy->magic = PTCAP_NOTE_MAGIC;
	copy->version = PTCAP_FORMAT_VERSION;
	copy->text_offset = size;
	copy->nr_strings = nr_strings;
	for (size_t i = 0; i < nr_strings; i++) {
		records_put(records, strings[i], strnlen(strings[i], MAX_NOTE_STRING));
		records_put(records, NULL, 1);
	}
	records_put(records, NULL, MAX(records->len, start + PTCAP_MIN_NOTE_SIZE) - records->len);
	close_record(records, start, NULL);
}

void records_add_gap(struct records *records, const struct trace_gap *gap)
{
	const struct ptcap_note_gap note = {
		.note.kind = PTCAP_NOTE_GAP, .time = gap->time, .duration_ns = gap->duration_ns,
		.cpu = gap->owner.cpu, .tid = MAX(gap->owner.tid, 0), .cause = gap->cause,
	};
	const char *program = gap->program;

	records_add_note(records, &note.note, sizeof(note), &program, *program ? 1 : 0);
}

struct place {
	uint64_t time;
	size_t offset;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return ORDER(a->time, b->time) ?: ORDER(a->offset, b->offset);
}

void records_sort(struct records *records)
{
	struct records sorted = { 0 };
	struct place *places = NULL;
	size_t count = 0;

	for_each_record(record, records)
		*ARRAY_APPEND(places, count) =
			(struct place){ record_id(record)->time, records_offset(records, record) };
	if (count)
		qsort(places, count, sizeof(*places), compare_places);
	for (size_t i = 0; i < count; i++)
		records_copy(&sorted, (void *)(records->buf + places[i].offset));
	free(places);
	records_free(records);
	*records = sorted;
}

void records_remove(struct records *records,
		    bool (*unwanted)(const struct perf_event_header *record, void *context),
		    void *context)
{
	size_t kept = 0;

	for (size_t at = 0, size; at < records->len; at += size) {
		const struct perf_event_header *record = records_at(records, at);

		size = record->size;
		if (unwanted(record, context))
			continue;
		if (kept != at)
			memmove(records->buf + kept, record, size);
		kept += size;
	}
	records->len = kept;
}

void records_drop(struct records *records, size_t len)
{
	records->len -= len;
	if (len)
		memmove(records->buf, records->buf + len, records->len);
}

void records_free(struct records *records)
{
	free(records->buf);
	*records = (struct records){ 0 };
}

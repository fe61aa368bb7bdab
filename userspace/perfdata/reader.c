// SPDX-License-Identifier: GPL-2.0
/* The frame of perf.data, in its file and pipe forms. Every span that leaves here is in bounds. */
#include "perfdata/reader.h"

#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/error.h"

bool span_read(struct span span, void *to, size_t size)
{
	memset(to, 0, size);
	if (span.len)
		memcpy(to, span.buf, MIN(size, span.len));
	return span.len >= size;
}

struct span span_from(struct span span, size_t count)
{
	if (count >= span.len)
		return (struct span){ span.buf, 0 };
	return (struct span){ span.buf + count, span.len - count };
}

int perf_reader_damage(const struct perf_reader *reader, const unsigned char *at, const char *what)
{
	return fail(EBADMSG, "%s is corrupt at offset %td: %s", reader->name, at - reader->file.buf,
		    what);
}

static int truncated(const struct perf_reader *reader, const char *what, uint64_t offset)
{
	return fail(EBADMSG,
		    "%s is truncated or corrupt: it ends at offset %zu, "
		    "before the end of %s at offset %" PRIu64,
		    reader->name, reader->file.len, what, offset);
}

static int find_section(const struct perf_reader *reader, struct perf_file_section section,
			const char *what, struct span *span)
{
	*span = (struct span){ 0 };
	if (section.offset > reader->file.len || section.size > reader->file.len - section.offset)
		return truncated(reader, what, section.offset);
	*span = (struct span){ reader->file.buf + section.offset, section.size };
	return 0;
}

static int bad_header(const struct perf_reader *reader, size_t offset, const char *what)
{
	return perf_reader_damage(reader, reader->file.buf + offset, what);
}

static int open_file_form(struct perf_reader *reader)
{
	const struct perf_file_header *header = &reader->header;
	struct span attrs;

	if (header->size < sizeof(*header))
		return bad_header(reader, offsetof(struct perf_file_header, size),
				  "no header has this size");
	if (reader->file.len < sizeof(*header))
		return truncated(reader, "the header", 0);
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_file_section))
		return bad_header(reader, offsetof(struct perf_file_header, attr_size),
				  "no event has this size");
	if (header->data.offset < sizeof(*header) ||
	    header->data.size > INT64_MAX - MIN(header->data.offset, INT64_MAX))
		return bad_header(reader, offsetof(struct perf_file_header, data),
				  "the data cannot lie there");
	if (header->data.offset > reader->file.len)
		return truncated(reader, "the data", header->data.offset);

	/* perf fills in the size last, so without one it was killed. */
	reader->unfinished = !header->data.size;
	reader->next = header->data.offset;
	reader->end = reader->unfinished ? reader->file.len : reader->next + header->data.size;
	return find_section(reader, header->attrs, "the events", &attrs);
}

int perf_reader_open(struct perf_reader *reader, const char *name, struct span file)
{
	const uint64_t magic = PERF_FILE_MAGIC;

	*reader = (struct perf_reader){ .name = name, .file = file };
	span_read(file, &reader->header, sizeof(reader->header));
	if (!file.len)
		return fail(EBADMSG, "%s is empty: there is no header at offset 0", name);
	if (reader->header.magic == bswap_64(magic))
		return fail(EBADMSG, "%s is from a big-endian machine, so it has no Intel PT",
			    name);
	if (memcmp(file.buf, &magic, MIN(file.len, sizeof(magic))) != 0)
		return fail(EBADMSG, "%s is not a perf.data file: it lacks PERFILE2 at offset 0",
			    name);
	if (file.len < sizeof(struct perf_pipe_header))
		return truncated(reader, "the header", 0);
	if (reader->header.size != sizeof(struct perf_pipe_header))
		return open_file_form(reader);

	reader->is_pipe = true;
	reader->next = sizeof(struct perf_pipe_header);
	reader->end = file.len;
	return 0;
}

/* How many bytes follow the record that its header does not count; -1 if it is too short. */
static int64_t payload_size(const struct perf_record *record)
{
	struct span body = span_from(record->span, sizeof(struct perf_event_header));
	struct perf_record_auxtrace auxtrace;
	uint32_t size;

	switch (record->type) {
	case PERF_RECORD_AUXTRACE:
		if (!span_read(record->span, &auxtrace, sizeof(auxtrace)))
			return -1;
		return MIN(auxtrace.size, INT64_MAX);
	case PERF_RECORD_HEADER_TRACING_DATA:
		return span_read(body, &size, sizeof(size)) ? (int64_t)size : -1;
	default:
		return record->span.len < sizeof(struct perf_event_header) ? -1 : 0;
	}
}

/* The record at reader->next runs past the data, or past the file. */
static int overrun(struct perf_reader *reader)
{
	if (reader->unfinished)
		return 0;
	if (reader->end >= reader->file.len)
		return truncated(reader, "the record", reader->next);
	return perf_reader_damage(reader, reader->file.buf + reader->next,
				  "the record runs past the end of the data");
}

int perf_reader_next(struct perf_reader *reader, struct perf_record *record)
{
	struct span rest = { reader->file.buf + reader->next,
			     MIN(reader->end, reader->file.len) - reader->next };
	struct perf_event_header header;
	int64_t payload;

	if (reader->next == reader->end)
		return 0;
	if (!span_read(rest, &header, sizeof(header)) || header.size > rest.len)
		return overrun(reader);

	*record = (struct perf_record){ .type = header.type, .span = { rest.buf, header.size } };
	payload = payload_size(record);
	if (payload < 0)
		return perf_reader_damage(reader, rest.buf, "the record is too short for its type");
	if ((uint64_t)payload > rest.len - header.size)
		return overrun(reader);
	record->payload = (struct span){ rest.buf + header.size, payload };
	reader->next += header.size + payload;
	return 1;
}

struct span perf_reader_attr(const struct perf_reader *reader, size_t index)
{
	const struct perf_file_header *header = &reader->header;

	if (reader->is_pipe || index >= header->attrs.size / header->attr_size)
		return (struct span){ 0 };
	return (struct span){ reader->file.buf + header->attrs.offset + index * header->attr_size,
			      header->attr_size - sizeof(struct perf_file_section) };
}

static bool has_feature(const struct perf_reader *reader, unsigned int feature)
{
	return reader->header.features[feature / 64] >> (feature % 64) & 1;
}

int perf_reader_feature(const struct perf_reader *reader, unsigned int feature, struct span *span)
{
	struct perf_file_section section;
	size_t entry = reader->end;

	*span = (struct span){ 0 };
	if (reader->is_pipe || reader->unfinished || !has_feature(reader, feature))
		return 0;
	for (unsigned int earlier = 0; earlier < feature; earlier++)
		entry += has_feature(reader, earlier) * sizeof(section);
	if (!span_read(span_from(reader->file, entry), &section, sizeof(section)))
		return truncated(reader, "the table of features", reader->end);
	return find_section(reader, section, "a feature", span);
}

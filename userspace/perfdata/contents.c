// SPDX-License-Identifier: GPL-2.0
/* One pass over the records of a perf.data file, which keeps those that concern the trace. */
#include "perfdata/contents.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "perfdata/streams.h"
#include "util/array.h"
#include "util/error.h"

/* Each of these adds 8 bytes to a sample_id. */
#define SAMPLE_ID_TYPES (PTCAP_SAMPLE_ID_TYPE | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define MAX_SAMPLE_ID_WORDS 6

struct event {
	uint32_t type;
	uint64_t config, id_type;
};

struct parser {
	struct perf_reader reader;
	struct perf_contents *contents;
	struct event *events;
	size_t nr_events;
	struct trace_piece *pieces;
	size_t nr_pieces;
	/* The next snapshot. The notes of its threads and details come before its own note. */
	struct trace_snapshot snapshot;
	/*
	 * The sample_type of a sample_id, indexed by the sample_id's size in words. If two events
	 * have sample_ids of one size but different layouts, the PT event's layout is used.
	 */
	uint64_t id_types[MAX_SAMPLE_ID_WORDS + 1];
	bool compressed, saw_end;
	uint64_t whole_until;
	bool ends_with_snapshot;	/* no trace has come since a snapshot's note */
};

static int too_short(const struct parser *parser, const struct perf_record *record)
{
	return perf_reader_damage(&parser->reader, record->span.buf,
				  "the record is too short for its type");
}

static void read_attr(struct parser *parser, struct span span)
{
	struct perf_event_attr attr;
	struct event event;

	span_read(span, &attr, sizeof(attr));
	event = (struct event){ attr.type, attr.config,
				attr.sample_id_all ? attr.sample_type & SAMPLE_ID_TYPES : 0 };
	*ARRAY_APPEND(parser->events, parser->nr_events) = event;
	parser->id_types[__builtin_popcountll(event.id_type)] = event.id_type;
}

static void read_cpuid(struct traced_cpu *cpu, struct span span)
{
	unsigned int *const numbers[] = { &cpu->family, &cpu->model, &cpu->stepping };
	char text[64] = "", *at = text + strlen("GenuineIntel");

	span_read(span_from(span, sizeof(uint32_t)), text, sizeof(text) - 1);
	cpu->known = !strncmp(text, "GenuineIntel", at - text);
	for (size_t i = 0; cpu->known && i < ARRAY_SIZE(numbers); i++) {
		cpu->known = *at == ',';
		if (cpu->known)
			*numbers[i] = strtoul(at + 1, &at, 10);
	}
}

static int read_feature(struct parser *parser, const struct perf_record *record)
{
	struct span body = span_from(record->span, sizeof(struct perf_event_header));
	uint64_t feature;

	if (!span_read(body, &feature, sizeof(feature)))
		return too_short(parser, record);
	if (feature == PERF_FEATURE_CPUID)
		read_cpuid(&parser->contents->cpu, span_from(body, sizeof(feature)));
	return 0;
}

static int read_auxtrace_info(struct parser *parser, const struct perf_record *record)
{
	struct perf_contents *contents = parser->contents;
	struct perf_record_auxtrace_info info;
	struct span priv = span_from(record->span, sizeof(info));

	if (!span_read(record->span, &info, sizeof(info)))
		return too_short(parser, record);
	if (info.type != PERF_AUXTRACE_INTEL_PT)
		return fail(ENOTSUP, "%s has trace of type %u at offset %td, which is not Intel PT",
			    contents->name, info.type, record->span.buf - parser->reader.file.buf);
	if (priv.len <= PT_INFO_PER_CPU_MMAPS * sizeof(uint64_t))
		return too_short(parser, record);
	if (contents->nr_pt_info)
		return 0;

	span_read(priv, contents->pt_info, sizeof(contents->pt_info));
	contents->nr_pt_info = MIN(priv.len, sizeof(contents->pt_info)) / sizeof(uint64_t);
	for (size_t i = parser->nr_events; i--;) {
		const struct event *event = &parser->events[i];

		if (event->type != contents->pt_info[PT_INFO_PMU_TYPE])
			continue;
		contents->pt_config = event->config;
		parser->id_types[__builtin_popcountll(event->id_type)] = event->id_type;
	}
	return 0;
}

static int read_auxtrace(struct parser *parser, const struct perf_record *record)
{
	struct perf_record_auxtrace aux;
	struct trace_piece piece;

	span_read(record->span, &aux, sizeof(aux));
	piece = (struct trace_piece){ record->payload, aux.offset, aux.reference,
				      { (int32_t)aux.cpu, (int32_t)aux.tid }, aux.idx, false };
	if ((aux.reserved & PTCAP_AUXTRACE_TAG_MASK) == PTCAP_AUXTRACE_TAG) {
		piece.data.len -= MIN(piece.data.len, aux.reserved & PTCAP_AUXTRACE_PADDING_MASK);
		piece.after_gap = aux.reserved & PTCAP_AUXTRACE_MARKER;
		if (piece.after_gap)
			piece.data.len = 0;
	}
	*ARRAY_APPEND(parser->pieces, parser->nr_pieces) = piece;
	parser->ends_with_snapshot = false;
	return 0;
}

/* Add a gap with the time, CPU and thread of the sample_id in @id. */
static struct trace_gap *add_sideband_gap(struct parser *parser, struct span id, uint32_t cause)
{
	struct trace_gap *gap = ARRAY_APPEND(parser->contents->gaps, parser->contents->nr_gaps);
	size_t words = id.len / sizeof(uint64_t);
	uint64_t type = words <= MAX_SAMPLE_ID_WORDS ? parser->id_types[words] : 0;

	*gap = (struct trace_gap){ .owner = { -1, -1 }, .cause = cause };
	if (type & PERF_SAMPLE_TID) {
		span_read(span_from(id, sizeof(uint32_t)), &gap->owner.tid, sizeof(int32_t));
		id = span_from(id, sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_TIME) {
		span_read(id, &gap->time, sizeof(gap->time));
		id = span_from(id, sizeof(uint64_t));
	}
	id = span_from(id, sizeof(uint64_t) *
			   __builtin_popcountll(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		span_read(id, &gap->owner.cpu, sizeof(int32_t));
	return gap;
}

static int read_aux(struct parser *parser, const struct perf_record *record)
{
	struct perf_record_aux aux;
	struct span id = span_from(record->span, sizeof(aux));
	struct trace_gap *gap;

	if (!span_read(record->span, &aux, sizeof(aux)))
		return too_short(parser, record);
	if (aux.flags & PERF_AUX_FLAG_PARTIAL)
		add_sideband_gap(parser, id, PTCAP_GAP_VMX);
	if (aux.flags & PERF_AUX_FLAG_TRUNCATED) {
		gap = add_sideband_gap(parser, id, PTCAP_GAP_BUFFER_FULL);
		gap->cuts = !(aux.flags & PERF_AUX_FLAG_OVERWRITE);
		gap->offset = aux.aux_offset + aux.aux_size;
	}
	return 0;
}

static int read_lost(struct parser *parser, const struct perf_record *record)
{
	if (record->span.len < sizeof(struct perf_record_lost))
		return too_short(parser, record);
	add_sideband_gap(parser, span_from(record->span, sizeof(struct perf_record_lost)),
			 PTCAP_GAP_SIDEBAND_LOST);
	return 0;
}

/* The first of a note's strings, if there are at least @needed and all end inside it. */
static const char *note_strings(struct span span, const struct ptcap_note *note, size_t needed)
{
	struct span text = span_from(span, note->text_offset), rest = text;

	for (size_t i = 0; i < note->nr_strings; i++) {
		const unsigned char *end = memchr(rest.buf, '\0', rest.len);

		if (!end)
			return NULL;
		rest = span_from(rest, end + 1 - rest.buf);
	}
	return note->nr_strings >= needed ? (const char *)text.buf : NULL;
}

static bool read_gap_note(struct perf_contents *contents, struct span span,
			  const struct ptcap_note *note)
{
	const char *program = note_strings(span, note, 1);
	struct ptcap_note_gap gap;
	struct trace_gap *added;

	if (span.len < offsetof(struct ptcap_note_gap, duration_ns))
		return false;
	/* An older ptcap wrote a shorter note. The members that it lacks read as zeros. */
	span_read((struct span){ span.buf, MIN(span.len, note->text_offset) }, &gap, sizeof(gap));
	added = ARRAY_APPEND(contents->gaps, contents->nr_gaps);
	*added = (struct trace_gap){ .owner = { (int32_t)gap.cpu, (int32_t)gap.tid ?: -1 },
				     .time = gap.time, .duration_ns = gap.duration_ns,
				     .cause = gap.cause };
	snprintf(added->program, sizeof(added->program), "%s", program ?: "");
	return true;
}

static bool read_thread_note(struct trace_snapshot *snapshot, struct span span,
			     const struct ptcap_note *note)
{
	const char *strings = note_strings(span, note, 1);
	struct ptcap_note_thread thread;

	if (!span_read(span, &thread, sizeof(thread)) || !strings)
		return false;
	*ARRAY_APPEND(snapshot->threads, snapshot->nr_threads) =
		(struct thread_stack){ thread.pid, thread.tid, strings, note->nr_strings - 1 };
	return true;
}

static bool read_snapshot_note(struct parser *parser, struct span span, const struct ptcap_note *note)
{
	struct trace_snapshot *snapshot = &parser->snapshot;
	/* An older ptcap wrote a shorter note, which ends where its strings begin. */
	size_t size = MIN(note->text_offset, sizeof(snapshot->note));

	snapshot->strings = note_strings(span, note, 1);
	if (size < offsetof(struct ptcap_note_snapshot, after_ns) ||
	    !span_read(span, &snapshot->note, size) || !snapshot->strings)
		return false;
	*ARRAY_APPEND(parser->contents->snapshots, parser->contents->nr_snapshots) = *snapshot;
	*snapshot = (struct trace_snapshot){ 0 };
	parser->ends_with_snapshot = true;
	return true;
}

/* Returns false if the note is too short for its kind. */
static bool read_note_body(struct parser *parser, struct span span, const struct ptcap_note *note)
{
	struct perf_contents *contents = parser->contents;
	struct ptcap_note_filler filler;
	struct ptcap_note_end end;

	switch (note->kind) {
	case PTCAP_NOTE_FILLER:
		span_read(span, &filler, sizeof(filler));
		parser->whole_until = filler.whole_until;
		return true;
	case PTCAP_NOTE_BEGIN:
		contents->writer_version = note_strings(span, note, 2);
		if (contents->writer_version)
			contents->event = strchr(contents->writer_version, '\0') + 1;
		return contents->writer_version;
	case PTCAP_NOTE_GAP:
		return read_gap_note(contents, span, note);
	case PTCAP_NOTE_SNAPSHOT:
		return read_snapshot_note(parser, span, note);
	case PTCAP_NOTE_THREAD:
		return read_thread_note(&parser->snapshot, span, note);
	case PTCAP_NOTE_DETAILS:
		return details_read_note(&parser->snapshot.details, span, note_strings(span, note, 0));
	case PTCAP_NOTE_END:
		parser->saw_end = span_read(span, &end, sizeof(end));
		contents->held_ns = end.held_ns;
		return parser->saw_end;
	default:
		return true;
	}
}

static int read_note(struct parser *parser, const struct perf_record *record)
{
	struct ptcap_note note;

	/* A very old perf used this type for records of its own. */
	if (!span_read(record->span, &note, sizeof(note)) || note.magic != PTCAP_NOTE_MAGIC)
		return 0;
	if (note.version > PTCAP_FORMAT_VERSION)
		return fail(ENOTSUP,
			    "%s has version %u of ptcap's format at offset %td, and this ptcap "
			    "reads up to version %u; use a newer one",
			    parser->contents->name, note.version,
			    record->span.buf - parser->reader.file.buf, PTCAP_FORMAT_VERSION);
	return read_note_body(parser, record->span, &note) ? 0 : too_short(parser, record);
}

static int read_record(struct parser *parser, const struct perf_record *record)
{
	/* ptcap repeats some of its notes as these records, for perf's sake. */
	bool has_notes = parser->contents->writer_version;

	switch (record->type) {
	case PERF_RECORD_AUX:
		return has_notes ? 0 : read_aux(parser, record);
	case PERF_RECORD_LOST:
		return has_notes ? 0 : read_lost(parser, record);
	case PERF_RECORD_HEADER_ATTR:
		read_attr(parser, span_from(record->span, sizeof(struct perf_event_header)));
		return 0;
	case PERF_RECORD_HEADER_FEATURE:
		return read_feature(parser, record);
	case PERF_RECORD_AUXTRACE_INFO:
		return read_auxtrace_info(parser, record);
	case PERF_RECORD_AUXTRACE:
		return read_auxtrace(parser, record);
	case PERF_RECORD_COMPRESSED:
	case PERF_RECORD_COMPRESSED2:
		parser->compressed = true;
		return 0;
	case PTCAP_NOTE_TYPE:
		return read_note(parser, record);
	default:
		return 0;
	}
}

/* Only the CPUID feature is needed. The others are located too, to notice a truncated file. */
static int read_features(struct parser *parser)
{
	for (unsigned int feature = 0; feature < PERF_FEATURE_BITS; feature++) {
		struct span span;
		int err = perf_reader_feature(&parser->reader, feature, &span);

		if (err)
			return err;
		if (feature == PERF_FEATURE_CPUID && span.len)
			read_cpuid(&parser->contents->cpu, span);
	}
	return 0;
}

static int read_all(struct parser *parser)
{
	struct perf_contents *contents = parser->contents;
	struct perf_record record;
	struct span attr;
	int err;

	for (size_t i = 0; (attr = perf_reader_attr(&parser->reader, i)).len; i++)
		read_attr(parser, attr);
	while ((err = perf_reader_next(&parser->reader, &record)) > 0) {
		err = read_record(parser, &record);
		if (err)
			break;
	}
	if (err)
		return err;

	contents->finished = contents->writer_version ? parser->saw_end :
							!parser->reader.unfinished;
	err = read_features(parser);
	if (!contents->finished && !parser->ends_with_snapshot)
		*ARRAY_APPEND(contents->gaps, contents->nr_gaps) = (struct trace_gap){
			.owner = { -1, -1 }, .time = parser->whole_until,
			.cause = PTCAP_GAP_UNFINISHED };
	if (!contents->finished)
		warning("%s is unfinished: its writer was killed, ran out of room or is still "
			"running; reading what it has up to offset %zu",
			contents->name, parser->reader.next);
	if (parser->compressed)
		warning("%s has compressed records, in which gaps would go unseen; "
			"record without -z",
			contents->name);
	return contents->finished ? err : 0;
}

int perf_contents_parse(struct perf_contents *contents, const char *name, struct span file)
{
	struct parser parser = { .contents = contents };
	int err;

	*contents = (struct perf_contents){ .name = name };
	err = perf_reader_open(&parser.reader, name, file) ?: read_all(&parser);
	err = streams_gather(contents, parser.pieces, parser.nr_pieces) ?: err;
	free(parser.snapshot.threads);
	free(parser.pieces);
	free(parser.events);
	return err;
}

int perf_contents_open(struct perf_contents *contents, const char *path)
{
	struct mapping mapping;
	struct stat status;
	bool is_directory = strcmp(path, "-") != 0 && !stat(path, &status) &&
			    S_ISDIR(status.st_mode);
	char *file = is_directory ? xasprintf("%s/" PERF_DIR_DATA, path) : xstrdup(path);
	int err = mapping_open(&mapping, file, "PERFILE2");

	free(file);
	*contents = (struct perf_contents){ .name = path };
	if (err)
		return err;
	err = perf_contents_parse(contents, path, (struct span){ mapping.buf, mapping.len });
	contents->mapping = mapping;
	return err;
}

void perf_contents_free(struct perf_contents *contents)
{
	streams_free(contents);
	free(contents->gaps);
	for (size_t i = 0; i < contents->nr_snapshots; i++)
		free(contents->snapshots[i].threads);
	free(contents->snapshots);
	mapping_close(&contents->mapping);
}

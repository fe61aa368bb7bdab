// SPDX-License-Identifier: GPL-2.0
/*
 * usage: mkperf file|pipe|killed stream|snapshots|threads [RECORD...] >perf.data
 * Writes files that are hard to come by in the lab. "killed" leaves the data's size
 * at 0, as perf does until it ends. The records are:
 *
 *   trace OWNER OFFSET FILE	AUXTRACE; OWNER is a CPU, or with "threads" a thread
 *   aux OWNER OFFSET FLAGS	AUX that ends at OFFSET, at time OFFSET
 *   lost OWNER TIME		LOST
 *   begin VERSION		ptcap's first note, with that version of the format
 *   note KIND			a note with no content
 *   gap CPU CAUSE		at time 7
 *   snapshot FLAGS TRIGGER FUNCTION FUNCTION
 *   end
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "perfdata/format.h"
#include "util/mapping.h"

#define PMU_TYPE 9
#define TSC_BIT (1 << 10)

static FILE *data;
static bool by_thread;

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static void put_padded(const void *buf, size_t len)
{
	fwrite(buf, 1, len, data);
	fwrite("\0\0\0\0\0\0\0", 1, -len % 8, data);
}

/* @fixed begins with a header, which this fills in. */
static void put_record(uint32_t type, void *fixed, size_t size, const void *rest, size_t rest_len)
{
	struct perf_event_header header = { type, 0, size + rest_len + -rest_len % 8 };

	memcpy(fixed, &header, sizeof(header));
	put_padded(fixed, size);
	put_padded(rest, rest_len);
}

static struct perf_sample_id sample_id(const char *owner, uint64_t time)
{
	return (struct perf_sample_id){ .pid = 100, .tid = by_thread ? number(owner) : 100,
					.time = time, .cpu = by_thread ? 1 : number(owner) };
}

static void put_trace(char **args)
{
	struct perf_record_auxtrace record = {
		.offset = number(args[1]), .idx = number(args[0]),
		.tid = by_thread ? number(args[0]) : -1U, .cpu = by_thread ? -1U : number(args[0]),
	};
	struct mapping file;

	if (mapping_open(&file, args[2], ""))
		exit(1);
	record.size = file.len + -file.len % 8;
	put_record(PERF_RECORD_AUXTRACE, &record, sizeof(record), "", 0);
	put_padded(file.buf, file.len);
	mapping_close(&file);
}

static void put_aux(char **args)
{
	struct perf_record_aux record = { .aux_offset = number(args[1]) - 1, .aux_size = 1,
					  .flags = number(args[2]) };
	struct perf_sample_id id = sample_id(args[0], number(args[1]));

	put_record(PERF_RECORD_AUX, &record, sizeof(record), &id, sizeof(id));
}

static void put_lost(char **args)
{
	struct perf_record_lost record = { .lost = 1 };
	struct perf_sample_id id = sample_id(args[0], number(args[1]));

	put_record(PERF_RECORD_LOST, &record, sizeof(record), &id, sizeof(id));
}

static void put_note(struct ptcap_note *note, size_t size, char **strings)
{
	char text[4096], *end = text;

	for (size_t i = 0; i < note->nr_strings; i++)
		end = stpncpy(end, strings[i], 1024) + 1;
	note->magic = PTCAP_NOTE_MAGIC;
	note->version = note->version ?: PTCAP_FORMAT_VERSION;
	note->text_offset = size;
	put_record(PTCAP_NOTE_TYPE, note, size, text, end - text);
}

static void put_begin(char **args)
{
	struct ptcap_note note = { .kind = PTCAP_NOTE_BEGIN, .version = number(args[0]),
				   .nr_strings = 2 };

	put_note(&note, sizeof(note), (char *[]){ "0.0", "ptcap//u" });
}

static void put_bare_note(char **args)
{
	struct ptcap_note note = { .kind = number(args[0]) };

	put_note(&note, sizeof(note), args);
}

static void put_gap(char **args)
{
	struct ptcap_note_gap gap = { .note.kind = PTCAP_NOTE_GAP, .time = 7,
				      .cpu = number(args[0]), .cause = number(args[1]) };

	put_note(&gap.note, sizeof(gap), args);
}

static void put_snapshot(char **args)
{
	struct ptcap_note_snapshot snapshot = {
		.note = { .kind = PTCAP_NOTE_SNAPSHOT, .nr_strings = 3 }, .time = 1500000000,
		.duration_ns = 2500000, .fault_address = 0xffffffffff600001, .pid = 100, .tid = 101,
		.cpu = 1, .signal = 11, .flags = number(args[0]),
	};

	put_note(&snapshot.note, sizeof(snapshot), args + 1);
}

static void put_end(char **args)
{
	struct ptcap_note_end end = { { .kind = PTCAP_NOTE_END }, .held_ns = 42 };

	put_note(&end.note, sizeof(end), args);
}

static void put_records(int count, char **args)
{
	static const struct kind {
		const char *name;
		int nr_args;
		void (*put)(char **args);
	} kinds[] = {
		{ "trace", 3, put_trace }, { "aux", 3, put_aux }, { "lost", 2, put_lost },
		{ "begin", 1, put_begin }, { "note", 1, put_bare_note }, { "gap", 2, put_gap },
		{ "snapshot", 4, put_snapshot }, { "end", 0, put_end }, { 0 },
	};
	const struct kind *kind;

	for (int i = 0; i < count; i += 1 + kind->nr_args) {
		for (kind = kinds; kind->name && strcmp(kind->name, args[i]) != 0; kind++)
			;
		if (!kind->name || i + kind->nr_args >= count)
			exit(2);
		kind->put(args + i + 1);
	}
}

/* A time is 1000 + 3 * TSC / 2. */
static void put_info(bool snapshots)
{
	struct perf_record_auxtrace_info info = { .type = PERF_AUXTRACE_INTEL_PT };
	const uint64_t priv[PT_INFO_FIXED_COUNT] = {
		[PT_INFO_PMU_TYPE] = PMU_TYPE, [PT_INFO_TIME_SHIFT] = 1, [PT_INFO_TIME_MULT] = 3,
		[PT_INFO_TIME_ZERO] = 1000, [PT_INFO_CAP_USER_TIME_ZERO] = 1,
		[PT_INFO_TSC_BIT] = TSC_BIT,
		[PT_INFO_SNAPSHOT_MODE] = snapshots, [PT_INFO_PER_CPU_MMAPS] = !by_thread,
	};

	put_record(PERF_RECORD_AUXTRACE_INFO, &info, sizeof(info), priv, sizeof(priv));
}

static void write_header(const struct perf_event_attr *attr, size_t data_size)
{
	const struct perf_file_section ids = { 0 };
	struct perf_file_header header = { .magic = PERF_FILE_MAGIC, .size = sizeof(header),
					   .attr_size = sizeof(*attr) + sizeof(ids) };

	header.attrs = (struct perf_file_section){ header.size, header.attr_size };
	header.data = (struct perf_file_section){ header.size + header.attr_size, data_size };
	fwrite(&header, sizeof(header), 1, stdout);
	fwrite(attr, sizeof(*attr), 1, stdout);
	fwrite(&ids, sizeof(ids), 1, stdout);
}

int main(int argc, char **argv)
{
	const struct perf_event_attr attr = { .type = PMU_TYPE, .config = TSC_BIT, .size = sizeof(attr),
					      .sample_type = PTCAP_SAMPLE_ID_TYPE,
					      .sample_id_all = 1 };
	const struct perf_pipe_header pipe_header = { PERF_FILE_MAGIC, sizeof(pipe_header) };
	struct perf_event_header header;
	bool is_pipe;
	size_t len;
	char *buf;

	if (argc < 3)
		return 2;
	data = open_memstream(&buf, &len);
	is_pipe = !strcmp(argv[1], "pipe");
	by_thread = !strcmp(argv[2], "threads");
	if (is_pipe) {
		put_padded(&pipe_header, sizeof(pipe_header));
		put_record(PERF_RECORD_HEADER_ATTR, &header, sizeof(header), &attr, sizeof(attr));
	}
	put_info(!strcmp(argv[2], "snapshots"));
	put_records(argc - 3, argv + 3);
	fclose(data);

	if (!is_pipe)
		write_header(&attr, strcmp(argv[1], "killed") ? len : 0);
	fwrite(buf, 1, len, stdout);
	free(buf);
	return fflush(stdout) || ferror(stdout);
}

// SPDX-License-Identifier: GPL-2.0
/* ptcap extract: each stream of a perf.data file as raw trace, with what libipt must know. */
#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/print.h"
#include "perfdata/filter_ranges.h"
#include "perfdata/replay.h"
#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

#define MANIFEST "trace.json"
#define MANIFEST_VERSION 1

struct extract {
	struct pt_sink sink;
	const char *path, *directory;
	struct perf_contents contents;
	uint64_t bytes_in, bytes_kept, gaps;

	/* These belong to the stream that is being written. */
	struct outfile output;
	uint64_t size;
	struct json_object *gap_offsets;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "Write the files here, making the directory if need be", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct extract *extract = state->input;

	switch (key) {
	case 'o':
		extract->directory = arg;
		return 0;
	case ARGP_KEY_ARG:
		if (extract->path)
			argp_error(state, "name only one file");
		extract->path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!extract->path)
			argp_error(state, "name a perf.data file");
		if (!extract->directory || !*extract->directory)
			argp_error(state, "name the output directory with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int write_trace(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	struct extract *extract = (struct extract *)sink;

	extract->bytes_kept += len;
	extract->size += len;
	return outfile_write(&extract->output, buf, len);
}

static int write_gap(struct pt_sink *sink)
{
	struct extract *extract = (struct extract *)sink;

	extract->gaps++;
	extract->size += PT_GAP_MARKER_SIZE;
	json_object_array_add(extract->gap_offsets, json_object_new_uint64(extract->size));
	return outfile_write(&extract->output, PT_GAP_MARKER, PT_GAP_MARKER_SIZE);
}

/* To be freed. Should two streams have one owner, the later's name has its index too. */
static char *stream_name(const struct perf_contents *contents, const struct trace_stream *stream)
{
	struct trace_owner owner = stream->owner;
	const char *kind = owner.cpu >= 0 ? "cpu" : "tid";
	int number = owner.cpu >= 0 ? owner.cpu : owner.tid;

	if (stream != contents->streams &&
	    trace_owner_key(stream[-1].owner) == trace_owner_key(owner))
		return xasprintf("%s%d-%u.pt", kind, number, stream->idx);
	return xasprintf("%s%d.pt", kind, number);
}

/* Close the output, and name it on stdout. */
static int finish_file(struct extract *extract, int err)
{
	char *path = printable(extract->output.path);

	err = outfile_finish(&extract->output, err);
	if (!err)
		puts(path);
	free(path);
	return err ?: flush_result();
}

static int write_stream(struct extract *extract, const struct trace_stream *stream,
			struct json_object *entry)
{
	char *name = stream_name(&extract->contents, stream);
	char *path = xasprintf("%s/%s", extract->directory, name);
	int err = outfile_open(&extract->output, path);

	extract->bytes_in += stream->bytes;
	extract->size = 0;
	extract->gap_offsets = json_object_new_array();
	if (!err)
		err = finish_file(extract,
				  stream_replay(&extract->contents, stream, &extract->sink));

	json_add_text(entry, "file", name);
	json_add_int(entry, "cpu", stream->owner.cpu);
	json_add_int(entry, "tid", stream->owner.tid);
	json_add_uint(entry, "bytes", extract->size);
	json_object_object_add(entry, "gaps", extract->gap_offsets);
	free(path);
	free(name);
	return err;
}

/* Named after the members of libipt's struct pt_config. What the file lacks is left out. */
static void describe_machine(const struct perf_contents *contents, struct json_object *manifest)
{
	static const struct {
		const char *key;
		enum pt_info index;
	} values[] = {
		{ "cpuid_0x15_eax", PT_INFO_TSC_CTC_D },
		{ "cpuid_0x15_ebx", PT_INFO_TSC_CTC_N },
		{ "nom_freq", PT_INFO_MAX_NONTURBO_RATIO },
		{ "time_shift", PT_INFO_TIME_SHIFT },
		{ "time_mult", PT_INFO_TIME_MULT },
		{ "time_zero", PT_INFO_TIME_ZERO },
	};
	uint64_t mtc_mask = contents->pt_info[PT_INFO_MTC_FREQ_BITS];

	if (contents->cpu.known) {
		struct json_object *cpu = json_object_new_object();

		json_add_text(cpu, "vendor", "GenuineIntel");
		json_add_uint(cpu, "family", contents->cpu.family);
		json_add_uint(cpu, "model", contents->cpu.model);
		json_add_uint(cpu, "stepping", contents->cpu.stepping);
		json_object_object_add(manifest, "cpu", cpu);
	}
	if (mtc_mask)
		json_add_uint(manifest, "mtc_freq",
			      (contents->pt_config & mtc_mask) >> __builtin_ctzll(mtc_mask));
	/* Signed, because time_zero is often a small negative number modulo 2^64. */
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i].index < contents->nr_pt_info)
			json_add_int(manifest, values[i].key, contents->pt_info[values[i].index]);
}

/*
 * libipt needs the address filters for the errata of CPUs that do not say where a
 * branch out of a range goes.
 */
static void describe_filters(const struct perf_contents *contents, struct json_object *manifest)
{
	struct json_object *list = json_object_new_array();
	struct filter_range *ranges;
	size_t count = filter_ranges_find(contents, &ranges);

	for (size_t i = 0; i < count; i++) {
		struct json_object *entry = json_object_new_object();
		char *first = xasprintf("0x%" PRIx64, ranges[i].first);
		char *last = xasprintf("0x%" PRIx64, ranges[i].last);

		json_add_int(entry, "pid", ranges[i].pid);
		json_add_text(entry, "action", ranges[i].stops ? "stop" : "filter");
		json_add_text(entry, "addr_a", first);
		json_add_text(entry, "addr_b", last);
		json_object_array_add(list, entry);
		free(first);
		free(last);
	}
	json_object_object_add(manifest, "addr_filter", list);
	free(ranges);
}

static int write_manifest(struct extract *extract, struct json_object *manifest)
{
	char *path = xasprintf("%s/" MANIFEST, extract->directory);
	char *text = xasprintf("%s\n", json_indented(manifest));
	int err = outfile_open(&extract->output, path);

	if (!err)
		err = finish_file(extract, outfile_write(&extract->output, text, strlen(text)));
	free(text);
	free(path);
	return err;
}

/* Trace tells much about a program, so the last directory is private. */
static int make_directory(const char *directory)
{
	int err = make_directories(directory, 0700, 0777);

	return err ? fail(-err, "cannot make the directory %s: %m", directory) : 0;
}

static int write_files(struct extract *extract)
{
	const struct perf_contents *contents = &extract->contents;
	struct json_object *manifest = json_object_new_object(), *streams = json_object_new_array();
	int err = make_directory(extract->directory);

	json_add_uint(manifest, "version", MANIFEST_VERSION);
	describe_machine(contents, manifest);
	if (contents->pt_info[PT_INFO_FILTER_STR_LEN])
		describe_filters(contents, manifest);
	json_object_object_add(manifest, "streams", streams);
	for (size_t i = 0; !err && i < contents->nr_streams; i++) {
		struct json_object *entry = json_object_new_object();

		json_object_array_add(streams, entry);
		err = write_stream(extract, &contents->streams[i], entry);
	}
	err = err ?: write_manifest(extract, manifest);
	json_object_put(manifest);
	if (!err)
		print_trimmed(extract->bytes_kept, extract->bytes_in - extract->bytes_kept,
			      extract->gaps);
	return err;
}

static int extract_file(struct extract *extract)
{
	int damage = perf_contents_open(&extract->contents, extract->path);

	if (!extract->contents.nr_streams)
		return damage ?: fail(ENODATA, "%s has no Intel PT trace", extract->path);
	if (!damage)
		return write_files(extract);
	print_error();
	return write_files(extract) ?:
	       fail(-damage, "only the trace before the damage is extracted");
}

int extract_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "-o DIR FILE",
		.doc = "Write each stream of a perf.data file as raw trace."
		       "\vDIR gets cpuN.pt or tidN.pt, and " MANIFEST " with the CPU and clock"
		       " values that libipt needs. Overlapping snapshots are trimmed. FILE may be"
		       " from ptcap or perf, a directory, or '-' for stdin.",
	};
	struct extract extract = { .sink = { write_trace, write_gap } };
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &extract))
		return EXIT_USAGE;
	err = extract_file(&extract);
	if (err)
		print_error();
	perf_contents_free(&extract.contents);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

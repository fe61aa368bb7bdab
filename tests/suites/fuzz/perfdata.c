// SPDX-License-Identifier: GPL-2.0
/* Fuzzes all that info and extract do with a perf.data file, short of printing it. */
#include <assert.h>
#include <string.h>

#include "fuzz.h"
#include "perfdata/gaps.h"
#include "perfdata/replay.h"
#include "util/error.h"

static void check_strings(const char *string, size_t count, const uint8_t *end)
{
	for (size_t i = 0; i < count; i++)
		string += strlen(string) + 1;
	assert(string <= (const char *)end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct counting_sink sink = COUNTING_SINK;
	struct perf_contents contents;
	uint64_t unlisted;

	if (perf_contents_parse(&contents, "input", (struct span){ data, size }))
		assert(strstr(error_text(), "offset") || strstr(error_text(), "big-endian"));
	for (size_t i = 0; i < contents.nr_streams; i++)
		stream_replay(&contents, &contents.streams[i], &sink.sink);
	assert(sink.bytes <= size);
	perf_contents_find_gaps(&contents, &unlisted);

	if (contents.writer_version)
		check_strings(contents.writer_version, 2, data + size);
	for (size_t i = 0; i < contents.nr_snapshots; i++)
		check_strings(contents.snapshots[i].strings,
			      contents.snapshots[i].note.note.nr_strings, data + size);
	perf_contents_free(&contents);
	return 0;
}

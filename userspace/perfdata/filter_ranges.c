// SPDX-License-Identifier: GPL-2.0
#include "perfdata/filter_ranges.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

#define MAX_FILTERS 16

/* As AUXTRACE_INFO has it: "ACTION START/SIZE@FILE", where START is an offset if there is a FILE */
struct noted_filter {
	bool stops;
	uint64_t start, size;
	const char *file;
};

struct search {
	char *text;
	struct noted_filter filters[MAX_FILTERS];
	size_t nr_filters;
	struct filter_range *ranges;
	size_t count;
};

static void add_range(struct search *search, const struct noted_filter *filter, int32_t pid,
		      uint64_t first)
{
	struct filter_range range = { pid, filter->stops, first, first + filter->size - 1 };

	/* A mapping is noted again when its protection changes, and in each snapshot. */
	for (size_t i = search->count - MIN(search->count, MAX_FILTERS); i < search->count; i++)
		if (search->ranges[i].pid == pid && search->ranges[i].first == first &&
		    search->ranges[i].last == range.last)
			return;
	*ARRAY_APPEND(search->ranges, search->count) = range;
}

static void read_filters(struct search *search, struct span info, uint64_t len)
{
	struct span span = span_from(info, sizeof(struct perf_record_auxtrace_info) +
					   PT_INFO_FIXED_COUNT * sizeof(uint64_t));
	char *rest = search->text = xstrndup(span.len ? (const char *)span.buf : "", MIN(span.len, len));

	for (char *item; search->nr_filters < MAX_FILTERS && (item = strsep(&rest, ","));) {
		struct noted_filter filter = { .stops = !strncmp(item, "stop", strlen("stop")) };

		filter.start = strtoull(item + strcspn(item, " "), &item, 0);
		if (*item == '/')
			filter.size = strtoull(item + 1, &item, 0);
		if (!filter.size)
			continue;
		if (*item == '@')
			filter.file = item + 1;
		else
			add_range(search, &filter, -1, filter.start);
		search->filters[search->nr_filters++] = filter;
	}
}

static void read_map(struct search *search, struct span span)
{
	struct span name = span_from(span, offsetof(struct perf_record_mmap2, filename));
	char *path = xstrndup(name.len ? (const char *)name.buf : "", name.len);
	struct perf_record_mmap2 map;

	span_read(span, &map, sizeof(map));
	/* In a filter's file name, each space and comma was replaced by an underscore. */
	for (char *separator = path; (separator = strpbrk(separator, " ,"));)
		*separator = '_';
	for (size_t i = 0; i < search->nr_filters; i++) {
		const struct noted_filter *filter = &search->filters[i];

		if (filter->file && !strcmp(filter->file, path) && filter->start - map.pgoff < map.len)
			add_range(search, filter, map.pid, map.start + filter->start - map.pgoff);
	}
	free(path);
}

size_t filter_ranges_find(const struct perf_contents *contents, struct filter_range **ranges)
{
	uint64_t len = contents->pt_info[PT_INFO_FILTER_STR_LEN];
	struct search search = { 0 };
	struct perf_record record;
	struct perf_reader reader;

	if (len && !perf_contents_reread(contents, &reader)) {
		while (perf_reader_next(&reader, &record) > 0) {
			if (record.type == PERF_RECORD_AUXTRACE_INFO && !search.text)
				read_filters(&search, record.span, len);
			else if (record.type == PERF_RECORD_MMAP2)
				read_map(&search, record.span);
		}
	}
	free(search.text);
	*ranges = search.ranges;
	return search.count;
}

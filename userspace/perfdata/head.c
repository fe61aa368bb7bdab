// SPDX-License-Identifier: GPL-2.0
#include "perfdata/head.h"

#include <string.h>

void head_add_pipe(struct records *out, const struct file_description *description,
		   const struct records *build_ids)
{
	const struct perf_pipe_header header = { PERF_FILE_MAGIC, sizeof(header) };
	struct records body = { 0 };

	records_put(out, &header, sizeof(header));
	for (size_t i = 0; i < description->nr_events; i++) {
		body.len = 0;
		records_put(&body, &(struct perf_event_header){ .type = PERF_RECORD_HEADER_ATTR },
			    sizeof(struct perf_event_header));
		feature_add_attr(&body, &description->events[i].attr);
		records_put(&body, &(uint64_t){ ID_TRACE + i }, sizeof(uint64_t));
		records_add(out, body.buf, body.len, NULL, NULL);
	}
	for (uint64_t feature = 0; feature <= LAST_FEATURE; feature++) {
		body.len = 0;
		records_put(&body,
			    &(struct perf_event_header){ .type = PERF_RECORD_HEADER_FEATURE },
			    sizeof(struct perf_event_header));
		records_put(&body, &feature, sizeof(feature));
		/* perf reads the index of the trace from a file only. */
		if (feature != PERF_FEATURE_AUXTRACE && feature_add(&body, feature, description) &&
		    body.len < UINT16_MAX - sizeof(uint64_t))
			records_add(out, body.buf, body.len, NULL, NULL);
	}
	records_put(out, build_ids->buf, build_ids->len);
	records_free(&body);
}

void head_add_file(struct records *out, struct file_head *head,
		   const struct file_description *description, const struct records *build_ids)
{
	struct perf_file_header *header = &head->header;
	struct perf_file_section ids = { sizeof(*header), sizeof(uint64_t) };
	struct perf_file_section *entry = head->table;

	*header = (struct perf_file_header){ .magic = PERF_FILE_MAGIC, .size = sizeof(*header),
					     .attr_size = FILE_ATTR_SIZE + sizeof(ids) };
	records_put(out, NULL, sizeof(*header));
	for (size_t i = 0; i < description->nr_events; i++)
		records_put(out, &(uint64_t){ ID_TRACE + i }, sizeof(uint64_t));
	header->attrs = (struct perf_file_section){ out->len,
						    description->nr_events * header->attr_size };
	for (size_t i = 0; i < description->nr_events; i++, ids.offset += ids.size) {
		feature_add_attr(out, &description->events[i].attr);
		records_put(out, &ids, sizeof(ids));
	}
	for (unsigned int feature = 0; feature <= LAST_FEATURE; feature++) {
		size_t start = out->len;

		if (feature == PERF_FEATURE_BUILD_ID)
			records_put(out, build_ids->buf, build_ids->len);
		else if (!feature_add(out, feature, description))
			continue;
		header->features[0] |= 1ULL << feature;
		*entry++ = (struct perf_file_section){ start, out->len - start };
		records_put(out, NULL, -out->len % sizeof(uint64_t));
	}
	head->table_size = (entry - head->table) * sizeof(*entry);
	header->data.offset = out->len;
	memcpy(out->buf, header, sizeof(*header));
}

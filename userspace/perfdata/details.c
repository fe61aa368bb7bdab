// SPDX-License-Identifier: GPL-2.0
#include "perfdata/details.h"

#include <string.h>
#include <sys/param.h>

#include "util/clock.h"

enum { VALUE_NAME, VALUE_KIND, VALUE_TEXT, VALUE_REMARK, STRINGS_PER_VALUE };

void details_set_wall_time(struct snapshot_details *details, uint64_t age_ns)
{
	struct tm local;
	time_t seconds;

	details->wall_ns = clock_ns(CLOCK_REALTIME) - age_ns;
	seconds = details->wall_ns / NS_PER_SECOND;
	tzset();
	details->utc_offset = localtime_r(&seconds, &local) ? local.tm_gmtoff : 0;
}

void details_add_note(struct records *records, const struct snapshot_details *details)
{
	const struct ptcap_note_details note = { .note.kind = PTCAP_NOTE_DETAILS,
						 .wall_ns = details->wall_ns,
						 .utc_offset = details->utc_offset,
						 .timed = details->timed };
	const char *strings[MAX_SAVED_VALUES * STRINGS_PER_VALUE];

	for (size_t i = 0; i < details->nr_values; i++) {
		const struct saved_value *value = &details->values[i];
		const char **own = &strings[i * STRINGS_PER_VALUE];

		own[VALUE_NAME] = value->name;
		own[VALUE_KIND] = !value->text ? "none" : value->is_number ? "number" : "text";
		own[VALUE_TEXT] = value->text ? value->text : "";
		own[VALUE_REMARK] = value->remark ? value->remark : "";
	}
	records_add_note(records, &note.note, sizeof(note), strings,
			 details->nr_values * STRINGS_PER_VALUE);
}

bool details_read_note(struct snapshot_details *details, struct span span, const char *strings)
{
	struct ptcap_note_details note;

	if (!span_read(span, &note, sizeof(note)) || !strings)
		return false;
	*details = (struct snapshot_details){
		.wall_ns = note.wall_ns, .utc_offset = note.utc_offset, .timed = note.timed,
		.nr_values = MIN(note.note.nr_strings / STRINGS_PER_VALUE, MAX_SAVED_VALUES),
	};
	for (size_t i = 0; i < details->nr_values; i++) {
		const char *own[STRINGS_PER_VALUE];

		for (size_t j = 0; j < STRINGS_PER_VALUE; j++, strings += strlen(strings) + 1)
			own[j] = strings;
		details->values[i] = (struct saved_value){
			.name = own[VALUE_NAME],
			.text = strcmp(own[VALUE_KIND], "none") ? own[VALUE_TEXT] : NULL,
			.remark = *own[VALUE_REMARK] ? own[VALUE_REMARK] : NULL,
			.is_number = !strcmp(own[VALUE_KIND], "number"),
		};
	}
	return true;
}

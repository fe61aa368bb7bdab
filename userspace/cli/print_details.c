// SPDX-License-Identifier: GPL-2.0
#include "cli/print_details.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "cli/print.h"
#include "util/array.h"
#include "util/numbers.h"

#define SECONDS_PER_DAY (24 * 60 * 60)

struct wall_text format_wall_time(int64_t wall_ns, int32_t utc_offset)
{
	int minutes = utc_offset % SECONDS_PER_DAY / 60;
	time_t local = (uint64_t)wall_ns / NS_PER_SECOND + minutes * 60L;
	struct wall_text result;
	struct tm parts;
	size_t length = strftime(result.text, sizeof(result.text), "%FT%T", gmtime_r(&local, &parts));

	snprintf(result.text + length, sizeof(result.text) - length, ".%06" PRIu64 "%c%02d:%02d",
		 (uint64_t)wall_ns % NS_PER_SECOND / 1000, minutes < 0 ? '-' : '+', abs(minutes) / 60,
		 abs(minutes) % 60);
	return result;
}

/* Quotes are escaped, so that a string cannot pass for several values. */
static void put_string(FILE *out, const char *text, size_t width)
{
	size_t length = strnlen(text, width);

	/* Do not stop inside a character of UTF-8. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	fputc('"', out);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"' || text[i] == '\n')
			fputc('\\', out);
		fputc(text[i] == '\n' ? 'n' : text[i], out);
	}
	fputs(text[length] ? "\"..." : "\"", out);
}

static bool is_hexadecimal(const char *text)
{
	return !strncmp(text, "0x", 2) && !text[2 + strspn(text + 2, "0123456789abcdef")];
}

char *details_values_text(const struct snapshot_details *details, size_t width)
{
	char *text, *safe;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (size_t i = 0; i < details->nr_values; i++) {
		const struct saved_value *value = &details->values[i];

		fprintf(out, "%s%s%s", i ? ", " : "", value->name, value->text ? "=" : "");
		if (value->text && (value->is_number || is_hexadecimal(value->text)))
			fputs(value->text, out);
		else if (value->text)
			put_string(out, value->text, width);
		if (value->remark)
			fprintf(out, " (%s)", value->remark);
	}
	fclose(out);
	safe = printable(text);
	free(text);
	return safe;
}

static void print_rank(const struct call_timing *timed)
{
	if (timed->calls == 1) {
		fputs(", the first call that was timed", stdout);
		return;
	}
	if (timed->as_slow == 1)
		printf(", the slowest of %" PRIu64 " calls so far", timed->calls);
	else
		printf(", among the slowest %" PRIu64 " (%.3g%%) of %" PRIu64 " calls so far",
		       timed->as_slow, 100.0 * timed->as_slow / timed->calls, timed->calls);
	printf(": p50 %s, p99 %s, max %s", DURATION_TEXT(timed->p50_ns), DURATION_TEXT(timed->p99_ns),
	       DURATION_TEXT(timed->max_ns));
}

void details_print(const struct snapshot_details *details, const char *before, const char *after)
{
	char *values = details_values_text(details, SIZE_MAX);

	if (details->wall_ns) {
		printf("%sAt %s", before, WALL_TEXT(details));
		if (details->timed.calls)
			print_rank(&details->timed);
		fputs(after, stdout);
	}
	if (*values)
		printf("%sWith %s%s", before, values, after);
	free(values);
}

static struct json_object *value_json(const struct saved_value *value)
{
	if (!value->text)
		return NULL;
	if (!value->is_number)
		return json_text(value->text);
	if (*value->text == '-')
		return json_object_new_int64(strtoll(value->text, NULL, 10));
	return json_object_new_uint64(strtoull(value->text, NULL, 10));
}

static struct json_object *timed_json(const struct call_timing *timed)
{
	struct json_object *object = json_object_new_object();

	json_add_uint(object, "calls", timed->calls);
	json_add_uint(object, "as_slow", timed->as_slow);
	json_add_uint(object, "p50_ns", timed->p50_ns);
	json_add_uint(object, "p99_ns", timed->p99_ns);
	json_add_uint(object, "max_ns", timed->max_ns);
	json_add_uint(object, "threshold_ns", timed->threshold_ns);
	return object;
}

void details_add_json(struct json_object *object, const struct snapshot_details *details)
{
	struct json_object *values = json_object_new_object(), *remarks = json_object_new_object();

	for (size_t i = 0; i < details->nr_values; i++) {
		const struct saved_value *value = &details->values[i];
		char *name = printable(value->name);

		json_object_object_add(values, name, value_json(value));
		if (value->remark)
			json_add_text(remarks, name, value->remark);
		free(name);
	}
	json_add_text(object, "wall_time", details->wall_ns ? WALL_TEXT(details) : NULL);
	json_object_object_add(object, "values", values);
	if (json_object_object_length(remarks))
		json_object_object_add(object, "value_remarks", remarks);
	else
		json_object_put(remarks);
	if (details->timed.calls)
		json_object_object_add(object, "timed", timed_json(&details->timed));
}

// SPDX-License-Identifier: GPL-2.0
#include "util/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"
#include "util/sysfile.h"

#define BLANKS " \t\r\n"

static const char unit_letters[] = "KMGT";

/* Returns the index of the first item that is not below @number. */
static size_t lower_bound(const struct number_set *set, int number)
{
	return BISECT(i, set->count, set->items[i] < number);
}

bool number_set_has(const struct number_set *set, int number)
{
	size_t at = lower_bound(set, number);

	return at < set->count && set->items[at] == number;
}

bool number_set_add(struct number_set *set, int number)
{
	size_t at = lower_bound(set, number);

	if (number_set_has(set, number))
		return false;
	*ARRAY_APPEND(set->items, set->count) = number;
	memmove(&set->items[at + 1], &set->items[at], (set->count - 1 - at) * sizeof(int));
	set->items[at] = number;
	return true;
}

void number_set_remove(struct number_set *set, int number)
{
	size_t at = lower_bound(set, number);

	if (number_set_has(set, number))
		memmove(&set->items[at], &set->items[at + 1], (--set->count - at) * sizeof(int));
}

/* Takes a number and the blanks around it from *@text. Returns -1 if there is none. */
static long take_number(const char **text)
{
	const char *start = *text + strspn(*text, BLANKS);
	char *end;
	long value = strtol(start, &end, 10);

	*text = end + strspn(end, BLANKS);
	return isdigit((unsigned char)*start) ? value : -1;
}

int parse_number_list(const char *text, bool ranges, int max, struct number_set *set)
{
	const char *at = text + strspn(text, BLANKS ",");

	do {
		long first = take_number(&at), last = first;

		if (ranges && *at == '-') {
			at++;
			last = take_number(&at);
		}
		if (first < 0 || last < first)
			return fail(EINVAL, "'%s' is not a list such as %s", text,
				    ranges ? "0,2,4-7" : "1200,1207");
		if (last > max)
			return fail(ERANGE, "'%s' has a number above %d", text, max);
		for (; first <= last; first++)
			number_set_add(set, first);
		at += strspn(at, BLANKS ",");
	} while (*at);
	return 0;
}

int online_cpus(struct number_set *cpus)
{
	char *line = sysfile_line("/sys/devices/system/cpu/online");
	int err;

	if (!line)
		return fail(errno, "cannot list the CPUs in /sys/devices/system/cpu/online: %m");
	err = parse_number_list(line, true, INT_MAX - 1, cpus);
	free(line);
	return err;
}

int parse_size(const char *text, uint64_t *size)
{
	const char *at = text + strspn(text, BLANKS), *unit;
	char *end;
	long double value = strtold(at, &end);

	if (!isdigit((unsigned char)at[*at == '.']))
		return fail(EINVAL, "'%s' is not a size such as 64K or 4MiB", text);
	at = end + strspn(end, BLANKS);
	unit = *at ? strchr(unit_letters, toupper((unsigned char)*at)) : NULL;
	if (unit) {
		value *= 1ULL << (10 * (unit - unit_letters + 1));
		at += 1 + (tolower((unsigned char)at[1]) == 'i');
	}
	at += tolower((unsigned char)*at) == 'b';
	if (at[strspn(at, BLANKS)])
		return fail(EINVAL, "'%s' is not a size: the units are B, K, M, G and T", text);
	if (value > INT64_MAX)
		return fail(ERANGE, "the size '%s' is too large", text);
	*size = value;
	return 0;
}

int parse_duration(const char *text, uint64_t max_ns, uint64_t *duration_ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 },	 { "nsec", 1 },	  { "us", 1e3 }, { "usec", 1e3 },
		/* People type either the micro sign or the Greek letter. */
		{ "\u00b5s", 1e3 }, { "\u03bcs", 1e3 },
		{ "ms", 1e6 },	 { "msec", 1e6 }, { "s", 1e9 },	 { "sec", 1e9 },
		{ "min", 60e9 }, { "h", 3600e9 },
	};
	const char *start = text + strspn(text, BLANKS), *unit;
	char *end;
	double number = strtod(start, &end), scale = 0;
	size_t len;

	if (end == start || end != start + strspn(start, "0123456789."))
		return fail(EINVAL, "'%s' is not a duration such as 500us, 1.5ms or 2s", text);
	unit = end + strspn(end, BLANKS);
	len = strcspn(unit, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == len && !strncasecmp(unit, units[i].name, len))
			scale = units[i].ns;
	if (unit[len + strspn(unit + len, BLANKS)] || (!scale && (len || number != 0)))
		return fail(EINVAL,
			    "the duration '%s' needs one of the units ns, us, ms, s, min and h",
			    text);
	number = number * scale + 0.5;
	if (number >= (double)max_ns + 1)
		return fail(ERANGE, "the duration '%s' is too long", text);
	*duration_ns = number;
	return 0;
}

struct size_text format_size(uint64_t size)
{
	struct size_text result;
	double value = size;
	int unit = -1;

	for (; value >= 1024 && unit_letters[unit + 1]; unit++)
		value /= 1024;
	if (unit < 0)
		snprintf(result.text, sizeof(result.text), "%.0f B", value);
	else
		snprintf(result.text, sizeof(result.text), "%.*f %ciB",
			 value != (double)(uint64_t)value, value, unit_letters[unit]);
	return result;
}

struct size_text format_duration(uint64_t duration_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct size_text result;
	double value = duration_ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return result;
}

// SPDX-License-Identifier: GPL-2.0
#include "check/calls.h"

#include <errno.h>
#include <stdbool.h>

#include "util/array.h"
#include "util/error.h"

void calls_add(struct calls *calls, uint8_t item)
{
	*ARRAY_APPEND(calls->items, calls->count) = item;
}

size_t calls_without_gaps(const struct calls *calls)
{
	size_t count = 0;

	for (size_t i = 0; i < calls->count; i++)
		count += calls->items[i] != CALLS_GAP;
	return count;
}

/* The length of the run of calls that starts at @from. */
static size_t run_length(const struct calls *seen, size_t from)
{
	size_t end = from;

	while (end < seen->count && seen->items[end] != CALLS_GAP)
		end++;
	return end - from;
}

static int compare_start(const struct calls *ran, const struct calls *seen, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (i == ran->count || seen->items[i] != ran->items[i])
			return fail(EILSEQ, "the trace departs from the program after %zu of %zu calls",
				    i, ran->count);
	if (length == seen->count && length < ran->count)
		return fail(EILSEQ, "the trace ends after %zu of %zu calls, and reports no gap",
			    length, ran->count);
	return 0;
}

int calls_compare(const struct calls *ran, const struct calls *seen)
{
	size_t length = run_length(seen, 0), done = length;
	int err = compare_start(ran, seen, length);

	for (size_t at = length + 1; !err && at < seen->count; at += length + 1) {
		/*
		 * A direct call needs no packet, so it can be decoded both before a gap and
		 * after.
		 */
		size_t from = done ? done - 1 : 0;
		const uint8_t *found = NULL;

		length = run_length(seen, at);
		if (!length)
			continue;
		if (at + length == seen->count && length <= ran->count - from)
			from = ran->count - length;
		if (ran->count)
			found = memmem(ran->items + from, ran->count - from, seen->items + at,
				       length);
		if (!found)
			return fail(EILSEQ, "%zu calls after a gap are not what the program made",
				    length);
		done = found - ran->items + length;
	}
	return err;
}

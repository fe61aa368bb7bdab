// SPDX-License-Identifier: GPL-2.0
#include "libptcap/breaks.h"

#include <string.h>
#include <sys/param.h>

static void remove_oldest(struct breaks *breaks)
{
	memmove(breaks->list, breaks->list + 1, --breaks->count * sizeof(breaks->list[0]));
}

static struct trace_break join(struct trace_break older, const struct trace_break *newer)
{
	older.resume = MAX(older.resume, newer->resume);
	older.causes |= newer->causes;
	older.until = newer->until;
	return older;
}

void breaks_add(struct breaks *breaks, struct trace_break added)
{
	struct trace_break *last = &breaks->list[MAX(breaks->count, 1) - 1];

	/* The driver reports a break again each time that it fails to start the trace. */
	if (breaks->count && added.offset <= last->resume && !added.until && !last->until) {
		*last = join(*last, &added);
		return;
	}
	if (breaks->count == MAX_BREAKS) {
		breaks->list[1] = join(breaks->list[0], &breaks->list[1]);
		remove_oldest(breaks);
	}
	breaks->list[breaks->count++] = added;
}

bool breaks_cut(struct breaks *breaks, uint64_t *position, uint64_t end, struct trace_cut *cut)
{
	const struct trace_break *next = &breaks->list[0];

	*cut = (struct trace_cut){ .from = *position, .to = end };
	if (!breaks->count || next->offset > end) {
		*position = end;
		return false;
	}
	cut->to = MAX(next->offset, cut->from);
	cut->end = *next;
	*position = MIN(MAX(next->resume, cut->from), end);
	/* A break that reaches past @end stays in the list, for the next call. */
	if (next->resume > end)
		return false;
	remove_oldest(breaks);
	return true;
}

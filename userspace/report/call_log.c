// SPDX-License-Identifier: GPL-2.0
#include "report/call_log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

#define CALLS_PER_READ	4096
#define WRITE_BUFFER	(128 << 10)

/* The walk is inside these calls of one track, which are kept outermost first. */
struct ancestry {
	struct visit *visits;
	size_t depth, capacity;
};

static int cannot_keep(int errnum)
{
	return fail(errnum, "cannot keep the decoded calls in %s: %m; TMPDIR names another place",
		    temporary_directory());
}

int call_log_open(struct call_log *calls)
{
	int fd = temporary_file();

	calls->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!calls->file)
		return cannot_keep(errno);
	calls->buffer = xmalloc(WRITE_BUFFER);
	setvbuf(calls->file, calls->buffer, _IOFBF, WRITE_BUFFER);
	return 0;
}

void call_log_add(struct call_log *calls, struct call call)
{
	calls->span.start = calls->count++ ? MIN(calls->span.start, call.start) : call.start;
	calls->span.end = MAX(calls->span.end, call.end);
	fwrite_unlocked(&call, sizeof(call), 1, calls->file);
}

/*
 * Make @call the innermost call of @ancestry. The walk goes backwards in time, so a call there that
 * began after @call ended is not its caller, and is dropped.
 */
static struct visit *descend(struct ancestry *ancestry, struct call call, struct time_span span)
{
	struct visit *visit;

	call.flags |= (call.start < span.start ? CALL_NO_START : 0) |
		      (call.end > span.end ? CALL_NO_END : 0);
	call.start = MAX(call.start, span.start);
	call.end = MIN(call.end, span.end);
	while (ancestry->depth && ancestry->visits[ancestry->depth - 1].call.start >= call.end)
		ancestry->depth--;
	if (ancestry->depth == ancestry->capacity) {
		ancestry->capacity = 2 * ancestry->capacity + 4;
		ancestry->visits = XRESIZEVEC(struct visit, ancestry->visits, ancestry->capacity);
	}
	visit = &ancestry->visits[ancestry->depth];
	*visit = (struct visit){ .call = call, .depth = ancestry->depth,
				 .caller = ancestry->depth ? visit - 1 : NULL };
	ancestry->depth++;
	return visit;
}

int call_log_walk(struct call_log *calls, struct time_span span,
	       void (*visitor)(struct visit *visit, void *context), void *context)
{
	struct ancestry *ancestries = xcalloc(calls->nr_tracks, sizeof(*ancestries));
	struct call *chunk = XNEWVEC(struct call, CALLS_PER_READ);
	int err = fflush(calls->file) || ferror(calls->file) ? cannot_keep(errno ?: ENOSPC) : 0;

	for (uint64_t left = calls->count; !err && left;) {
		size_t count = MIN(left, CALLS_PER_READ);
		ssize_t size = count * sizeof(*chunk);

		left -= count;
		if (pread(fileno(calls->file), chunk, size, left * sizeof(*chunk)) != size)
			err = cannot_keep(errno ?: EIO);
		for (const struct call *call = chunk + count; !err && call-- > chunk;) {
			struct visit *visit;

			if (call->end <= span.start || call->start >= span.end)
				continue;
			visit = descend(&ancestries[call->track], *call, span);
			visit->function = calls->functions.all[call->function];
			visitor(visit, context);
		}
	}
	for (size_t i = 0; i < calls->nr_tracks; i++)
		free(ancestries[i].visits);
	free(ancestries);
	free(chunk);
	return err;
}

void call_log_free(struct call_log *calls)
{
	if (calls->file)
		fclose(calls->file);
	free(calls->buffer);
	spots_free(&calls->spots);
	functions_free(&calls->functions);
	free(calls->tracks);
}

// SPDX-License-Identifier: GPL-2.0
#include "cli/findings.h"

#include <stdlib.h>

#include "record/output.h"

/*
 * How many threads' stacks to show: all if no thread fired the trigger, and else that thread's.
 * None if the report is about a call that has ended, the program's exit, or --all.
 */
static size_t count_threads_to_show(const struct view *view)
{
	const struct focus *focus = &view->focus;
	size_t count = view->decoder.states.count;

	if (!focus->snapshot || view->all || !strcmp(focus->snapshot->strings, TRIGGER_EXIT))
		return 0;
	if (focus->snapshot->note.cpu < 0)
		return count;
	return focus->timed ? 0 : MIN(count, 1);
}

int findings_build(struct findings *findings, struct view *view)
{
	struct decoder *decoder = &view->decoder;
	int err;

	*findings = (struct findings){ .view = view, .nr_threads = count_threads_to_show(view) };
	err = focus_find_ordinary(&view->focus, decoder);
	view_progress(view, NULL, 0);
	if (!err)
		err = profile_build(&findings->profile, decoder, &view->focus);
	if (!err && findings->nr_threads)
		err = recent_calls_find(decoder, &findings->recent);
	if (err)
		return err;
	findings->lines = lines_find(&decoder->calls.spots);
	findings->nr_differences = outline_differences(&findings->profile, findings->differences,
						       MAX_DIFFERENCES);
	return cause_find(&findings->cause, decoder, &view->focus, &findings->profile,
			  &findings->lines);
}

void findings_free(struct findings *findings)
{
	cause_free(&findings->cause);
	profile_free(&findings->profile);
	free(findings->lines.items);
	free(findings->recent);
}

// SPDX-License-Identifier: GPL-2.0
/* A timeline as folded stacks: "THREAD;CALLER;CALLEE NANOSECONDS", for the callee's own time. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/print.h"
#include "cli/timeline.h"
#include "report/tree.h"
#include "util/array.h"
#include "util/error.h"

struct folder {
	struct timeline *timeline;
	struct tree tree;
	const struct function **threads;	/* by track, a label with the thread's name */
};

static char *escape(const char *text)
{
	char *safe = printable(text);

	for (char *at = safe; (at = strchr(at, ';'));)
		*at = ':';
	return safe;
}

static void add_call(struct visit *visit, void *context)
{
	struct folder *folder = context;
	struct slicing *slicing = &folder->timeline->slicing;
	uint64_t duration = call_duration(&visit->call);
	bool hidden = duration < slicing->min_ns && visit->function->role != ROLE_GAP;
	uint32_t parent = visit->caller ? visit->caller->value :
			  tree_child(&folder->tree, TREE_ROOT, folder->threads[visit->call.track]);

	if (!visit->caller)
		tree_count(&folder->tree, parent, false, duration);
	*(hidden ? &slicing->nr_hidden : &slicing->nr_shown) += 1;
	visit->value = hidden ? parent : tree_child(&folder->tree, parent, visit->function);
	if (visit->value != parent)
		tree_count(&folder->tree, visit->value, false, duration);
}

static void put_stack(const struct folder *folder, const struct node *node)
{
	const struct node *parent = &folder->tree.nodes[node->parent];
	char *thread;

	if (node->parent) {
		put_stack(folder, parent);
		gzputc(folder->timeline->out, ';');
		gzputs(folder->timeline->out, folder->timeline->names[node->function->id]);
		return;
	}
	thread = escape(node->function->name);
	gzputs(folder->timeline->out, thread);
	free(thread);
}

static int write_stacks(struct timeline *timeline)
{
	struct call_log *calls = timeline->slicing.calls;
	struct functions threads = { 0 };
	struct folder folder = { timeline, { 0 }, XNEWVEC(const struct function *, calls->nr_tracks) };
	int err;

	for (size_t i = 0; i < calls->nr_tracks; i++)
		folder.threads[i] = functions_label(&threads, calls->tracks[i].comm[0] ?
						    calls->tracks[i].comm : "thread", ROLE_PLAIN);
	tree_init(&folder.tree);
	err = call_log_walk(calls, timeline->slicing.span, add_call, &folder);
	for (size_t i = 1; !err && i < folder.tree.count; i++) {
		const struct node *node = &folder.tree.nodes[i];

		/* A flame graph is of the threads' time, and a fiber that waits takes none. */
		if (node->own.self_ns <= 0 || node->function->role == ROLE_SUSPENDED)
			continue;
		put_stack(&folder, node);
		gzprintf(timeline->out, " %" PRId64 "\n", node->own.self_ns);
	}
	if (folder.tree.truncated)
		warning(TREE_TRUNCATED);
	tree_free(&folder.tree);
	functions_free(&threads);
	free(folder.threads);
	return err;
}

const struct timeline_form folded_form = {
	.suffix = ".folded", .escape = escape, .write = write_stacks,
	.advice = "its counts are nanoseconds",
};

// SPDX-License-Identifier: GPL-2.0
#include "report/profile.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/* The value of a visit is a node, with these flags. */
#define IS_COUNTED	(1U << 31)
#define IS_ORDINARY	(1U << 30)
#define NODE_OF(value)	((value) & (IS_ORDINARY - 1))

struct builder {
	struct profile *profile;
	const struct focus *focus;
	uint64_t first_seen;	/* the start of the earliest call on the timed track */
};

static void add_callee(struct profile *profile, struct visit *visit, uint32_t caller_value)
{
	struct tree *tree = &profile->tree;
	uint32_t parent = NODE_OF(caller_value), node = parent;
	bool ordinary = caller_value & IS_ORDINARY;
	uint64_t duration = call_duration(&visit->call);

	if (tree->nodes[parent].function != visit->function)
		node = tree_child(tree, parent, visit->function);
	if (tree->nodes[node].function == visit->function)
		tree_count(tree, node, ordinary, 1, node == parent ? 0 : duration);
	visit->value = IS_COUNTED | (caller_value & IS_ORDINARY) | node;
	if (ordinary)
		return;

	/* These are kept apart from the tree, so that its limits do not touch them. */
	profile->functions[visit->function->id].tally.calls++;
	profile->functions[visit->function->id].tally.self_ns += duration;
	if (visit->caller && (visit->caller->value & IS_COUNTED))
		profile->functions[visit->caller->function->id].tally.self_ns -= duration;
	else if (profile->top)
		profile->functions[tree->nodes[profile->top].function->id].tally.self_ns -= duration;
}

/* A fiber that waits takes no thread's time, so that is taken out of its callers again. */
static void discount(struct profile *profile, const struct visit *visit)
{
	uint64_t duration = call_duration(&visit->call);
	uint32_t node = NODE_OF(visit->caller->value);

	profile->functions[visit->caller->function->id].tally.self_ns -= duration;
	profile->tree.nodes[node].own.self_ns -= duration;
	for (; node; node = profile->tree.nodes[node].parent)
		profile->tree.nodes[node].own.total_ns -= duration;
	profile->tree.nodes[TREE_ROOT].own.total_ns -= duration;
}

static void add_any(struct visit *visit, void *context)
{
	struct builder *builder = context;

	if (visit->function->role == ROLE_SUSPENDED && visit->caller)
		discount(builder->profile, visit);
	else
		add_callee(builder->profile, visit, visit->caller ? visit->caller->value : TREE_ROOT);
}

/* The timed call and its callers reach to an end of the span. A gap cuts them into pieces. */
static bool is_timed_or_caller(const struct focus *focus, const struct visit *visit)
{
	if (!focus->function || !function_is_code(visit->function) ||
	    (visit->caller && (visit->caller->value & IS_COUNTED)))
		return false;
	return visit->call.end == focus->span.end || visit->call.start == focus->span.start ||
	       (visit->function == focus->function && visit->call.flags);
}

static void add_timed(struct visit *visit, void *context)
{
	struct builder *builder = context;
	const struct focus *focus = builder->focus;
	bool inside = visit->caller && (visit->caller->value & IS_COUNTED);

	if (visit->call.track != focus->track)
		return;
	builder->first_seen = MIN(builder->first_seen, visit->call.start);
	if (!is_timed_or_caller(focus, visit))
		add_callee(builder->profile, visit,
			   inside ? visit->caller->value : builder->profile->top);
	else if (visit->function == focus->function && visit->depth == focus->depth)
		/* Its callees count even if they reach the end too, as those of a stuck call do. */
		visit->value = IS_COUNTED | builder->profile->top;
}

static void add_ordinary(struct visit *visit, void *context)
{
	struct builder *builder = context;
	struct profile *profile = builder->profile;

	if (visit->caller && (visit->caller->value & IS_COUNTED)) {
		add_callee(profile, visit, visit->caller->value);
	} else if (focus_is_ordinary(builder->focus, visit)) {
		profile->nr_ordinary++;
		add_callee(profile, visit, IS_ORDINARY | TREE_ROOT);
	}
}

static int build_timed(struct builder *builder, struct call_log *calls)
{
	struct profile *profile = builder->profile;
	const struct focus *focus = builder->focus;
	const struct function *lost = functions_label(&calls->functions, "[gap: overwritten]",
						      ROLE_GAP);
	struct visit visit = { .call = { .start = focus->span.start, .end = focus->span.end },
			       .function = focus->function };
	int err;

	if (focus->function) {
		add_callee(profile, &visit, TREE_ROOT);
		profile->top = NODE_OF(visit.value);
	}
	builder->first_seen = focus->span.end;
	err = call_log_walk(calls, focus->span, add_timed, builder);
	if (!(focus->snapshot->note.flags & PTCAP_SNAPSHOT_COMPLETE) &&
	    builder->first_seen > focus->span.start) {
		visit.call.end = builder->first_seen;
		visit.function = lost;
		add_callee(profile, &visit, profile->top);
	}
	return err || !focus->function ? err : call_log_walk(calls, ALL_TIME, add_ordinary, builder);
}

static int compare_totals(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;

	return ORDER(b->tally.self_ns, a->tally.self_ns) ?: ORDER(a->function->id, b->function->id);
}

static uint64_t *part_of_time(struct profile *profile, const struct function *function)
{
	if (!function_is_code(function))
		return &profile->role_ns[function->role];
	return function->in_kernel ? &profile->role_ns[ROLE_KERNEL] : &profile->running_ns;
}

static void sum_up(struct profile *profile, const struct functions *functions)
{
	for (size_t i = 1; i < profile->tree.count; i++) {
		const struct node *node = &profile->tree.nodes[i];

		if (!node->recursive)
			profile->functions[node->function->id].tally.total_ns += node->own.total_ns;
	}
	for (size_t i = 0; i < functions->count; i++) {
		struct function_total total = { functions->all[i], profile->functions[i].tally };

		if (!total.tally.calls)
			continue;
		total.tally.total_ns = MAX(total.tally.total_ns, (uint64_t)total.tally.self_ns);
		*part_of_time(profile, total.function) += total.tally.self_ns;
		profile->functions[profile->nr_functions++] = total;
	}
	qsort(profile->functions, profile->nr_functions, sizeof(*profile->functions), compare_totals);
}

int profile_build(struct profile *profile, struct call_log *calls, const struct focus *focus)
{
	struct builder builder = { .profile = profile, .focus = focus };
	int err;

	/* There is one more entry, for the label of a lost start. */
	*profile = (struct profile){ .functions = xcalloc(calls->functions.count + 1,
							  sizeof(*profile->functions)) };
	tree_init(&profile->tree);
	err = focus->timed ? build_timed(&builder, calls) :
			     call_log_walk(calls, focus->span, add_any, &builder);
	sum_up(profile, &calls->functions);
	return err;
}

void profile_free(struct profile *profile)
{
	tree_free(&profile->tree);
	free(profile->functions);
}

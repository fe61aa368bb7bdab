// SPDX-License-Identifier: GPL-2.0
#include "report/profile.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/* The value of a visit is a node, with these flags. */
#define IS_COUNTED	(1U << 31)
#define IS_ORDINARY	(1U << 30)
#define IS_CALLER	(1U << 29)	/* it is a caller of the timed call */
#define IS_OUTSIDE	(1U << 28)	/* it is no part of the timed call, or is an outlier */
#define NODE_OF(value)	((value) & (IS_OUTSIDE - 1))

/*
 * Times are this inexact even with cycle counts, so a smaller remainder counts as the timed call's
 * own time and not as unexplained.
 */
#define LEAST_UNEXPLAINED_NS	2000
/*
 * An ordinary call is an outlier if it lies this many interquartile ranges above the upper
 * quartile, and also took twice the median.
 */
#define OUTLIER_RANGES		3

/* A gap cuts the timed call into pieces. */
struct piece {
	struct time_span span;
	size_t depth;
};

struct builder {
	struct profile *profile;
	const struct focus *focus;
	const struct function *unknown_caller, *recursion;
	const struct function *overwritten, *twins, *unexplained;

	const struct stretch *stretch;
	struct piece *pieces;		/* of @stretch, latest first */
	size_t nr_pieces;
	struct time_span lapped;	/* the part of the focus for which some ring is overwritten */
	uint64_t covered_ns, covered_lapped_ns;

	uint64_t *durations;		/* of the ordinary calls */
	size_t nr_durations;
	uint64_t outlier_ns;
};

static void note_wait(struct profile *profile, const struct call *call, uint32_t node)
{
	struct long_wait *waits = profile->waits;
	size_t at = BISECT(i, profile->nr_waits, call_duration(&waits[i].call) >= call_duration(call));

	if (at == MAX_WAITS)
		return;
	profile->nr_waits += profile->nr_waits < MAX_WAITS;
	memmove(waits + at + 1, waits + at, (profile->nr_waits - 1 - at) * sizeof(*waits));
	waits[at] = (struct long_wait){ *call, node };
}

/* Returns the function under which the tree has a call of @function from @parent. */
static const struct function *fold(const struct builder *builder, uint32_t parent,
				   const struct function *function)
{
	const struct node *nodes = builder->profile->tree.nodes;

	for (uint32_t up = parent; up && nodes[parent].depth >= FOLD_DEPTH; up = nodes[up].parent)
		if (nodes[up].function == function)
			return builder->recursion;
	return function;
}

/* Count @visit as a call from the function @caller, whose value is @caller_value. */
static void add_callee(struct builder *builder, struct visit *visit, const struct function *caller,
		       uint32_t caller_value)
{
	struct profile *profile = builder->profile;
	struct tree *tree = &profile->tree;
	uint32_t parent = NODE_OF(caller_value), node = parent;
	const struct function *shown = fold(builder, parent, visit->function);
	bool ordinary = caller_value & IS_ORDINARY;
	uint64_t duration = call_duration(&visit->call);

	if (tree->nodes[parent].function != shown)
		node = tree_child(tree, parent, shown);
	if (tree->nodes[node].function == shown)
		tree_count(tree, node, ordinary, node == parent ? 0 : duration);
	visit->value = IS_COUNTED | (caller_value & IS_ORDINARY) | node;
	if (ordinary)
		return;
	if (node != parent && duration > call_duration(&tree->nodes[node].longest))
		tree->nodes[node].longest = visit->call;
	if (node != parent && function_is_absence(shown))
		note_wait(profile, &visit->call, node);

	/*
	 * The totals by function are kept apart from the tree, so that they
	 * hold even if it is truncated.
	 */
	profile->functions[visit->function->id].tally.calls++;
	profile->functions[visit->function->id].tally.self_ns += duration;
	if (caller)
		profile->functions[caller->id].tally.self_ns -= duration;
}

static void add_under_caller(struct builder *builder, struct visit *visit)
{
	add_callee(builder, visit, visit->caller->function, visit->caller->value);
}

static void add_under_top(struct builder *builder, struct visit *visit)
{
	add_callee(builder, visit, builder->focus->function, builder->profile->top);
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

	if (!visit->caller)
		add_under_top(builder, visit);
	else if (visit->function->role == ROLE_SUSPENDED)
		discount(builder->profile, visit);
	else
		add_under_caller(builder, visit);
}

/*
 * Collect the pieces of the timed call. The first is the call in which the trigger's clock started.
 * After a gap, a piece is a call of the same function whose start is not seen, and which therefore
 * has been running all the while.
 */
static void find_piece(struct visit *visit, void *context)
{
	struct builder *builder = context;
	const struct stretch *stretch = builder->stretch;
	bool at_start = visit->call.start == stretch->span.start;

	visit->value = visit->caller && visit->caller->value;
	if (visit->call.track != stretch->track || visit->function != builder->focus->function ||
	    visit->value || (at_start && visit->depth < stretch->depth))
		return;
	visit->value = !visit->caller || (visit->call.flags & CALL_NO_START) ||
		       (visit->call.flags & CALL_TIMED) || at_start;
	if (visit->value)
		*ARRAY_APPEND(builder->pieces, builder->nr_pieces) =
			(struct piece){ { visit->call.start, visit->call.end }, visit->depth };
}

/* Returns the piece that @visit is, or is a caller of; or NULL. */
static const struct piece *piece_in(const struct builder *builder, const struct visit *visit)
{
	size_t at = BISECT(i, builder->nr_pieces, builder->pieces[i].span.end > visit->call.end);
	const struct piece *piece = at < builder->nr_pieces ? &builder->pieces[at] : NULL;

	if (!piece || piece->span.start < visit->call.start || piece->depth < visit->depth)
		return NULL;
	return piece;
}

static void cover(struct builder *builder, const struct call *call)
{
	builder->covered_ns += call_duration(call);
	builder->covered_lapped_ns +=
		span_length(span_overlap(builder->lapped, (struct time_span){ call->start, call->end }));
}

static void add_under_unknown_caller(struct builder *builder, struct visit *visit)
{
	struct visit unknown = { .call = visit->call, .function = builder->unknown_caller };

	unknown.call.spot = 0;
	add_under_top(builder, &unknown);
	add_callee(builder, visit, unknown.function, unknown.value);
}

static void add_timed(struct visit *visit, void *context)
{
	struct builder *builder = context;
	uint32_t caller = visit->caller ? visit->caller->value : 0;
	const struct function *function = visit->function;
	const struct piece *piece;

	if (visit->call.track != builder->stretch->track)
		return;
	if (caller & IS_COUNTED) {
		add_under_caller(builder, visit);
		return;
	}
	piece = piece_in(builder, visit);
	if (piece && piece->depth > visit->depth) {
		visit->value = IS_CALLER;
		return;
	}
	/* The probe that ends a call may lie in its caller, whose other calls are no part of it. */
	if (!piece && caller && (function_is_code(function) || caller == IS_OUTSIDE)) {
		visit->value = function->inlined ? caller : IS_OUTSIDE;
		return;
	}
	cover(builder, &visit->call);
	if (piece)
		visit->value = IS_COUNTED | builder->profile->top;
	else if (caller || !builder->focus->function || function->role == ROLE_GAP ||
		 function->role == ROLE_UNKNOWN_CALLER)
		add_under_top(builder, visit);
	else
		add_under_unknown_caller(builder, visit);
}

static void add_leftover(struct builder *builder, const struct function *label, uint64_t duration)
{
	struct visit visit = { .call.end = duration, .function = label };

	if (duration)
		add_under_top(builder, &visit);
}

/* Whatever the tracks lack of the span is shown, with its reason if that is known. */
static void add_leftovers(struct builder *builder, uint64_t resolution_ns)
{
	const struct focus *focus = builder->focus;
	uint64_t left = span_length(focus->span) - builder->covered_ns, twins = 0, lapped;

	if (focus->nr_stretches)
		twins = span_length(focus->span);
	for (size_t i = 0; i < focus->nr_stretches; i++)
		twins -= span_length(focus->stretches[i].span);
	lapped = MIN(span_length(builder->lapped) - builder->covered_lapped_ns, left);
	left -= lapped;
	twins = MIN(twins, left);
	left -= twins;
	add_leftover(builder, builder->overwritten, lapped);
	add_leftover(builder, builder->twins, twins);
	if (!focus->function || left > 2 * resolution_ns + LEAST_UNEXPLAINED_NS)
		add_leftover(builder, builder->unexplained, left);
}

static struct time_span find_lapped(const struct focus *focus, const struct cuts *cuts)
{
	struct time_span lapped = { focus->span.start, focus->span.start };

	if (focus->snapshot && (focus->snapshot->note.flags & PTCAP_SNAPSHOT_COMPLETE))
		return lapped;
	for (const struct cut *cut = cuts->all; cut < cuts->all + cuts->count; cut++)
		if (cut->cause == PTCAP_GAP_OVERWRITTEN && cut->span.start < focus->span.end)
			lapped.end = MAX(lapped.end, MIN(cut->span.end, focus->span.end));
	return lapped;
}

static int add_stretch(struct builder *builder, struct call_log *calls, const struct stretch *stretch)
{
	int err = 0;

	builder->stretch = stretch;
	builder->nr_pieces = 0;
	if (builder->focus->function)
		err = call_log_walk(calls, stretch->span, find_piece, builder);
	if (!err)
		err = call_log_walk(calls, stretch->span, add_timed, builder);
	free(builder->pieces);
	builder->pieces = NULL;
	return err;
}

static int build_timed(struct builder *builder, struct decoder *decoder)
{
	const struct focus *focus = builder->focus;
	struct visit visit = { .call = { .start = focus->span.start, .end = focus->span.end },
			       .function = focus->function };
	int err = 0;

	if (focus->function) {
		add_callee(builder, &visit, NULL, TREE_ROOT);
		builder->profile->top = NODE_OF(visit.value);
	}
	builder->lapped = find_lapped(focus, &decoder->cuts);
	for (size_t i = 0; !err && i < focus->nr_stretches; i++)
		err = add_stretch(builder, &decoder->calls, &focus->stretches[i]);
	add_leftovers(builder, decoder->resolution_ns);
	return err;
}

static void measure_ordinary(struct visit *visit, void *context)
{
	struct builder *builder = context;

	visit->value = visit->caller && visit->caller->value;
	if (visit->value)
		return;
	builder->profile->ordinary.nr_twins += focus_is_twin(builder->focus, visit);
	visit->value = focus_is_ordinary(builder->focus, visit);
	if (visit->value)
		*ARRAY_APPEND(builder->durations, builder->nr_durations) = call_duration(&visit->call);
}

static void add_ordinary(struct visit *visit, void *context)
{
	struct builder *builder = context;
	struct ordinary *ordinary = &builder->profile->ordinary;
	uint32_t caller = visit->caller ? visit->caller->value : 0;

	if (caller & IS_COUNTED) {
		add_under_caller(builder, visit);
	} else if (caller || !focus_is_ordinary(builder->focus, visit)) {
		visit->value = caller;
	} else if (call_duration(&visit->call) > builder->outlier_ns) {
		ordinary->nr_outliers++;
		visit->value = IS_OUTSIDE;
	} else {
		ordinary->count++;
		add_callee(builder, visit, NULL, IS_ORDINARY | TREE_ROOT);
	}
}

static int compare_durations(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t percentile(const struct builder *builder, unsigned int percent)
{
	return builder->durations[((builder->nr_durations - 1) * percent + 49) / 100];
}

static int build_ordinary(struct builder *builder, struct call_log *calls)
{
	struct ordinary *ordinary = &builder->profile->ordinary;
	int err = call_log_walk(calls, ALL_TIME, measure_ordinary, builder);
	uint64_t upper, range;

	if (err || !builder->nr_durations)
		return err;
	qsort(builder->durations, builder->nr_durations, sizeof(uint64_t), compare_durations);
	ordinary->p10_ns = percentile(builder, 10);
	ordinary->median_ns = percentile(builder, 50);
	ordinary->p90_ns = percentile(builder, 90);
	upper = percentile(builder, 75);
	range = upper - percentile(builder, 25);
	builder->outlier_ns = MAX(upper + OUTLIER_RANGES * range, 2 * ordinary->median_ns);
	return call_log_walk(calls, ALL_TIME, add_ordinary, builder);
}

static int compare_totals(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;

	return ORDER(b->tally.self_ns, a->tally.self_ns) ?: ORDER(a->function->id, b->function->id);
}

static uint64_t *part_of_time(struct profile *profile, const struct function *function)
{
	if (function->role == ROLE_UNKNOWN_CALLER)
		return &profile->role_ns[ROLE_UNEXPLAINED];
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

int profile_build(struct profile *profile, struct decoder *decoder, const struct focus *focus)
{
	struct functions *functions = &decoder->calls.functions;
	struct builder builder = {
		.profile = profile, .focus = focus,
		.unknown_caller = functions_unknown_caller(functions),
		.recursion = functions_label(functions, RECURSION, ROLE_PLAIN),
		.overwritten = functions_gap(functions, ptcap_gap_name(PTCAP_GAP_OVERWRITTEN)),
		.twins = functions_label(functions, "[unexplained: twins]", ROLE_UNEXPLAINED),
		.unexplained = functions_label(functions, "[unexplained]", ROLE_UNEXPLAINED) };
	int err;

	*profile = (struct profile){ .functions = xcalloc(functions->count,
							  sizeof(*profile->functions)) };
	tree_init(&profile->tree);
	if (focus->timed)
		err = build_timed(&builder, decoder);
	else
		err = call_log_walk(&decoder->calls, focus->span, add_any, &builder);
	if (!err && focus->function)
		err = build_ordinary(&builder, &decoder->calls);
	free(builder.durations);
	sum_up(profile, functions);
	return err;
}

int profile_build_for_track(struct profile *profile, struct decoder *decoder, uint32_t track,
			    struct time_span span)
{
	const struct focus focus = { .span = span, .timed = true, .stretches = { { track, span, 0 } },
				     .nr_stretches = 1 };

	return profile_build(profile, decoder, &focus);
}

void profile_free(struct profile *profile)
{
	tree_free(&profile->tree);
	free(profile->functions);
}

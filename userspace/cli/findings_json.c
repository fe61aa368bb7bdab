// SPDX-License-Identifier: GPL-2.0
/* The report as JSON. docs/report.md lists its keys. */
#include "cli/findings.h"
#include "cli/json.h"
#include "util/array.h"

#define TREE_ROWS 200

static struct json_object *add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

static struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static struct json_object *append_tally(struct json_object *array, const struct function *function,
					const struct tally *tally)
{
	struct json_object *object = append_object(array);

	json_add_text(object, "name", function->name);
	json_add_text(object, "file", function->object ? function->object->path : NULL);
	json_add_uint(object, "calls", tally->calls);
	json_add_int(object, "self_ns", tally->self_ns);
	json_add_uint(object, "total_ns", tally->total_ns);
	return object;
}

static void add_totals(struct json_object *report, const struct profile *profile)
{
	static const char *const keys[ROLE_PLAIN] = {
		[ROLE_KERNEL] = "kernel_ns", [ROLE_SLEEPING] = "sleeping_ns",
		[ROLE_PREEMPTED] = "preempted_ns", [ROLE_SUSPENDED] = "suspended_ns",
		[ROLE_GAP] = "gap_ns",
	};
	struct json_object *functions, *gaps;

	json_add_uint(report, "running_ns", profile->running_ns);
	for (size_t i = 0; i < ROLE_PLAIN; i++)
		json_add_uint(report, keys[i], profile->role_ns[i]);
	functions = add_array(report, "functions");
	gaps = add_array(report, "gaps");
	for (size_t i = 0; i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];

		if (function_is_code(total->function) || total->function->role == ROLE_GAP)
			append_tally(function_is_code(total->function) ? functions : gaps,
				     total->function, &total->tally);
	}
}

static void add_tree(struct json_object *array, const struct profile *profile)
{
	struct row rows[TREE_ROWS];
	size_t count = outline_tree(profile, rows, ARRAY_SIZE(rows));

	for (size_t i = 0; i < count; i++) {
		const struct node *node = &profile->tree.nodes[rows[i].node];

		json_add_uint(append_tally(array, node->function, &node->own), "depth",
			      node->depth - 1);
	}
}

static void add_differences(struct json_object *array, const struct findings *findings)
{
	const struct node *nodes = findings->profile.tree.nodes;

	for (size_t i = 0; i < findings->nr_differences; i++) {
		const struct node *node = &nodes[findings->differences[i]];
		struct json_object *object = append_tally(array, node->function, &node->own);

		json_add_text(object, "caller",
			      node->parent ? nodes[node->parent].function->name : NULL);
		json_add_uint(object, "ordinary_calls", node->ordinary.calls);
		json_add_uint(object, "ordinary_total_ns", node->ordinary.total_ns);
	}
}

static void add_thread(struct json_object *object, const struct thread_state *state,
		       const struct recent_calls *recent)
{
	struct json_object *stack, *calls;

	json_add_int(object, "tid", state->tid);
	json_add_text(object, "name", state->comm[0] ? state->comm : NULL);
	json_add_text(object, "state", !state->traced ? NULL : !state->absence ? "running" :
		      state->absence->role == ROLE_SLEEPING ? "sleeping" : "preempted");
	stack = add_array(object, "stack");
	for (size_t i = 0; i < state->nr_frames; i++)
		json_object_array_add(stack, json_text(state->frames[i]->name));
	calls = add_array(object, "last_calls");
	for (size_t i = recent->count; i--;) {
		struct json_object *call = append_object(calls);

		json_add_text(call, "name", recent->calls[i].function->name);
		json_add_uint(call, "time", recent->calls[i].start);
		json_add_uint(call, "calls", recent->calls[i].count);
	}
}

void findings_print_json(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	const struct focus *focus = &findings->view->focus;
	const struct decoder *decoder = &findings->view->decoder;
	struct json_object *report = json_object_new_object(), *threads;

	json_add_uint(report, "snapshot", focus->number);
	json_add_text(report, "trigger", focus->snapshot ? focus->snapshot->strings : NULL);
	json_add_text(report, "function", focus->function ? focus->function->name : NULL);
	json_add_uint(report, "start", focus->span.start);
	json_add_uint(report, "duration_ns", focus->span.end - focus->span.start);
	json_add_uint(report, "resolution_ns", decoder->resolution_ns);
	add_totals(report, profile);
	add_tree(add_array(report, "tree"), profile);
	json_add_uint(report, "ordinary_calls", profile->nr_ordinary);
	json_add_uint(report, "ordinary_total_ns", profile->tree.nodes[TREE_ROOT].ordinary.total_ns);
	add_differences(add_array(report, "differences"), findings);
	threads = add_array(report, "threads");
	for (size_t i = 0; i < findings->nr_threads; i++)
		add_thread(append_object(threads), &decoder->states.threads[i], &findings->recent[i]);
	puts(json_indented(report));
	json_object_put(report);
}

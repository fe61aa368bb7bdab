// SPDX-License-Identifier: GPL-2.0
/* The report as JSON. ptcap(1) lists its keys. */
#include <stdlib.h>

#include "cli/findings.h"
#include "cli/json.h"
#include "cli/print_details.h"
#include "report/waker.h"
#include "util/array.h"

#define TREE_ROWS	200
#define LINE_ROWS	100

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

static void add_source(struct json_object *object, const char *key, struct source source)
{
	char *text = source.file ? xasprintf("%s:%u", source.file, source.line) : NULL;

	json_add_text(object, key, text);
	free(text);
}

static struct json_object *append_tally(struct json_object *array, const struct function *function,
					const struct tally *tally)
{
	struct json_object *object = append_object(array);

	json_add_text(object, "name", function->name);
	json_add_text(object, "file", function->object ? function->object->path : NULL);
	add_source(object, "source", function_source(function));
	json_add_bool(object, "inlined", function->inlined);
	if (function->syscall)
		json_add_text(object, "syscall", function->syscall);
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
		[ROLE_GAP] = "gap_ns", [ROLE_UNEXPLAINED] = "unexplained_ns",
	};
	struct json_object *functions, *gaps;

	json_add_uint(report, "running_ns", profile->running_ns);
	for (size_t i = 0; i < ROLE_PLAIN; i++)
		if (keys[i])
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

static void add_tree(struct json_object *array, const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	struct outline outline = outline_tree(profile, findings->full ? 0 : TREE_ROWS);

	for (size_t i = 0; i < outline.count; i++) {
		const struct node *node = &profile->tree.nodes[outline.rows[i].node];

		json_add_uint(append_tally(array, node->function, &node->own), "depth",
			      node->depth - 1);
	}
	free(outline.rows);
}

static void add_lines(struct json_object *array, const struct findings *findings)
{
	for (size_t i = 0; i < findings->lines.count && (findings->full || i < LINE_ROWS); i++) {
		const struct line_total *line = &findings->lines.items[i];
		struct json_object *object = append_object(array);

		add_source(object, "source", line->source);
		json_add_text(object, "function", line->function->name);
		json_add_uint(object, "self_ns", line->self_ns);
	}
}

static void add_ordinary(struct json_object *report, const struct profile *profile)
{
	const struct ordinary *ordinary = &profile->ordinary;

	json_add_uint(report, "ordinary_calls", ordinary->count);
	json_add_uint(report, "ordinary_total_ns", profile->tree.nodes[TREE_ROOT].ordinary.total_ns);
	json_add_uint(report, "ordinary_median_ns", ordinary->median_ns);
	json_add_uint(report, "ordinary_p10_ns", ordinary->p10_ns);
	json_add_uint(report, "ordinary_p90_ns", ordinary->p90_ns);
	json_add_uint(report, "ordinary_outliers", ordinary->nr_outliers);
	json_add_uint(report, "ordinary_twins", ordinary->nr_twins);
}

static const char *state_name(const struct function *absence)
{
	if (absence->role == ROLE_SUSPENDED)
		return "suspended";
	return absence->role == ROLE_SLEEPING ? "sleeping" : "preempted";
}

/* The waker's "functions" are the stack under which most of its time went, innermost first. */
static struct json_object *describe_waker(const struct waker *waker)
{
	struct json_object *object = json_object_new_object(), *functions;
	uint32_t node = waker->traced ? trail_follow_time(&waker->profile) : TREE_ROOT;
	struct trail trail = { 0 };

	json_add_int(object, "tid", waker->tid);
	json_add_text(object, "name", waker->name);
	functions = add_array(object, "functions");
	if (node)
		trail = trail_to_node(&waker->profile, node);
	for (size_t i = trail.count; i--;)
		json_object_array_add(functions, json_text(trail.frames[i].function->name));
	trail_free(&trail);
	return object;
}

static int add_wait(struct json_object *object, const struct findings *findings,
		    const struct long_wait *wait)
{
	struct decoder *decoder = &findings->view->decoder;
	const struct wait *logged = schedule_wait(decoder->schedule, wait->call.wait);
	struct trail trail = trail_to_node(&findings->profile, wait->node);
	const struct function *kernel = trail.kernel;
	struct json_object *stack;
	struct waker waker;
	int err = waker_find(&waker, decoder, &trail, &wait->call);

	if (logged && logged->syscall >= 0)
		kernel = functions_syscall(&decoder->calls.functions, logged->syscall);
	json_add_text(object, "state", state_name(trail.label));
	json_add_uint(object, "duration_ns", call_duration(&wait->call));
	stack = add_array(object, "stack");
	for (size_t i = trail.count; i--;)
		json_object_array_add(stack, json_text(trail.frames[i].function->name));
	json_add_text(object, "syscall", kernel ? kernel->syscall : NULL);
	json_object_object_add(object, "by",
			       !err && waker.kind >= WAKER_THREAD ? describe_waker(&waker) : NULL);
	json_add_bool(object, "by_interrupt", waker.kind == WAKER_INTERRUPT);
	waker_free(&waker);
	trail_free(&trail);
	return err;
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

static void add_thread(struct json_object *object, const struct findings *findings, size_t index)
{
	const struct decoder *decoder = &findings->view->decoder;
	const struct thread_state *state = &decoder->states.threads[index];
	const struct recent_calls *recent = &findings->recent[index];
	const char *doing = state->absence ? state_name(state->absence) : "running";
	struct json_object *stack, *frames, *calls;

	json_add_int(object, "tid", state->tid);
	json_add_text(object, "name", state->comm[0] ? state->comm : NULL);
	json_add_text(object, "state", state->traced ? doing : NULL);
	stack = add_array(object, "stack");
	frames = add_array(object, "frames");
	for (size_t i = 0; i < state->stack.count; i++) {
		const struct stack_entry *entry = &state->stack.entries[i];
		struct json_object *frame = append_object(frames);

		json_object_array_add(stack, json_text(entry->function->name));
		json_add_text(frame, "name", entry->function->name);
		add_source(frame, "source", spot_source(&decoder->calls.spots, entry->spot));
		json_add_bool(frame, "inlined", entry->function->inlined);
	}
	calls = add_array(object, "last_calls");
	for (size_t i = recent->count; i--;) {
		struct json_object *call = append_object(calls);

		json_add_text(call, "name", recent->calls[i].function->name);
		json_add_uint(call, "time", recent->calls[i].start);
		json_add_uint(call, "calls", recent->calls[i].count);
	}
}

int findings_print_json(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	const struct focus *focus = &findings->view->focus;
	const struct decoder *decoder = &findings->view->decoder;
	struct json_object *report = json_object_new_object(), *threads, *waits;
	int err = 0;

	json_add_text(report, "cause", findings->cause.text);
	json_add_uint(report, "snapshot", focus->number);
	json_add_text(report, "trigger", focus->snapshot ? focus->snapshot->strings : NULL);
	details_add_json(report, focus->snapshot ? &focus->snapshot->details : &(struct snapshot_details){ 0 });
	json_add_text(report, "function", focus->function ? focus->function->name : NULL);
	json_add_uint(report, "start", focus->span.start);
	json_add_uint(report, "duration_ns", focus->span.end - focus->span.start);
	json_add_uint(report, "resolution_ns", decoder->resolution_ns);
	add_totals(report, profile);
	add_tree(add_array(report, "tree"), findings);
	add_lines(add_array(report, "lines"), findings);
	waits = add_array(report, "waits");
	for (size_t i = 0; !err && i < profile->nr_waits; i++)
		err = add_wait(append_object(waits), findings, &profile->waits[i]);
	add_ordinary(report, profile);
	add_differences(add_array(report, "differences"), findings);
	threads = add_array(report, "threads");
	for (size_t i = 0; i < findings->nr_threads; i++)
		add_thread(append_object(threads), findings, i);
	if (!err)
		puts(json_indented(report));
	json_object_put(report);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* The report as one screen of text. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/findings.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/numbers.h"

#define TREE_ROWS	16
#define FUNCTION_ROWS	6
#define STACK_ROWS	14
/* With several threads, each gets only this many recent calls, so that all fit on a screen. */
#define SHORT_RECENT	4
#define MAX_TWINS	6
#define MAX_NAME	72

/* A template's name can fill a screen. Its ends say the most. */
static void put_name(const struct function *function)
{
	size_t len = strlen(function->name);
	char *cut = len <= MAX_NAME ? xstrdup(function->name) :
		    xasprintf("%.*s...%s", MAX_NAME / 2, function->name,
			      function->name + len - (MAX_NAME / 2 - 3));
	char *safe = printable(cut);

	fputs(safe, stdout);
	free(safe);
	free(cut);
}

/* Frees @text. */
static void put_text(char *text)
{
	char *safe = printable(text);

	fputs(safe, stdout);
	free(safe);
	free(text);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static double percent(const struct profile *profile, uint64_t time)
{
	return 100.0 * time / MAX(profile->tree.nodes[TREE_ROOT].own.total_ns, 1);
}

static void print_time(const struct profile *profile)
{
	static const char *const words[ROLE_PLAIN] = {
		[ROLE_KERNEL] = "in the kernel", [ROLE_SLEEPING] = "sleeping",
		[ROLE_PREEMPTED] = "preempted", [ROLE_SUSPENDED] = "suspended",
		[ROLE_GAP] = "in gaps",
	};

	printf("%s in user code", DURATION_TEXT(profile->running_ns));
	for (size_t i = 0; i < ROLE_PLAIN; i++)
		if (profile->role_ns[i])
			printf(", %s %s", DURATION_TEXT(profile->role_ns[i]), words[i]);
	puts(profile->role_ns[ROLE_SLEEPING] || profile->role_ns[ROLE_PREEMPTED] ||
	     profile->role_ns[ROLE_SUSPENDED] ? "" : ", none off the CPU");
	for (size_t i = 0; i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];

		if (total->function->role == ROLE_GAP)
			printf("%s: %" PRIu64 " time%s, %s in all\n", total->function->name,
			       total->tally.calls, plural(total->tally.calls),
			       DURATION_TEXT(total->tally.self_ns));
	}
}

static void print_tree(const struct profile *profile)
{
	struct row rows[TREE_ROWS];
	size_t count = outline_tree(profile, rows, ARRAY_SIZE(rows));

	printf("\n%9s %6s %9s  %s\n", "Total", "", "Calls", "Call tree");
	for (const struct row *row = rows; row < rows + count; row++) {
		const struct node *node = &profile->tree.nodes[row->node];

		printf("%9s %5.1f%% %9" PRIu64 "  %*s", DURATION_TEXT(node->own.total_ns),
		       percent(profile, node->own.total_ns), node->own.calls, 2 * row->indent, "");
		if (row->skipped)
			printf("(%u levels) ", row->skipped);
		put_name(node->function);
		putchar('\n');
	}
}

static void print_functions(const struct profile *profile)
{
	size_t left = FUNCTION_ROWS;

	printf("\n%9s %6s %9s  %s\n", "Self", "", "Calls", "Function");
	for (size_t i = 0; left && i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];

		if (!function_is_code(total->function) || total->tally.self_ns <= 0)
			continue;
		printf("%9s %5.1f%% %9" PRIu64 "  ", DURATION_TEXT(total->tally.self_ns),
		       percent(profile, total->tally.self_ns), total->tally.calls);
		put_name(total->function);
		putchar('\n');
		left--;
	}
}

static void print_difference(const struct profile *profile, const struct node *node)
{
	const struct node *caller = &profile->tree.nodes[node->parent];

	if (caller->function && caller->function->role == ROLE_KERNEL)
		caller = &profile->tree.nodes[caller->parent];
	printf("%9s  ", DURATION_TEXT(node->own.total_ns));
	put_name(node->function);
	if (caller->function) {
		fputs(function_is_code(node->function) ? " from " : " in ", stdout);
		put_name(caller->function);
	}
	printf(", %" PRIu64 " time%s; ", node->own.calls, plural(node->own.calls));
	if (node->ordinary.calls)
		printf("usually %.3g, for %s\n", (double)node->ordinary.calls / profile->nr_ordinary,
		       DURATION_TEXT(node->ordinary.total_ns / profile->nr_ordinary));
	else
		puts("they never did");
}

static void print_differences(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	uint64_t count = profile->nr_ordinary;

	if (!count) {
		puts("\nThe trace has no ordinary call to compare this one with.");
		return;
	}
	printf("\n%" PRIu64 " ordinary call%s took %s%s. %s\n", count, plural(count),
	       DURATION_TEXT(profile->tree.nodes[profile->top].ordinary.total_ns / count),
	       count == 1 ? "" : " on average",
	       findings->nr_differences ? "What this one did differently:" :
					  "Nothing in this one stands out.");
	for (size_t i = 0; i < findings->nr_differences; i++)
		print_difference(profile, &profile->tree.nodes[findings->differences[i]]);
}

static void print_stack(const struct thread_state *state)
{
	for (size_t i = 0, rows = 0; i < state->nr_frames; rows++) {
		size_t first = i;

		if (rows == STACK_ROWS) {
			printf("  and %zu more; see --json\n", state->nr_frames - i);
			return;
		}
		while (i < state->nr_frames && state->frames[i] == state->frames[first])
			i++;
		printf("  #%-3zu", first);
		put_name(state->frames[first]);
		if (i - first > 1)
			printf(", %zu times", i - first);
		putchar('\n');
	}
	if (!state->nr_frames)
		puts("  The trace does not tell its stack.");
}

static void print_recent(const struct recent_calls *recent, size_t most, uint64_t now)
{
	size_t count = MIN(recent->count, most), least = SIZE_MAX;

	for (size_t i = 0; i < count; i++)
		least = MIN(least, recent->calls[i].depth);
	if (count)
		puts("  Last calls, and how long before the snapshot:");
	while (count--) {
		const struct recent_call *call = &recent->calls[count];

		printf("%11s  %*s", DURATION_TEXT(now - call->start), 2 * (int)(call->depth - least),
		       "");
		put_name(call->function);
		if (call->count > 1)
			printf(", %" PRIu64 " times", call->count);
		putchar('\n');
	}
}

static bool look_alike(const struct findings *findings, size_t left, size_t right)
{
	const struct thread_state *states = findings->view->decoder.states.threads;
	const struct thread_state *a = &states[left], *b = &states[right];
	const struct recent_calls *of_a = &findings->recent[left], *of_b = &findings->recent[right];

	if (a->absence != b->absence || a->nr_frames != b->nr_frames ||
	    MIN(of_a->count, SHORT_RECENT) != MIN(of_b->count, SHORT_RECENT))
		return false;
	for (size_t i = 0; i < a->nr_frames; i++)
		if (a->frames[i] != b->frames[i])
			return false;
	for (size_t i = 0; i < MIN(of_a->count, SHORT_RECENT); i++)
		if (of_a->calls[i].function != of_b->calls[i].function)
			return false;
	return true;
}

static void print_thread(const struct findings *findings, size_t index)
{
	const struct thread_state *state = &findings->view->decoder.states.threads[index];
	uint64_t now = findings->view->focus.snapshot->note.time;

	printf("\nThread %d", state->tid);
	if (state->comm[0])
		put_text(xasprintf(" (%s)", state->comm));
	if (state->absence)
		printf(", %s for %s", state->absence->role == ROLE_SLEEPING ? "sleeping" : "preempted",
		       DURATION_TEXT(now - MIN(now, state->absent_since)));
	puts(":");
	print_stack(state);
	print_recent(&findings->recent[index], findings->nr_threads > 1 ? SHORT_RECENT : MAX_RECENT,
		     now);
}

/* The idle workers of a pool would push the threads that matter off the screen. */
static void print_threads(const struct findings *findings)
{
	bool *shown = xcalloc(findings->nr_threads, sizeof(*shown));

	for (size_t i = 0; i < findings->nr_threads; i++) {
		size_t twins = 0;

		if (shown[i])
			continue;
		print_thread(findings, i);
		for (size_t other = i + 1; other < findings->nr_threads; other++) {
			if (shown[other] || !look_alike(findings, i, other))
				continue;
			shown[other] = true;
			if (twins++ < MAX_TWINS)
				printf("%s %d", twins > 1 ? "," : "  The same stack and calls: thread",
				       findings->view->decoder.states.threads[other].tid);
		}
		if (twins > MAX_TWINS)
			printf(" and %zu more", twins - MAX_TWINS);
		if (twins)
			putchar('\n');
	}
	free(shown);
}

void findings_print(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	const struct focus *focus = &findings->view->focus;

	put_text(view_title(findings->view));
	putchar('\n');
	if (profile->nr_functions)
		print_time(profile);
	else
		puts("The trace has no calls there.");
	if (profile->nr_functions && (focus->timed || !findings->nr_threads)) {
		print_tree(profile);
		if (focus->function)
			print_differences(findings);
	}
	print_threads(findings);
	if (profile->running_ns || profile->role_ns[ROLE_KERNEL])
		print_functions(profile);
}

// SPDX-License-Identifier: GPL-2.0
/* The report as one screen of text. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/findings.h"
#include "cli/print.h"
#include "cli/print_details.h"
#include "util/array.h"
#include "util/numbers.h"

#define TREE_ROWS	14
#define FUNCTION_ROWS	4
#define LINE_ROWS	3
#define STACK_ROWS	14
/* With several threads, each gets only this many recent calls, so that all fit on a screen. */
#define SHORT_RECENT	4
#define MAX_TWINS	6
/* A cycle of recursion with up to so many frames is folded. */
#define MAX_CYCLE	12
/* A row of self time needs a hundredth of all the time. */
#define LEAST_PERCENT	1

/* Frees @text. */
static void put_text(char *text)
{
	char *safe = printable(text);

	fputs(safe, stdout);
	free(safe);
	free(text);
}

static void put_line(const char *text)
{
	put_text(xstrdup(text));
	putchar('\n');
}

static void put_name(const struct findings *findings, const struct function *function)
{
	if (function->syscall)
		printf("[syscall %s]", function->syscall);
	else
		put_text(xstrdup(findings->full ? function->name : function->short_name));
}

static void put_source(const struct findings *findings, struct source source)
{
	if (source.file)
		put_text(xasprintf("  %s:%u", findings->full ? source.file : lbasename(source.file),
				   source.line));
}

static void put_function(const struct findings *findings, const struct function *function,
			 struct source source)
{
	put_name(findings, function);
	if (function->inlined)
		fputs(" (inlined)", stdout);
	put_source(findings, source);
}

/* Inlined code gets no count: how often it is entered says nothing of how often it is called. */
static void put_row(const struct findings *findings, uint64_t time, const struct function *function,
		    uint64_t calls)
{
	const struct node *root = &findings->profile.tree.nodes[TREE_ROOT];

	printf("%9s %5.1f%% ", DURATION_TEXT(time), 100.0 * time / MAX(root->own.total_ns, 1));
	if (function && !function->inlined)
		printf("%9" PRIu64 "  ", calls);
	else
		printf("%9s  ", "");
}

static bool is_worth_a_row(const struct findings *findings, int64_t time)
{
	const struct profile *profile = &findings->profile;
	uint64_t whole = findings->view->focus.timed ? profile->tree.nodes[TREE_ROOT].own.total_ns :
						       profile->running_ns;

	return time > 0 && (findings->full || (uint64_t)time >= whole / 100 * LEAST_PERCENT);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_time(const struct profile *profile)
{
	static const char *const words[ROLE_PLAIN] = {
		[ROLE_KERNEL] = "in the kernel", [ROLE_SLEEPING] = "sleeping",
		[ROLE_PREEMPTED] = "preempted", [ROLE_SUSPENDED] = "suspended",
		[ROLE_GAP] = "in gaps", [ROLE_UNEXPLAINED] = "unexplained",
	};
	bool all_on_cpu = true;

	printf("%s in user code", DURATION_TEXT(profile->running_ns));
	for (size_t i = 0; i < ROLE_PLAIN; i++)
		if (profile->role_ns[i])
			printf(", %s %s", DURATION_TEXT(profile->role_ns[i]), words[i]);
	for (size_t i = ROLE_SLEEPING; i < ROLE_PLAIN; i++)
		all_on_cpu &= !profile->role_ns[i];
	puts(all_on_cpu ? ", none off the CPU" : "");
	for (size_t i = 0; i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];

		if (total->function->role == ROLE_GAP)
			printf("%s: %" PRIu64 " time%s, %s in all\n", total->function->name,
			       total->tally.calls, plural(total->tally.calls),
			       DURATION_TEXT(total->tally.self_ns));
	}
}

static void print_tree(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	struct outline outline = outline_tree(profile, findings->full ? 0 : TREE_ROWS);

	printf("\n%9s %6s %9s  %s\n", "Total", "", "Calls", "Call tree");
	for (size_t i = 0; i < outline.count; i++) {
		const struct row *row = &outline.rows[i];
		const struct node *node = &profile->tree.nodes[row->node];

		put_row(findings, node->own.total_ns, node->function, node->own.calls);
		printf("%*s", 2 * row->indent, "");
		if (row->skipped)
			printf("(%u level%s) ", row->skipped, plural(row->skipped));
		put_function(findings, node->function, function_source(node->function));
		putchar('\n');
	}
	free(outline.rows);
}

static void print_functions(const struct findings *findings)
{
	const struct profile *profile = &findings->profile;
	size_t rows = 0;

	for (size_t i = 0; (findings->full || rows < FUNCTION_ROWS) && i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];

		if (!function_is_code(total->function) || !is_worth_a_row(findings, total->tally.self_ns))
			continue;
		if (!rows++)
			printf("\n%9s %6s %9s  %s\n", "Self", "", "Calls", "Function");
		put_row(findings, total->tally.self_ns, total->function, total->tally.calls);
		put_function(findings, total->function, function_source(total->function));
		putchar('\n');
	}
}

static void print_lines(const struct findings *findings)
{
	for (size_t i = 0; (findings->full || i < LINE_ROWS) && i < findings->lines.count; i++) {
		const struct line_total *line = &findings->lines.items[i];

		if (!is_worth_a_row(findings, line->self_ns))
			break;
		if (!i)
			printf("\n%9s %6s %9s  %s\n", "Self", "", "", "Line");
		put_row(findings, line->self_ns, NULL, 0);
		put_text(xasprintf("%s:%u in ", findings->full ? line->source.file :
				   lbasename(line->source.file), line->source.line));
		put_name(findings, line->function);
		putchar('\n');
	}
}

static void print_difference(const struct findings *findings, const struct node *node)
{
	const struct profile *profile = &findings->profile;
	const struct node *caller = &profile->tree.nodes[node->parent];
	uint64_t count = profile->ordinary.count;

	if (caller->function && caller->function->role == ROLE_KERNEL)
		caller = &profile->tree.nodes[caller->parent];
	printf("%9s  ", DURATION_TEXT(node->own.total_ns));
	put_name(findings, node->function);
	if (caller->function) {
		fputs(function_is_code(node->function) && !node->function->inlined ? " from " : " in ",
		      stdout);
		put_name(findings, caller->function);
	}
	if (!node->function->inlined)
		printf(", %" PRIu64 " time%s", node->own.calls, plural(node->own.calls));
	if (!node->ordinary.calls)
		puts("; they never did");
	else if (node->function->inlined)
		printf("; usually %s\n", DURATION_TEXT(node->ordinary.total_ns / count));
	else
		printf("; usually %.3g, for %s\n", (double)node->ordinary.calls / count,
		       DURATION_TEXT(node->ordinary.total_ns / count));
}

static void print_differences(const struct findings *findings)
{
	const struct ordinary *ordinary = &findings->profile.ordinary;
	uint64_t count = ordinary->count + ordinary->nr_outliers;

	putchar('\n');
	if (ordinary->nr_twins)
		printf("%" PRIu64 " call%s cannot be told from others that waited at the same place, "
		       "and %s left out.\n", ordinary->nr_twins, plural(ordinary->nr_twins),
		       ordinary->nr_twins == 1 ? "is" : "are");
	if (!count) {
		puts("The trace has no ordinary call to compare this one with.");
		return;
	}
	printf("%" PRIu64 " ordinary call%s took %s", count, plural(count),
	       DURATION_TEXT(ordinary->median_ns));
	if (count > 1)
		printf(" (median; 80%% from %s to %s)", DURATION_TEXT(ordinary->p10_ns),
		       DURATION_TEXT(ordinary->p90_ns));
	puts(findings->nr_differences ? ". What this one did differently:" :
					". Nothing that can be compared stands out.");
	for (size_t i = 0; i < findings->nr_differences; i++)
		print_difference(findings, &findings->profile.tree.nodes[findings->differences[i]]);
}

/* Returns the number of frames from @first on that are turns of one cycle, whose length is *@period. */
static size_t find_cycle(const struct backtrace *stack, size_t first, size_t *period)
{
	size_t best = 1;

	*period = 1;
	for (size_t length = 1; length <= MAX_CYCLE; length++) {
		size_t end = first + length, covered;

		while (end < stack->count &&
		       stack->entries[end].function == stack->entries[end - length].function)
			end++;
		covered = (end - first) / length * length;
		if (covered >= 2 * length && covered >= best + length) {
			best = covered;
			*period = length;
		}
	}
	return best;
}

static void print_frame(const struct findings *findings, const struct backtrace *stack, size_t index)
{
	const struct stack_entry *entry = &stack->entries[index];

	printf("  #%-2zu ", index);
	put_function(findings, entry->function,
		     spot_source(&findings->view->decoder.calls.spots, entry->spot));
}

static void print_stack(const struct findings *findings, const struct backtrace *stack)
{
	for (size_t i = 0, rows = 0; i < stack->count;) {
		size_t period, count = find_cycle(stack, i, &period);

		if (rows >= STACK_ROWS && !findings->full) {
			printf("  and %zu more; see --full\n", stack->count - i);
			return;
		}
		for (size_t member = 0; member < period; member++, rows++) {
			print_frame(findings, stack, i + member);
			if (period == 1 && count > 1)
				printf(", %zu times", count);
			putchar('\n');
		}
		if (period > 1)
			printf("      these %zu call each other, %zu times over\n", period, count / period);
		i += count;
	}
	if (!stack->count)
		puts("  The trace does not tell its stack.");
}

static void print_recent(const struct findings *findings, const struct recent_calls *recent,
			 uint64_t now)
{
	size_t count = MIN(recent->count, findings->nr_threads > 1 ? SHORT_RECENT : MAX_RECENT);
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < count; i++)
		least = MIN(least, recent->calls[i].depth);
	if (count)
		puts("  Last calls, and how long before the snapshot:");
	while (count--) {
		const struct recent_call *call = &recent->calls[count];

		printf("%11s  %*s", DURATION_TEXT(now - call->start), 2 * (int)(call->depth - least),
		       "");
		put_name(findings, call->function);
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

	if (a->absence != b->absence || a->stack.count != b->stack.count ||
	    MIN(of_a->count, SHORT_RECENT) != MIN(of_b->count, SHORT_RECENT))
		return false;
	for (size_t i = 0; i < a->stack.count; i++)
		if (a->stack.entries[i].function != b->stack.entries[i].function)
			return false;
	for (size_t i = 0; i < MIN(of_a->count, SHORT_RECENT); i++)
		if (of_a->calls[i].function != of_b->calls[i].function)
			return false;
	return true;
}

static void print_thread(const struct findings *findings, size_t index)
{
	const struct thread_state *state = &findings->view->decoder.states.threads[index];
	uint64_t now = findings->view->decoder.snapshot->note.time;

	printf("\nThread %d", state->tid);
	if (state->comm[0])
		put_text(xasprintf(" (%s)", state->comm));
	if (state->absence)
		printf(", %s for %s", state->absence->role == ROLE_SLEEPING ? "sleeping" : "preempted",
		       DURATION_TEXT(now - MIN(now, state->absent_since)));
	puts(":");
	print_stack(findings, &state->stack);
	print_recent(findings, &findings->recent[index], now);
}

/*
 * Threads that look alike are printed once, or the idle workers of a pool would push the threads
 * that matter off the screen.
 */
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
	bool has_tree = profile->nr_functions && (focus->timed || !findings->nr_threads);
	bool crashed = !has_tree && focus->snapshot &&
		       (focus->snapshot->note.flags & PTCAP_SNAPSHOT_SIGNAL);

	put_line(findings->cause.text);
	for (size_t i = 0; i < findings->cause.nr_details; i++)
		put_line(findings->cause.details[i]);
	putchar('\n');
	put_text(view_title(findings->view));
	putchar('\n');
	if (focus->snapshot)
		details_print(&focus->snapshot->details, "", "\n");
	if (profile->nr_functions)
		print_time(profile);
	if (has_tree)
		print_tree(findings);
	if (has_tree && focus->function)
		print_differences(findings);
	print_threads(findings);
	if (!crashed) {
		print_functions(findings);
		print_lines(findings);
	}
	if (findings->cause.advice) {
		putchar('\n');
		put_line(findings->cause.advice);
	}
}

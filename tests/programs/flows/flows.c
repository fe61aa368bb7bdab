// SPDX-License-Identifier: GPL-2.0
/*
 * usage: flows SEED ROUNDS
 * Takes a random walk through each kind of control flow, and prints "STACK DEPTH NAME" for
 * each call of a step_ function. DEPTH is the number of those that are among its callers.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "throw.h"

#define MAX_DEPTH	7
#define MAX_LOG		(1 << 20)
#define NR_FIBERS	3
#define FIBER_STACK	(256 << 10)

#define STEP(name) static __attribute__((noipa)) void step_##name(int depth)
#define LOG() (entries[nr_entries++ % MAX_LOG] = (struct entry){ current, depth, __func__ })
/* This keeps the call before it from being a tail call. */
#define NO_TAIL() __asm__ volatile("")

static struct entry {
	int stack, depth;
	const char *name;
} entries[MAX_LOG];
static size_t nr_entries;
static unsigned long long state;
/* The first is main's. */
static ucontext_t contexts[1 + NR_FIBERS];
static int current, passed_depth, bounces;
static sigjmp_buf *target;

static void walk(int depth);

static unsigned int draw(unsigned int bound)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 33) % bound;
}

STEP(leaf) { LOG(); }
STEP(plain) { LOG(); walk(depth + 1); NO_TAIL(); }
STEP(probed) { LOG(); walk(depth + 1); NO_TAIL(); }
STEP(tail_end) { LOG(); step_plain(depth + 1); }
STEP(tail) { LOG(); step_tail_end(depth + 1); }
STEP(syscall) { LOG(); getppid(); step_leaf(depth + 1); NO_TAIL(); }
STEP(sleep) { LOG(); usleep(100); step_leaf(depth + 1); NO_TAIL(); }

/* A loop of tail calls, each turn of which stands beside the last */
STEP(pong);
STEP(ping) { LOG(); step_pong(depth + 1); }
STEP(pong) { LOG(); if (bounces--) step_ping(depth - 1); }
STEP(bounce) { LOG(); bounces = 40; step_ping(depth + 1); NO_TAIL(); }

static int compare(const void *a, const void *b)
{
	step_leaf(passed_depth);
	return *(const int *)a - *(const int *)b;
}

STEP(library)
{
	int numbers[] = { draw(9), draw(9), draw(9) };

	LOG();
	passed_depth = depth + 1;
	qsort(numbers, 3, sizeof(*numbers), compare);
}

STEP(jump) { LOG(); siglongjmp(*target, 1); }
STEP(descend) { LOG(); (draw(3) ? step_descend : step_jump)(depth + 1); NO_TAIL(); }

static void on_signal(int number)
{
	(number == SIGUSR1 ? step_leaf : step_descend)(passed_depth);
	NO_TAIL();
}

STEP(signal) { LOG(); passed_depth = depth + 1; raise(SIGUSR1); step_leaf(depth + 1); NO_TAIL(); }

/* Half of the jumps are out of a signal handler. */
STEP(setjmp)
{
	sigjmp_buf here;

	LOG();
	target = &here;
	passed_depth = depth + 1;
	if (sigsetjmp(here, 1))
		walk(depth + 1);
	else if (draw(2))
		step_descend(depth + 1);
	else
		raise(SIGUSR2);
	target = NULL;
}

STEP(throw) { LOG(); throw_now(); NO_TAIL(); }
STEP(guard) { LOG(); call_with_cleanup(draw(2) ? step_guard : step_throw, step_leaf, depth + 1); }
STEP(catch) { LOG(); call_and_catch(step_guard, step_plain, depth + 1); NO_TAIL(); }

/* Every stack stops at the same instruction, so a switch looks like a return. */
STEP(yield)
{
	int from = current;

	LOG();
	current = (from + 1) % (1 + NR_FIBERS);
	swapcontext(&contexts[from], &contexts[current]);
	step_leaf(depth + 1);
	NO_TAIL();
}

static __attribute__((noipa)) void walk(int depth)
{
	static void (*const steps[])(int) = {
		step_leaf, step_plain, step_probed, step_tail, step_syscall, step_sleep, step_bounce,
		step_library, step_signal, step_setjmp, step_catch, step_yield,
	};

	for (int i = depth < MAX_DEPTH ? 1 + draw(3) : 0; i; i--)
		steps[draw(sizeof(steps) / sizeof(*steps))](depth);
}

static void fiber(void)
{
	for (;;)
		step_plain(0);
}

int main(int argc, char **argv)
{
	static char stacks[NR_FIBERS][FIBER_STACK];

	if (argc != 3)
		return EXIT_FAILURE;
	state = strtoull(argv[1], NULL, 10);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	for (int i = 1; i <= NR_FIBERS; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i - 1], .ss_size = FIBER_STACK };
		makecontext(&contexts[i], fiber, 0);
	}
	for (long i = strtol(argv[2], NULL, 10); i; i--)
		step_plain(0);
	for (size_t i = 0; i < nr_entries && i < MAX_LOG; i++)
		printf("%d %d %s\n", entries[i].stack, entries[i].depth, entries[i].name);
	return nr_entries > MAX_LOG;
}

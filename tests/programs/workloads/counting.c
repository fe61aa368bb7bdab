// SPDX-License-Identifier: GPL-2.0
/*
 * A program that knows what its trace must show. It counts the calls of its counted_* functions,
 * in all its threads and children, and prints "FUNCTION COUNT" for each that was called.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "named.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define THREADS		4
#define BURST_CALLS	1000
/* Where a child finds the counts after exec. */
#define COUNTS_FD	100

/* In the order of their names, which is that of the output. */
enum function {
	CHILD, EVEN, EXEC, HANDLER, JUMP, LOOP, ODD, PTWRITE, RECURSE, SYSCALL, THREAD, VDSO,
	NR_FUNCTIONS
};

static const char *const names[NR_FUNCTIONS] = {
	"child", "even", "exec", "handler", "jump", "loop", "odd", "ptwrite", "recurse", "syscall",
	"thread", "vdso",
};

static _Atomic unsigned long *counts;
static volatile sig_atomic_t told_to_stop;
static jmp_buf landing;

static NAMED void counted_loop(void)
{
	counts[LOOP]++;
}

static NAMED void counted_even(void)
{
	counts[EVEN]++;
}

static NAMED void counted_odd(void)
{
	counts[ODD]++;
}

static NAMED void counted_thread(void)
{
	counts[THREAD]++;
}

static NAMED void counted_child(void)
{
	counts[CHILD]++;
}

static NAMED void counted_exec(void)
{
	counts[EXEC]++;
}

static NAMED void counted_handler(void)
{
	counts[HANDLER]++;
}

static NAMED void counted_recurse(int depth)
{
	counts[RECURSE]++;
	if (depth > 1)
		counted_recurse(depth - 1);
}

static NAMED void counted_jump(int depth)
{
	counts[JUMP]++;
	if (depth > 1)
		counted_jump(depth - 1);
	else if (depth == 1)
		longjmp(landing, 1);
}

static NAMED void counted_vdso(void)
{
	struct timespec now;

	counts[VDSO]++;
	clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Nothing else in a process calls getppid, so a kernel trace shows just as many. */
static NAMED void counted_syscall(void)
{
	counts[SYSCALL]++;
	syscall(SYS_getppid);
}

static NAMED void counted_ptwrite(unsigned long value)
{
	unsigned int low = value;

	counts[PTWRITE]++;
	asm volatile("ptwriteq %0; ptwritel %1" : : "r"(value << 32), "m"(low));
}

static void repeat(void (*function)(void), long n)
{
	while (n-- > 0)
		function();
}

static void run_loop(long n)
{
	while (n-- > 0)
		counted_loop();
}

/* Deeper than the CPU's stack for return compression. */
static void run_recursion(long n)
{
	for (; n > 0; n -= 100)
		counted_recurse(n < 100 ? n : 100);
}

/* In an order that does not repeat, so that no two stretches of the trace are alike. */
static void run_indirect(long n)
{
	static void (*volatile const targets[])(void) = { counted_even, counted_odd };
	static unsigned long state = 1;

	while (n-- > 0) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		targets[state >> 63]();
	}
}

static void *thread_main(void *n)
{
	for (int half = 0; half < 2; half++) {
		repeat(counted_thread, (*(long *)n + half) / 2);
		sched_yield();
	}
	return NULL;
}

static void run_threads(long n)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, thread_main, &n))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_fork(long n)
{
	pid_t child = fork();
	char number[24];
	int status;

	if (child == 0) {
		repeat(counted_child, n);
		snprintf(number, sizeof(number), "%ld", n);
		execl("/proc/self/exe", "counting", "after-exec", number, NULL);
		err(1, "cannot run itself");
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "the child failed");
}

static void on_signal(int number)
{
	if (number == SIGUSR1)
		counted_handler(); /* NOLINT(bugprone-signal-handler,cert-*): an atomic add */
	else
		told_to_stop = true;
}

static void run_signals(long n)
{
	signal(SIGUSR1, on_signal);
	while (n-- > 0)
		raise(SIGUSR1);
}

static NAMED void jump_once(void)
{
	if (!setjmp(landing))
		counted_jump(3);
}

static void run_longjmp(long n)
{
	repeat(jump_once, n);
}

static void run_vdso(long n)
{
	repeat(counted_vdso, n);
}

static void run_syscall(long n)
{
	repeat(counted_syscall, n);
}

static void run_ptwrite(long n)
{
	for (long i = 1; i <= n; i++)
		counted_ptwrite(i);
}

static void run_mix(long n)
{
	run_recursion(n);
	run_indirect(n);
	run_threads(n);
	run_fork(n);
	run_signals(n);
	run_longjmp(n);
	run_vdso(n);
	run_syscall(n);
}

/* A burst is about 4 KB of trace. */
static void run_paced(long n)
{
	while (n-- > 0) {
		run_indirect(BURST_CALLS);
		usleep(2000);
	}
}

/* The file tells a test that the handlers are in place. */
static void run_until_stopped(long n)
{
	const char *ready = getenv("WORKLOAD_READY");

	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	if (ready)
		close(creat(ready, 0644));
	do {
		run_indirect(n);
		usleep(2000);
	} while (!told_to_stop);
}

static const struct mode {
	const char *name;
	void (*run)(long n);
	long n;
	const char *meaning;
} modes[] = {
	{ "loop", run_loop, 10000, "N direct calls" },
	{ "recursion", run_recursion, 1000, "N calls, up to 100 deep" },
	{ "indirect", run_indirect, 1000, "N calls through pointers" },
	{ "threads", run_threads, 1000, "N calls in each of 4 threads" },
	{ "fork", run_fork, 1000, "N calls in a child, and N more after its exec" },
	{ "signals", run_signals, 100, "N signals handled" },
	{ "longjmp", run_longjmp, 100, "N jumps out of three calls" },
	{ "vdso", run_vdso, 100, "N calls of clock_gettime" },
	{ "syscall", run_syscall, 100, "N calls of getppid" },
	{ "mix", run_mix, 200, "each of the above from recursion on" },
	{ "ptwrite", run_ptwrite, 10, "for i from 1 to N, PTWRITE of i << 32 and of i" },
	{ "paced", run_paced, 100, "N bursts of about 4 KB of trace, 2 ms apart" },
	{ "forever", run_until_stopped, BURST_CALLS,
	  "bursts of N calls until SIGINT or SIGTERM; first creates $WORKLOAD_READY" },
};

static int usage(void)
{
	fputs("usage: counting MODE [N]\n", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		fprintf(stderr, "  %-10s %s (%ld)\n", modes[i].name, modes[i].meaning, modes[i].n);
	return 2;
}

static void map_counts(bool create)
{
	size_t size = NR_FUNCTIONS * sizeof(*counts);

	if (create && (dup2(memfd_create("counts", 0), COUNTS_FD) < 0 || ftruncate(COUNTS_FD, size)))
		err(1, "cannot make room for the counts");
	counts = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, COUNTS_FD, 0);
	if (counts == MAP_FAILED)
		err(1, "cannot map the counts");
}

static void print_counts(void)
{
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		if (counts[i])
			printf("counted_%s %lu\n", names[i], counts[i]);
	}
}

int main(int argc, char **argv)
{
	char *end = "";
	long n = argc == 3 ? strtol(argv[2], &end, 10) : 0;

	if (argc < 2 || argc > 3 || *end || n < 0)
		return usage();
	if (!strcmp(argv[1], "after-exec")) {
		map_counts(false);
		repeat(counted_exec, n);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			map_counts(true);
			modes[i].run(argc == 3 ? n : modes[i].n);
			print_counts();
			return 0;
		}
	}
	return usage();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: nesting MODE
 *
 * Calls arrive() from known chains of callers, built without frame pointers. It
 * prints the thread's ID and the chain, innermost first, down to its own outermost function.
 */
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "modes.h"
#include "named.h"
#include "wander.h"

#define THREADS		8
#define MIGRATIONS	1000
/* Indirect calls, whose trace laps a ring of 64 KiB */
#define LAP_CALLS	5000
#define SLOW_US		750000

static pthread_barrier_t all_wandered;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static NAMED void arrive(bool slow)
{
	if (slow)
		usleep(SLOW_US);
}

static NAMED void filler(void)
{
}

static void announce(const char *chain)
{
	dprintf(STDOUT_FILENO, "%d arrive %s\n", gettid(), chain);
}

static size_t count_snapshots(void)
{
	glob_t files;
	size_t count = glob("perf.data.[0-9]*", 0, NULL, &files) ? 0 : files.gl_pathc;

	globfree(&files);
	return count;
}

/* A trigger is missed while the last snapshot is being taken, so the threads take turns. */
static NAMED void bottom(void)
{
	void (*volatile indirect)(void) = filler;
	size_t before;

	for (int i = 0; i < MIGRATIONS; i++)
		wander();
	for (int i = 0; i < LAP_CALLS; i++)
		indirect();
	pthread_barrier_wait(&all_wandered);

	pthread_mutex_lock(&turn);
	before = count_snapshots();
	arrive(false);
	while (count_snapshots() == before)
		usleep(20000);
	pthread_mutex_unlock(&turn);
}

/* Thread N goes through outer_N, then N + 1 times through inner_N. */
#define CHAIN(n)                                 \
	static NAMED void inner_##n(int depth)   \
	{                                        \
		if (depth)                       \
			inner_##n(depth - 1);    \
		else                             \
			bottom();                \
	}                                        \
	static NAMED void *outer_##n(void *unused) \
	{                                        \
		announce_chain(n);               \
		inner_##n(n);                    \
		return unused;                   \
	}

static void announce_chain(int n)
{
	char chain[128] = "bottom", *end = chain + strlen(chain);

	for (int i = 0; i <= n; i++)
		end += sprintf(end, " inner_%d", n);
	sprintf(end, " outer_%d", n);
	announce(chain);
}

CHAIN(0) CHAIN(1) CHAIN(2) CHAIN(3) CHAIN(4) CHAIN(5) CHAIN(6) CHAIN(7)

static void run_threads(void)
{
	static void *(*const chains[THREADS])(void *) = { outer_0, outer_1, outer_2, outer_3,
							  outer_4, outer_5, outer_6, outer_7 };
	pthread_t threads[THREADS];

	pthread_barrier_init(&all_wandered, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, chains[i], NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static NAMED void in_child(void)
{
	announce("in_child forking run_fork main");
	wander();
	arrive(false);
	_exit(0);
}

static NAMED void forking(void)
{
	if (!fork())
		in_child();
	wait(NULL);
}

static NAMED void run_fork(void)
{
	forking();
}

static NAMED void run_exec(void)
{
	execl("/proc/self/exe", "nesting", "fork", NULL);
	err(1, "cannot run itself");
}

/* Each probed return goes through a trampoline, which must cost the stack nothing. */
static NAMED void calling_often(void)
{
	for (int i = 0; i < 50; i++) {
		arrive(false);
		if (i % 10 == 0)
			wander();
	}
	arrive(true);
}

static NAMED void run_slow(void)
{
	announce("calling_often run_slow main");
	calling_often();
}

static NAMED void deep(int depth)
{
	if (depth)
		deep(depth - 1);
	else
		arrive(false);
}

static NAMED void run_deep(void)
{
	deep(100);
}

/*
 * Uses the LBR as "perf record -b" does, from when it creates the file "using-lbr"
 * until there is one called "go". Then it prints whether the event ever ran.
 */
static void run_lbr_user(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = true,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	uint64_t values[2];

	if (fd < 0)
		err(1, "cannot open an LBR event");
	close(creat("using-lbr", 0644));
	do
		usleep(20000);
	while (access("go", F_OK));
	if (read(fd, values, sizeof(values)) < 0)
		err(1, "cannot read the LBR event");
	puts(values[1] ? "ran" : "never ran");
}

static NAMED void busy(void)
{
	void (*volatile indirect)(void) = filler;

	announce("busy run_busy main");
	for (int i = 0; i < 100 * LAP_CALLS; i++)
		indirect();
	arrive(false);
}

static NAMED void run_busy(void)
{
	busy();
}

static const struct mode modes[] = {
	{ "threads", run_threads, "8 chains; each arrives, then awaits a new perf.data.TIMESTAMP" },
	{ "fork", run_fork, "a chain that begins in the parent" },
	{ "exec", run_exec, "that, after exec" },
	{ "slow", run_slow, "50 fast arrivals, then a slow one" },
	{ "deep", run_deep, "an arrival 100 calls deep" },
	{ "busy", run_busy, "an arrival after many laps of a ring" },
	{ "lbr-user", run_lbr_user, "no chain, but an LBR event of perf's own" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

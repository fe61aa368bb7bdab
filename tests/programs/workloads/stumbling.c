// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stumbling MODE
 *
 * Goes wrong in a way that a report should explain.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int *volatile nowhere;

static NAMED void look_up(void)
{
}

static NAMED void rebuild_index(int lookups)
{
	for (int i = 0; i < lookups; i++)
		look_up();
	sleep(1);
}

static NAMED void serve(int request, int lookups)
{
	look_up();
	if (request == 30)
		rebuild_index(lookups);
}

static void run_slow(void)
{
	for (int request = 0; request < 40; request++)
		serve(request, 1000);
}

static void run_long(void)
{
	serve(30, 500000);
}

static NAMED void store(void)
{
	*nowhere = 1;
}

/* More trace than a small ring holds */
static inline __attribute__((always_inline)) void work(void)
{
	for (int i = 0; i < 500000; i++)
		look_up();
}

static NAMED void work_then_store(void)
{
	work();
	store();
}

static NAMED void run_crash(void)
{
	work_then_store();
}

static void on_fault(int number)
{
	work();
	signal(number, SIG_DFL);
}

static void run_handled(void)
{
	signal(SIGSEGV, on_fault);
	store();
}

static NAMED void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(second);
}

static NAMED void *right_then_left(void *unused)
{
	lock_both(&right, &left);
	return unused;
}

static NAMED void run_hang(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, right_then_left, NULL);
	printf("%d %p %p\n", getpid(), (void *)&left, (void *)&right);
	fflush(stdout);
	lock_both(&left, &right);
}

static NAMED void *wait_for_work(void *unused)
{
	pause();
	return unused;
}

static NAMED void run_pool(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, wait_for_work, NULL);
	work();
	run_hang();
}

static const struct mode modes[] = {
	{ "slow", run_slow, "40 calls of serve(), of which the 31st rebuilds an index and sleeps" },
	{ "long", run_long, "one such call, with more trace than a small ring holds" },
	{ "crash", run_crash, "as much trace, then a fault in store()" },
	{ "handled", run_handled, "the fault, then as much trace in a handler that lets it recur" },
	{ "hang", run_hang, "two threads deadlock; first prints its PID and the locks' addresses" },
	{ "pool", run_pool, "three threads that wait, as much trace, then the deadlock" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

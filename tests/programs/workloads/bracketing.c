// SPDX-License-Identifier: GPL-2.0
/*
 * usage: bracketing wander | jump | threads COUNT
 *
 * Calls counted_* functions inside and outside of window(), and prints
 * "FUNCTION COUNT" for the calls that were inside.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "named.h"
#include "wander.h"

#define THREADS	4
#define ROUNDS	20
/* More than return probes could follow */
#define DEEP	80

static _Atomic unsigned long *inside;
static jmp_buf landing;

static NAMED void counted_inside(void)
{
	++*inside;
}

static NAMED void counted_outside(void)
{
}

static NAMED void window(int depth, void (*innermost)(void))
{
	counted_inside();
	if (depth)
		window(depth - 1, innermost);
	else
		innermost();
	counted_inside();
}

static void stay(void)
{
}

static void wander_outside(void)
{
	counted_outside();
	wander();
	counted_outside();
}

static void *thread_main(void *enters)
{
	for (int i = 0; i < ROUNDS; i++) {
		wander_outside();
		if (enters)
			window(i % 4, wander);
	}
	counted_outside();
	return NULL;
}

static void run_threads(int count, void *(*function)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, function, i ? threads : NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* A thread that starts inside a window is outside it. */
static void start_outsider(void)
{
	run_threads(1, thread_main);
}

/* A child that is forked inside a window is inside it, until it returns. */
static void fork_here(void)
{
	if (fork() < 0)
		err(1, "cannot fork");
}

static void run_wander(void)
{
	pid_t parent = getpid();

	run_threads(THREADS, thread_main);
	window(0, start_outsider);
	window(DEEP, wander);
	wander_outside();
	window(1, fork_here);
	wander_outside();
	if (getpid() != parent)
		_exit(0);
	wait(NULL);
}

static void jump_out(void)
{
	longjmp(landing, 1);
}

/* No return ends the first window. */
static void run_jump(void)
{
	if (!setjmp(landing))
		window(2, jump_out);
	counted_outside();
	window(1, stay);
	counted_outside();
}

static void *short_life(void *enters)
{
	if (enters)
		window(0, stay);
	return NULL;
}

int main(int argc, char **argv)
{
	inside = mmap(NULL, sizeof(*inside), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (inside == MAP_FAILED)
		err(1, "cannot map the count");

	if (argc == 2 && !strcmp(argv[1], "wander")) {
		run_wander();
	} else if (argc == 2 && !strcmp(argv[1], "jump")) {
		run_jump();
	} else if (argc == 3 && !strcmp(argv[1], "threads")) {
		for (long left = strtol(argv[2], NULL, 10); left > 0; left -= THREADS)
			run_threads(left < THREADS ? left : THREADS, short_life);
	} else {
		errx(2, "usage: bracketing wander | jump | threads COUNT");
	}
	printf("counted_inside %lu\n", *inside);
	return 0;
}

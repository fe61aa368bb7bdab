// SPDX-License-Identifier: GPL-2.0
/*
 * usage: switching echo | switches | threads
 * "echo" answers each byte that comes through the FIFO "ping" with one through "pong". The others
 * print the instructions that "labctl count" sees in one such exchange, which is a switch out and
 * back, or in starting and joining a thread. All of them stay on CPU 1.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "instructions.h"

struct fifos {
	int ping, pong;
};

/* For a trigger to name. It is never called. */
void never_slow(void);

__attribute__((noinline)) void never_slow(void)
{
	getppid();
	getppid();
}

static void exchange(void *context)
{
	const struct fifos *fifos = context;
	char byte = 0;

	if (write(fifos->ping, &byte, 1) != 1 || read(fifos->pong, &byte, 1) != 1)
		err(1, "cannot reach the echo");
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void start_and_join(void *unused)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, unused) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

/*
 * The fair scheduler may or may not let a woken thread preempt its waker, and keeps to its choice for
 * a whole run. That changes an exchange by more than tracing does. Under SCHED_FIFO, threads of
 * one priority never preempt each other.
 */
static void take_turns(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		err(1, "cannot use SCHED_FIFO");
}

int main(int argc, char **argv)
{
	struct fifos fifos = { open("ping", O_RDWR), open("pong", O_RDWR) };
	const char *mode = argc == 2 ? argv[1] : "";
	cpu_set_t cpus = { 0 };
	char byte;

	CPU_SET(1, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot move to CPU 1");
	if (!strcmp(mode, "threads"))
		return printf("%ld\n", instructions_of(start_and_join, NULL)) < 0;
	take_turns();
	if (!strcmp(mode, "switches"))
		return printf("%ld\n", instructions_of(exchange, &fifos)) < 0;
	if (strcmp(mode, "echo") != 0)
		errx(2, "usage: switching echo | switches | threads");
	while (read(fifos.ping, &byte, 1) == 1 && write(fifos.pong, &byte, 1) == 1)
		;
	return 1;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Makes much sideband and little trace. It prints "TID FUNCTION COUNT" for each thread.
 *
 *   churning switches N    two threads hand a byte back and forth N times
 *   churning maps N        one thread maps code N times, and never sleeps
 *   churning threads N     N threads start and exit, one after the other
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "named.h"

static int there[2], back[2];
static long rounds;

static NAMED void counted_ping(void)
{
	asm volatile("");
}

static NAMED void counted_pong(void)
{
	asm volatile("");
}

static void *answer(void *unused)
{
	char byte;

	for (long i = 0; i < rounds; i++) {
		if (read(there[0], &byte, 1) != 1)
			err(1, "read");
		counted_pong();
		if (write(back[1], &byte, 1) != 1)
			err(1, "write");
	}
	printf("%d counted_pong %ld\n", gettid(), rounds);
	return unused;
}

static void switches(void)
{
	pthread_t thread;
	char byte = 0;

	if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, answer, NULL))
		errx(1, "cannot start the other thread");
	for (long i = 0; i < rounds; i++) {
		counted_ping();
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "pipe");
	}
	pthread_join(thread, NULL);
}

static void maps(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (long i = 0; i < rounds; i++) {
		void *at = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

		if (at == MAP_FAILED)
			err(1, "mmap");
		counted_ping();
		munmap(at, 1);
	}
}

static void *answer_once(void *unused)
{
	counted_pong();
	printf("%d counted_pong 1\n", gettid());
	return unused;
}

static void threads(void)
{
	for (long i = 0; i < rounds; i++) {
		pthread_t thread;

		counted_ping();
		if (pthread_create(&thread, NULL, answer_once, NULL))
			errx(1, "cannot start a thread");
		pthread_join(thread, NULL);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";

	rounds = strtol(argv[argc - 1], NULL, 10);
	if (!strcmp(mode, "switches"))
		switches();
	else if (!strcmp(mode, "maps"))
		maps();
	else if (!strcmp(mode, "threads"))
		threads();
	else
		errx(2, "no such mode");
	printf("%d counted_ping %ld\n", gettid(), rounds);
	return 0;
}

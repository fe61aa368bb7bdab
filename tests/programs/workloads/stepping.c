// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stepping [STEP ARGUMENT]...
 *
 * Takes the steps in their order, so that a test can act between them. Built with
 * -DPADDING=N it is another build, whose functions lie at other offsets.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "named.h"

#define TEXT(number) #number
#define NUMBER_TEXT(number) TEXT(number)

#ifdef PADDING
asm(".pushsection .text.unlikely; .skip " NUMBER_TEXT(PADDING) ", 0xcc; .popsection");
#endif

static NAMED void counted_inside(void)
{
}

static NAMED void counted_outside(void)
{
}

static NAMED void hit(void)
{
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void step_inside(const char *calls)
{
	for (long i = number(calls); i > 0; i--)
		counted_inside();
}

static void step_outside(const char *calls)
{
	for (long i = number(calls); i > 0; i--)
		counted_outside();
}

static void step_hit(const char *calls)
{
	for (long i = number(calls); i > 0; i--)
		hit();
}

/* The thread leaves the CPU in the middle of the call, so that it is switched back into it. */
static NAMED void serve(const char *milliseconds)
{
	counted_inside();
	usleep(1000 * number(milliseconds));
	counted_inside();
}

static void write_line(const char *path, int value)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0644);

	if (fd < 0 || dprintf(fd, "%d\n", value) < 0 || close(fd))
		err(1, "%s", path);
}

static void step_tell(const char *path)
{
	write_line(path, gettid());
}

static void step_await(const char *path)
{
	while (access(path, F_OK))
		usleep(10000);
}

static void step_order(const char *command)
{
	char ack[sizeof("ack\n")];

	if (dprintf(3, "%s\n", command) < 0 || read(4, ack, sizeof(ack)) != sizeof(ack) ||
	    memcmp(ack, "ack\n", sizeof(ack)) != 0)
		errx(1, "'%s' was not acknowledged", command);
}

static void *call_outside(void *unused)
{
	for (;;) {
		counted_outside();
		usleep(10000);
	}
	return unused;
}

static void step_thread(const char *count)
{
	pthread_t thread;

	for (long i = number(count); i > 0; i--)
		if (pthread_create(&thread, NULL, call_outside, NULL))
			errx(1, "cannot start a thread");
}

static void step_spawn(const char *count)
{
	char *argv[] = { "true", NULL };
	pid_t pid;

	for (long i = number(count); i > 0; i--)
		if (posix_spawn(&pid, "/bin/busybox", NULL, NULL, argv, NULL) ||
		    waitpid(pid, NULL, 0) != pid)
			errx(1, "cannot run a process");
}

static void step_raise(const char *signal)
{
	raise(number(signal));
}

/* A probe is an INT3 in the memory of the process. */
static void step_peek(const char *path)
{
	const unsigned char *code = (const unsigned char *)serve;
	FILE *file = fopen(path, "a");

	if (!file || fprintf(file, "%s\n", *code == 0xcc ? "probed" : "clean") < 0 || fclose(file))
		err(1, "%s", path);
}

static const struct step {
	const char *name;
	void (*take)(const char *argument);
	const char *meaning;
} steps[] = {
	{ "inside", step_inside, "N calls of counted_inside()" },
	{ "outside", step_outside, "N calls of counted_outside()" },
	{ "hit", step_hit, "N calls of hit()" },
	{ "serve", serve, "a call of serve() that sleeps N ms between two of counted_inside()" },
	{ "tell", step_tell, "write the thread's ID to FILE, which may be a cgroup.procs" },
	{ "peek", step_peek, "append to FILE whether the entry of serve() has a breakpoint" },
	{ "await", step_await, "wait until FILE exists" },
	{ "order", step_order, "write COMMAND to descriptor 3, and read perf's answer from 4" },
	{ "thread", step_thread, "start N threads that call counted_outside() for ever" },
	{ "spawn", step_spawn, "run N short processes" },
	{ "raise", step_raise, "raise signal N" },
	{ 0 }
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i += 2) {
		const struct step *step = steps;

		while (step->name && strcmp(step->name, argv[i]) != 0)
			step++;
		if (step->name && argv[i + 1]) {
			step->take(argv[i + 1]);
			continue;
		}
		fputs("usage: stepping [STEP ARGUMENT]...\n", stderr);
		for (step = steps; step->name; step++)
			fprintf(stderr, "  %-8s %s\n", step->name, step->meaning);
		return 2;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Workloads that keep in step with their reader, which is their parent. As in counting.c,
 * they print "FUNCTION COUNT", and one thread's calls come in an order that never repeats.
 *
 *   pacing stall FILE          stop the reader, overrun it, and go on once FILE has grown
 *   pacing snapshots LOG N     never sleep, and ask for N snapshots; LOG is the reader's stderr
 *   pacing laps LOG N          ask for N snapshots, with 200 KB of trace before each
 *   pacing wander N            change CPU N times, with 4 KB of trace before each
 *   pacing threads N CALLS     start N threads that make CALLS calls each
 *   pacing waiting N CALLS     the same, but create "ready" and wait for "go" first
 *   pacing relays DIR N        once DIR holds two directories, start N threads that each start
 *                                a successor and exit, and so on until there is a "go"
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "named.h"
#include "wander.h"

#define DATA_SIZE_OFFSET 48
#define MAX_THREADS	5000
#define STACK_SIZE	(64 << 10)
/* A call is about 4 bytes of trace. */
#define CALLS_PER_KB	250L

static _Atomic unsigned long evens, odds;
static pthread_barrier_t start_line;

static NAMED void counted_even(void)
{
	evens++;
}

static NAMED void counted_odd(void)
{
	odds++;
}

static void call(long n)
{
	static void (*volatile const targets[])(void) = { counted_even, counted_odd };
	static __thread unsigned long state = 1;

	while (n-- > 0) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		targets[state >> 63]();
	}
}

/* Of the data in a perf.data file, as of its last flush */
static off_t size_of(const char *path)
{
	int fd = open(path, O_RDONLY);
	off_t size;

	if (pread(fd, &size, sizeof(size), DATA_SIZE_OFFSET) != sizeof(size))
		size = 0;
	close(fd);
	return size;
}

static bool reader_is_stopped(void)
{
	char path[32], text[64] = "";
	bool stopped;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", getppid());
	fd = open(path, O_RDONLY);
	stopped = read(fd, text, sizeof(text) - 1) > 0 && strstr(text, ") T ");
	close(fd);
	return stopped;
}

static void stall(const char *output)
{
	off_t before;

	while (!size_of(output))
		usleep(5000);
	kill(getppid(), SIGSTOP);
	while (!reader_is_stopped())
		usleep(5000);
	before = size_of(output);
	call(200 * CALLS_PER_KB);
	kill(getppid(), SIGCONT);
	while (size_of(output) < before + 24000)
		usleep(20000);
	for (int i = 0; i < 20; i++) {
		usleep(10000);
		call(300);
	}
}

/* Takes time in user mode, and has no branch. */
static void keep_busy(void)
{
	static char page[1 << 20];
	void *to = page;
	size_t count = sizeof(page);

	for (int i = 0; i < 8; i++, to = page, count = sizeof(page))
		asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
}

static int lines_in(const char *path)
{
	char text[8192];
	int fd = open(path, O_RDONLY), count = 0;
	ssize_t len = read(fd, text, sizeof(text));

	close(fd);
	for (const char *at = text; len > 0 && (at = memchr(at, '\n', text + len - at)); at++)
		count++;
	return count;
}

static void snapshots(const char *log, long n, long calls, bool busy)
{
	for (long i = 1; i <= n; i++) {
		call(calls);
		kill(getppid(), SIGUSR2);
		while (lines_in(log) < i) {
			if (busy && i < n) {
				call(1);
				keep_busy();
			} else {
				usleep(20000);
			}
		}
	}
}

static void change_cpus(long n)
{
	while (n-- > 0) {
		call(4 * CALLS_PER_KB);
		wander();
		usleep(10000);
	}
}

static void *thread_main(void *calls)
{
	pthread_barrier_wait(&start_line);
	call(*(long *)calls);
	return NULL;
}

static void threads(long n, long calls, bool wait)
{
	static pthread_t list[MAX_THREADS];
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	pthread_barrier_init(&start_line, NULL, n + 1);
	for (long i = 0; i < n; i++)
		if (i == MAX_THREADS || pthread_create(&list[i], &attr, thread_main, &calls))
			errx(1, "cannot start thread %ld", i);
	if (wait)
		close(creat("ready", 0644));
	while (wait && access("go", F_OK))
		usleep(20000);
	pthread_barrier_wait(&start_line);
	for (long i = 0; i < n; i++)
		pthread_join(list[i], NULL);
}

/* The last thread of a relay makes its calls on two CPUs. */
static void *relay_main(void *unused)
{
	pthread_t next;

	pthread_detach(pthread_self());
	if (access("go", F_OK)) {
		if (pthread_create(&next, NULL, relay_main, unused))
			errx(1, "cannot start a thread");
		return NULL;
	}
	call(50);
	wander();
	call(50);
	pthread_barrier_wait(&start_line);
	return NULL;
}

static void relays(const char *dir, long n)
{
	struct stat status;
	pthread_t first;

	pthread_barrier_init(&start_line, NULL, n + 1);
	close(creat("ready", 0644));
	/* Two of a directory's links are its own. */
	while (stat(dir, &status) || status.st_nlink < 4)
		usleep(100);
	while (n-- > 0)
		if (pthread_create(&first, NULL, relay_main, NULL))
			errx(1, "cannot start a thread");
	pthread_barrier_wait(&start_line);
}

int main(int argc, char **argv)
{
	long last = strtol(argv[argc - 1], NULL, 10);

	if (argc == 3 && !strcmp(argv[1], "stall"))
		stall(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "wander"))
		change_cpus(last);
	else if (argc == 4 && !strcmp(argv[1], "snapshots"))
		snapshots(argv[2], last, 12 * CALLS_PER_KB, true);
	else if (argc == 4 && !strcmp(argv[1], "laps"))
		snapshots(argv[2], last, 200 * CALLS_PER_KB, false);
	else if (argc == 4 && (!strcmp(argv[1], "threads") || !strcmp(argv[1], "waiting")))
		threads(strtol(argv[2], NULL, 10), last, argv[1][0] == 'w');
	else if (argc == 4 && !strcmp(argv[1], "relays"))
		relays(argv[2], last);
	else
		errx(2, "no such mode");
	printf("counted_even %lu\ncounted_odd %lu\n", evens, odds);
	return 0;
}

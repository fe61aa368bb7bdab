// SPDX-License-Identifier: GPL-2.0
/*
 * usage: requesting spread SEED | values | night
 *
 * A service whose requests have arguments, and durations of several kinds.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#include "named.h"

#define SLOW_US 900000

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static NAMED int64_t rest(unsigned int microseconds)
{
	int64_t start = now();

	usleep(microseconds);
	return now() - start;
}

static NAMED void neglected(void)
{
}

/* Prints each duration as seen inside the call and outside it. A probe's lies between the two. */
static void run_spread(unsigned int seed)
{
	for (int left = 200; left--;) {
		unsigned int microseconds = 1000 + rand_r(&seed) % 100 * (rand_r(&seed) % 200);
		int64_t start = now(), inside = rest(left ? microseconds : SLOW_US);

		printf("%ld %ld\n", inside, now() - start);
	}
}

/* It spoils @path, so only a copy from the entry has what the caller passed. */
static NAMED int serve(int offset, char *path, double weight, unsigned long flags, const char *wild,
		       const char *body)
{
	*path = '?';
	usleep(offset < 0 ? SLOW_US : 0);
	return offset + (weight > 0) + !flags + !wild + !body;
}

static void run_values(void)
{
	static char body[2000];

	memset(body, 'b', sizeof(body) - 1);
	for (int offset = 2; offset >= -1; offset--) {
		char path[32];

		sprintf(path, "/\"%d\"\n\033[2J\xff", offset);
		serve(offset * 100000, path, 0.5, 0xfedcba9876543210, (char *)8, body);
	}
	/* A hit is passed over while the snapshot before it is being taken. */
	while (access("perf.data", F_OK))
		usleep(20000);
	for (volatile short left = 2; left >= -1; left--) {
		char query[16];

		sprintf(query, "select %d", left);
		STAP_PROBE3(requesting, begin, left, query, 7);
		usleep(left < 0 ? SLOW_US : 0);
		STAP_PROBE(requesting, end);
	}
}

static NAMED void look_up_name(void)
{
	usleep(250000);
}

static NAMED void rotate_log(void)
{
	usleep(400000);
}

static NAMED void handle(int request)
{
	if (request >= 100 && request % 40 == 39)
		rotate_log();
	else if (request >= 100 && request % 20 == 9)
		look_up_name();
	else
		usleep(request % 25 ? 1000 : 100000);
}

/* By its second answer to --control fd:3,4 the reader has taken the snapshot of any earlier hit. */
static void await_reader(void)
{
	char answer[16];

	for (int i = 0; i < 2; i++)
		if (write(3, "ping\n", strlen("ping\n")) < 0 || read(4, answer, sizeof(answer)) <= 0)
			err(1, "the reader does not answer");
}

/* The first 100 requests show what is usual. The rest wait for the file "armed". */
static void run_night(void)
{
	for (int request = 0; request < 180; request++) {
		while (request == 100 && access("armed", F_OK))
			usleep(20000);
		handle(request);
		if (request >= 100)
			await_reader();
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "spread"))
		run_spread(strtoul(argv[2], NULL, 10));
	else if (argc == 2 && !strcmp(argv[1], "values"))
		run_values();
	else if (argc == 2 && !strcmp(argv[1], "night"))
		run_night();
	else if (argc == 1)
		neglected();
	else
		errx(2, "usage: requesting spread SEED | values | night");
	return 0;
}

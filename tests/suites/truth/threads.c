// SPDX-License-Identifier: GPL-2.0
/*
 * usage: truth-threads SEED [signal] [slow] [generated] [hog]
 *        truth-threads clock
 *
 * Threads that walk a sparse call graph, and write each call as truth-compare reads it. The words
 * make them signal their parent for snapshots, have some slow requests, call through code that no
 * file has, and be preempted and moved by a real-time thread.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "../../programs/workloads/named.h"

#define INLINED		inline __attribute__((always_inline))
#define NR_STEPS	7
#define REQUEST		NR_STEPS
#define NOBODY		(-1)
#define MAX_WORKERS	3
#define NR_REQUESTS	36
#define CALLS_PER_REQUEST 24
#define SLOW_US		120000

struct call {
	int caller, callee;
	uint64_t before, entered, left, after;
};

struct worker {
	pthread_t thread;
	_Atomic pid_t tid;
	unsigned int dice, budget, sleep_us;
	struct call calls[NR_REQUESTS * (CALLS_PER_REQUEST + 1)];
	size_t count;
};

typedef void step_fn(struct worker *worker, struct call *call);
typedef void relay_fn(struct worker *worker, struct call *call, step_fn *step);

static struct worker workers[MAX_WORKERS];
static unsigned int nr_workers;
static bool signals, has_slow;
static _Atomic bool done;
static relay_fn *relay;
static step_fn *const steps[NR_STEPS + 1];

static NAMED void nothing(void)
{
}

static void (*volatile send_packet)(void) = nothing;

/* The model reads its clock only for a packet, so one is sent on each side of the reading. */
static NAMED uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	send_packet();
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static INLINED unsigned int below(struct worker *worker, unsigned int limit)
{
	worker->dice = worker->dice * 1103515245 + 12345;
	return (worker->dice >> 12) % limit;
}

static INLINED void call_step(struct worker *worker, int caller, int callee)
{
	struct call *call = &worker->calls[worker->count++];
	bool relayed = relay && callee != REQUEST && !below(worker, 40);

	*call = (struct call){ .caller = relayed ? NOBODY : caller, .callee = callee, .before = now() };
	if (relayed)
		relay(worker, call, steps[callee]);
	else
		steps[callee](worker, call);
	call->after = now();
}

static INLINED void work(struct worker *worker, struct call *call, int self)
{
	call->entered = now();
	for (unsigned int turns = below(worker, 1500); turns; turns--)
		asm volatile("");
	for (unsigned int left = 1 + below(worker, 2); left && worker->budget; left--) {
		if (self != REQUEST && !below(worker, 4))
			continue;
		worker->budget--;
		if (self == REQUEST)
			call_step(worker, self, 0);
		else if (below(worker, 2))
			call_step(worker, self, (self + 1) % NR_STEPS);
		else
			call_step(worker, self, (3 * self + 2) % NR_STEPS);
	}
	if (worker->sleep_us || !below(worker, 30))
		usleep(worker->sleep_us + below(worker, 2000));
	worker->sleep_us = 0;
	call->left = now();
}

#define STEP(name, number) \
	static NAMED void name(struct worker *worker, struct call *call) { work(worker, call, number); }

STEP(step_0, 0)
STEP(step_1, 1)
STEP(step_2, 2)
STEP(step_3, 3)
STEP(step_4, 4)
STEP(step_5, 5)
STEP(step_6, 6)
STEP(step_7, REQUEST)

static step_fn *const steps[] = { step_0, step_1, step_2, step_3, step_4, step_5, step_6, step_7 };

static NAMED void *serve(void *context)
{
	struct worker *worker = context;

	worker->tid = gettid();
	for (unsigned int i = 0; i < NR_REQUESTS / nr_workers; i++) {
		bool special = worker == workers && i % (NR_REQUESTS / nr_workers / 2) == 4;

		worker->budget = CALLS_PER_REQUEST;
		worker->sleep_us = special && has_slow ? SLOW_US : 0;
		call_step(worker, NOBODY, REQUEST);
		if (special && signals)
			kill(getppid(), SIGUSR2);
	}
	return NULL;
}

static void pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(tid, sizeof(set), &set);
}

static NAMED void *hog(void *context)
{
	struct worker *self = context;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 });
	while (!done) {
		pin(0, below(self, 2));
		usleep(2000 + below(self, 8000));
		pin(workers[below(self, nr_workers)].tid, below(self, 2));
		for (unsigned int turns = below(self, 20000); turns; turns--)
			asm volatile("");
	}
	return NULL;
}

static relay_fn *generate_relay(void)
{
	/* push %rax; call *%rdx; pop %rax; ret */
	static const unsigned char code[] = { 0x50, 0xff, 0xd2, 0x58, 0xc3 };
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return (relay_fn *)memcpy(page, code, sizeof(code));
}

/* Of many tries, the quickest pairs the two clocks best. */
static void print_clocks(void)
{
	unsigned long long best = -1, tsc = 0, time = 0;

	for (int i = 0; i < 200; i++) {
		uint64_t first = __rdtsc(), between = now(), last = __rdtsc();

		if (last - first < best) {
			best = last - first;
			tsc = first + best / 2;
			time = between;
		}
	}
	printf("%llu %llu\n", tsc, time);
}

static bool has_word(char **argv, const char *word)
{
	while (*++argv)
		if (!strcmp(*argv, word))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	static struct worker neighbour;
	bool has_hog = has_word(argv, "hog");

	if (argc < 2 || has_word(argv, "clock")) {
		print_clocks();
		return 0;
	}
	neighbour.dice = strtoul(argv[1], NULL, 0) * 2654435761U;
	nr_workers = 1 + below(&neighbour, MAX_WORKERS);
	signals = has_word(argv, "signal");
	has_slow = has_word(argv, "slow");
	relay = has_word(argv, "generated") ? generate_relay() : NULL;
	for (unsigned int i = 0; i < nr_workers; i++) {
		workers[i].dice = below(&neighbour, 1 << 20);
		pthread_create(&workers[i].thread, NULL, serve, &workers[i]);
	}
	if (has_hog)
		pthread_create(&neighbour.thread, NULL, hog, &neighbour);
	for (unsigned int i = 0; i < nr_workers; i++)
		pthread_join(workers[i].thread, NULL);
	done = true;
	if (has_hog)
		pthread_join(neighbour.thread, NULL);

	/* The log is written whole, since to print it would take more trace than the calls have. */
	for (unsigned int i = 0; i < nr_workers; i++) {
		int64_t head[] = { workers[i].tid, (int64_t)workers[i].count };

		fwrite(head, sizeof(head), 1, stdout);
		fwrite(workers[i].calls, sizeof(struct call), workers[i].count, stdout);
	}
	return 0;
}

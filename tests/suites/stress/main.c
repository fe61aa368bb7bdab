// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stress SEED SECONDS
 *
 * Uses the module in random ways from several processes, half of them as an
 * ordinary user. It fails on a hang, on a worker that dies, and on anything that
 * is left over at the end; the lab catches kernel warnings and broken hardware
 * rules. It goes on after SECONDS until every operation has had its share, and fails
 * if one never does. The log begins with the seed, and has a line for each round.
 *
 * The seed fixes each process's dice, but not how the processes interleave.
 * It takes CPUs offline and unloads the module, so it is for the lab's guest.
 */
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stress.h"
#include "util/array.h"
#include "util/sysfile.h"

#define ORDINARY_USER 1000
#define HANG_SECONDS 120
#define LEFTOVER_SECONDS 20
#define TICK_US 50000
#define SHARE_SECONDS 300
/* How often each operation must succeed */
#define LEAST_SHARE 2

struct worker {
	/* 0 once it has ended */
	pid_t pid;
	unsigned long progress;
	time_t progress_time;
};

struct shared *shared;
int nr_cpus;
const char *own_path;

#define OPERATION_NAME(name) #name,
static const char *const operation_names[] = { OPERATIONS(OPERATION_NAME) };

bool tally(enum operation operation, bool succeeded)
{
	shared->tried[operation]++;
	shared->succeeded[operation][!geteuid()] += succeeded;
	return succeeded;
}

static void __attribute__((noreturn)) die(const char *what)
{
	fprintf(stderr, "stress: %s: %m\n", what);
	exit(1);
}

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

static void print_counts(void)
{
	printf("%-14s %10s %10s %10s\n", "operation", "tried", "succeeded", "not-root");
	for (int i = 0; i < NR_OPERATIONS; i++)
		printf("%-14s %10lu %10lu %10lu\n", operation_names[i], shared->tried[i],
		       shared->succeeded[i][0] + shared->succeeded[i][1], shared->succeeded[i][0]);
	printf("%u rounds, %lu bytes of trace drained\n", shared->round, shared->bytes);
}

static void __attribute__((noreturn)) give_up(void)
{
	print_counts();
	exit(1);
}

static void map_shared(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
	if (shared == MAP_FAILED)
		die("cannot map the counters");
	own_path = realpath("/proc/self/exe", NULL);
	nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
}

static void become_ordinary(void)
{
	/* The change of user would keep it from tracing its own children. */
	if (setgroups(0, NULL) || setgid(ORDINARY_USER) || setuid(ORDINARY_USER) ||
	    prctl(PR_SET_DUMPABLE, 1))
		die("cannot become an ordinary user");
}

static void start_worker(struct worker *worker, int index)
{
	unsigned int seed = random();
	void (*step)(void) = index < NR_READERS	 ? reader_step :
			     index == NR_READERS ? hotplug_step :
						   module_step;

	*worker = (struct worker){ .pid = fork(), .progress_time = now() };
	if (worker->pid < 0)
		die("cannot fork");
	if (worker->pid)
		return;
	if (index < NR_READERS / 2)
		become_ordinary();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	srandom(seed);
	while (!shared->finish) {
		step();
		shared->progress[index]++;
	}
	_exit(0);
}

static void __attribute__((noreturn)) report_hang(pid_t pid)
{
	FILE *stack = sysfile_open("/proc/%d/stack", pid);
	char line[256];

	fprintf(stderr, "stress: process %d has hung for %d seconds\n", pid, HANG_SECONDS);
	while (stack && fgets(line, sizeof(line), stack))
		fputs(line, stderr);
	give_up();
}

/* Returns whether any worker is left. One that was killed by us is replaced. */
static bool check_workers(struct worker *workers, bool *killed)
{
	bool any = false;

	for (int i = 0; i < NR_WORKERS; i++) {
		struct worker *worker = &workers[i];
		int status;

		if (!worker->pid)
			continue;
		any = true;
		if (waitpid(worker->pid, &status, WNOHANG) > 0) {
			if (status && !(killed[i] && status == SIGKILL)) {
				fprintf(stderr, "stress: worker %d ended with wait status %#x\n", i,
					status);
				give_up();
			}
			worker->pid = 0;
			killed[i] = false;
			if (!shared->finish)
				start_worker(worker, i);
		} else if (worker->progress != shared->progress[i]) {
			worker->progress = shared->progress[i];
			worker->progress_time = now();
		} else if (now() - worker->progress_time > HANG_SECONDS) {
			report_hang(worker->pid);
		}
	}
	return any;
}

static unsigned long reader_steps(void)
{
	unsigned long steps = 0;

	for (int i = 0; i < NR_READERS; i++)
		steps += shared->progress[i];
	return steps;
}

/* Rounds are measured in the readers' steps, so that a slow machine has the same mix. */
static unsigned long start_round(void)
{
	static const enum round_kind kinds[] = {
		ROUND_TASK, ROUND_FOLLOW, ROUND_CPU, ROUND_UNLOAD, ROUND_TASK, ROUND_INTEL_PT,
		ROUND_FOLLOW, ROUND_TASK, ROUND_UNLOAD, ROUND_CPU, ROUND_FOLLOW, ROUND_TASK, ROUND_CPU,
		ROUND_INTEL_PT,
	};
	static const char *const kind_names[] = { "task", "cpu", "follow", "intel_pt", "unload" };
	enum round_kind kind = kinds[shared->round % ARRAY_SIZE(kinds)];

	shared->options = deal_options(kind);
	printf("round %u: %s, with config1 %#lx\n", shared->round, kind_names[kind],
	       shared->options);
	shared->kind = kind;
	shared->reloaded = false;
	shared->round++;
	return reader_steps() + 200 + below(600);
}

/* NULL if there is none */
static const char *starved_operation(void)
{
	static const enum operation of_users[] = {
		OP_open_task, OP_open_intel_pt, OP_lossless, OP_mmap, OP_filter, OP_redirect,
		OP_drain, OP_verb, OP_guard_ring, OP_exec,
	};

	for (int i = 0; i < NR_OPERATIONS; i++)
		if (shared->succeeded[i][0] + shared->succeeded[i][1] < LEAST_SHARE)
			return operation_names[i];
	for (size_t i = 0; i < ARRAY_SIZE(of_users); i++)
		if (!shared->succeeded[of_users[i]][0])
			return operation_names[of_users[i]];
	return NULL;
}

static bool may_finish(time_t end)
{
	const char *starved = starved_operation();

	if (starved && now() >= end + SHARE_SECONDS) {
		fprintf(stderr, "stress: the operation %s has not had its share\n", starved);
		give_up();
	}
	return !starved && now() >= end;
}

static void run(unsigned long seconds)
{
	struct worker workers[NR_WORKERS];
	bool killed[NR_WORKERS] = { false };
	unsigned long round_end = start_round();
	time_t end = now() + seconds;

	for (int i = 0; i < NR_WORKERS; i++)
		start_worker(&workers[i], i);
	while (check_workers(workers, killed)) {
		int victim = below(NR_READERS);

		usleep(TICK_US);
		shared->finish = may_finish(end);
		if (shared->reloaded || (reader_steps() >= round_end && !shared->reloading))
			round_end = start_round();
		if (one_in(30) && workers[victim].pid)
			killed[victim] = tally(OP_kill_reader, !kill(workers[victim].pid, SIGKILL));
	}
}

/* The targets, which die with their readers, have become our children. */
static void await_targets(void)
{
	time_t end = now() + HANG_SECONDS;
	pid_t pid;

	while ((pid = waitpid(-1, NULL, WNOHANG)) >= 0) {
		if (now() > end)
			report_hang(sysfile_number(0, "/proc/thread-self/children"));
		if (!pid)
			usleep(TICK_US);
	}
}

static bool await_clean_machine(void)
{
	for (time_t end = now() + LEFTOVER_SECONDS; machine_has_leftovers(false) && now() < end;)
		usleep(TICK_US);
	return !machine_has_leftovers(true);
}

static bool parse_number(const char *text, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end && *number <= UINT32_MAX;
}

int main(int argc, char **argv)
{
	unsigned long seed, seconds;

	if (argc == 3 && !strcmp(argv[1], TARGET_ARGUMENT) && parse_number(argv[2], &seed)) {
		map_shared();
		srandom(seed);
		tally(OP_exec, true);
		target_main();
	}
	if (argc != 3 || !parse_number(argv[1], &seed) || !parse_number(argv[2], &seconds)) {
		fputs("usage: stress SEED SECONDS\n", stderr);
		return 2;
	}
	if (geteuid() || !getenv("LAB_KERNEL")) {
		fputs("stress: run it as root in the lab: tests/lab/run -- stress SEED SECONDS\n",
		      stderr);
		return 2;
	}

	/* The log must be out before the kernel can crash. */
	setlinebuf(stdout);
	printf("seed %lu, for %lu seconds\n", seed, seconds);
	close_range(SHARED_FD, ~0U, 0);
	if (memfd_create("stress", 0) != SHARED_FD || ftruncate(SHARED_FD, sizeof(*shared)))
		die("cannot create the counters");
	map_shared();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	srandom(seed);

	if (!machine_allow_users())
		die("cannot set perf_event_paranoid");
	run(seconds);
	await_targets();
	print_counts();
	if (!machine_restore())
		die("cannot bring back the module and the CPUs");
	return !await_clean_machine();
}

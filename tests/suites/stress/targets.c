// SPDX-License-Identifier: GPL-2.0
/* Processes to trace: they compute, sleep, migrate, start threads, fork, exec and get killed. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define MAX_TARGETS 2

static pid_t targets[MAX_TARGETS];

static __attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

/* An indirect call costs several bytes of trace, so the longer runs fill a small buffer. */
void run_branches(void)
{
	void (*volatile function)(void) = leaf;

	for (unsigned int calls = 1U << below(15); calls; calls--)
		function();
	tally(OP_run, true);
}

static void *thread_main(void *unused)
{
	run_branches();
	return unused;
}

void run_thread(void)
{
	pthread_t thread;

	if (tally(OP_thread, !pthread_create(&thread, NULL, thread_main, NULL)))
		pthread_join(thread, NULL);
}

void migrate(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(below(nr_cpus), &cpus);
	tally(OP_migrate, !sched_setaffinity(0, sizeof(cpus), &cpus));
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* The child has a seed of its own, and does not outlive its parent. */
static pid_t fork_child(void)
{
	unsigned int seed = random();
	pid_t parent = getpid(), pid = fork();

	if (pid) {
		tally(OP_fork, pid > 0);
		return pid;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(0);
	srandom(seed);
	return 0;
}

static void run_child(void)
{
	pid_t pid = fork_child();

	if (!pid) {
		run_branches();
		_exit(0);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
}

pid_t sprinter_start(void)
{
	pid_t pid = fork_child();

	if (!pid) {
		raise(SIGSTOP);
		for (int i = 0; i < 16; i++)
			run_branches();
		_exit(0);
	}
	if (pid > 0)
		waitpid(pid, NULL, WUNTRACED);
	return pid;
}

void sprinter_run(pid_t pid)
{
	kill(pid, SIGCONT);
	waitpid(pid, NULL, 0);
}

static void exec_self(void)
{
	char seed[16];

	snprintf(seed, sizeof(seed), "%ld", random());
	execl("/proc/self/exe", "stress", TARGET_ARGUMENT, seed, NULL);
	tally(OP_exec, false);
}

static void sleep_briefly(void)
{
	usleep(below(30000));
}

void target_main(void)
{
	static void (*const steps[])(void) = {
		run_branches, run_branches, sleep_briefly, sleep_briefly,
		sleep_briefly, migrate, run_thread, run_child,
	};

	/* One that sleeps through the closing of its events, and through an unload */
	if (one_in(8))
		sleep(below(5));
	while (!one_in(64)) {
		steps[below(sizeof(steps) / sizeof(steps[0]))]();
		if (one_in(64))
			exec_self();
	}
	_exit(0);
}

void target_start(void)
{
	pid_t *slot = &targets[below(MAX_TARGETS)];

	if (*slot > 0 && !waitpid(*slot, NULL, WNOHANG))
		return;
	*slot = fork_child();
	if (*slot)
		return;
	/* The reader's events must end when it closes them. */
	close_range(SHARED_FD + 1, ~0U, 0);
	target_main();
}

void target_kill(void)
{
	pid_t *slot = &targets[below(MAX_TARGETS)];

	if (*slot <= 0)
		return;
	tally(OP_kill, !kill(*slot, SIGKILL));
	waitpid(*slot, NULL, 0);
	*slot = 0;
}

/* A child, which may have ended, or 0 for the reader itself */
pid_t target_pick(void)
{
	pid_t pid = targets[below(MAX_TARGETS)];

	return pid < 0 || one_in(3) ? 0 : pid;
}

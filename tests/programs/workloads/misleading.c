// SPDX-License-Identifier: GPL-2.0
/*
 * usage: misleading MODE
 *
 * Does what could lead a report to say something false. After a slow call of handle(), it waits for
 * a line of its input.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

#define SLOW_US 400000

static volatile unsigned int sink;
static void (*volatile callback)(void);

static NAMED void handle(void (*work)(void))
{
	work();
}

static NAMED void idle(void)
{
}

static void serve_slowly(void (*work)(void))
{
	for (int i = 0; i < 12; i++)
		handle(idle);
	handle(work);
	getchar();
}

static NAMED void read_field(void)
{
	idle();
	((volatile uintptr_t *)__builtin_frame_address(0))[1] = 0x424242424242;
}

static NAMED void run_smash(void)
{
	sink = getppid();
	read_field();
}

static NAMED void dispatch(void)
{
	callback();
}

static NAMED void run_null(void)
{
	dispatch();
}

static NAMED void expand(void);

static NAMED void resolve(void)
{
	expand();
}

static NAMED void expand(void)
{
	if (!sink)
		resolve();
}

static NAMED void run_runaway(void)
{
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 256 << 10, 256 << 10 });
	expand();
}

static NAMED void run_spin(void)
{
	for (unsigned int i = 0; i < 1000000; i++)
		if (i & 4)
			sink++;
}

static NAMED void visit(int depth);

static NAMED void children(int depth)
{
	for (int i = 0; i < 4; i++)
		visit(depth - 1);
}

static NAMED void visit(int depth)
{
	if (depth)
		children(depth);
	for (int i = 0; i < 40; i++)
		sink++;
}

static NAMED void walk(void)
{
	visit(7);
	usleep(SLOW_US);
}

static void run_walk(void)
{
	serve_slowly(walk);
}

static NAMED void odd(int depth);

static NAMED void wait_at_bottom(void)
{
	usleep(SLOW_US);
}

static NAMED void even(int depth)
{
	if (depth)
		odd(depth - 1);
	else
		wait_at_bottom();
}

static NAMED void odd(int depth)
{
	even(depth - 1);
}

static NAMED void run_deep(void)
{
	even(60000);
}

static void pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(tid, sizeof(set), &set);
}

static NAMED void look_up_host(void)
{
	usleep(SLOW_US);
}

static void *move_main_thread(void *unused)
{
	usleep(SLOW_US / 2);
	pin(getpid(), 1);
	return unused;
}

static void run_migrate(void)
{
	pthread_t thread;

	pin(0, 1);
	idle();
	pin(0, 0);
	serve_slowly(look_up_host);
	pthread_create(&thread, NULL, move_main_thread, NULL);
	serve_slowly(look_up_host);
}

static void *keep_busy(void *unused)
{
	for (;;)
		run_spin();
	return unused;
}

static NAMED void wait_for_replica(void)
{
	usleep(2 * SLOW_US);
}

static void run_lapped(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, keep_busy, NULL);
	serve_slowly(wait_for_replica);
}

static void run_preempted(void)
{
	pin(0, 1);
	if (!fork()) {
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 });
		for (int i = 0; i < 4; i++) {
			usleep(SLOW_US);
			for (clock_t start = clock(); clock() - start < SLOW_US;)
				;
		}
		_exit(0);
	}
	while (!waitpid(-1, NULL, WNOHANG))
		for (int i = 0; i < 50; i++)
			handle(idle);
}

static NAMED void keep_record(void)
{
	sink++;
}

static NAMED void drop_record(void)
{
	sink--;
}

/* push %rax; call @target; pop %rax; ret */
static void emit_call(char *code, void (*target)(void))
{
	int32_t distance = (char *)target - (code + 6);

	memcpy(code, "\x50\xe8....\x58\xc3", 8);
	memcpy(code + 2, &distance, sizeof(distance));
}

static void run_rewritten(void)
{
	char *code = mmap((void *)(((uintptr_t)idle & -4096UL) - (1 << 24)), 4096,
			  PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	emit_call(code, keep_record);
	for (int i = 0; i < 100; i++)
		((void (*)(void))code)();
	emit_call(code, drop_record);
	kill(getppid(), SIGUSR2);
	getchar();
}

static const struct mode modes[] = {
	{ "smash", run_smash, "read_field() returns to 0x424242424242" },
	{ "null", run_null, "dispatch() calls address 0" },
	{ "runaway", run_runaway, "two functions call each other until the stack ends" },
	{ "spin", run_spin, "a long loop that makes no call" },
	{ "walk", run_walk, "a slow call that walks a large tree" },
	{ "deep", run_deep, "a sleep under 60,000 calls" },
	{ "migrate", run_migrate, "two slow calls; the second wakes on a CPU that has been idle" },
	{ "lapped", run_lapped, "a slow call sleeps while another thread fills the rings" },
	{ "preempted", run_preempted, "a real-time child preempts short calls at any point" },
	{ "rewritten", run_rewritten, "generated code calls one function, and then names another" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: provoking MODE
 *
 * Does what a trigger waits for, among things that it must pass over, and prints
 * the ID of the thread that does it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

#define THREADS		4
#define FAST_CALLS	500
#define INSIDE_CALLS	1000
/* The tests' threshold is 700 ms, which a fast call does not reach on a busy machine either. */
#define SLOW_US		750000
#define BAD_ADDRESS	0x1234

static sigjmp_buf landing;

static void announce(void)
{
	dprintf(STDOUT_FILENO, "%d\n", gettid());
}

static NAMED void counted_inside(void)
{
}

static NAMED void after_the_event(void)
{
}

static NAMED void hit(void)
{
}

static NAMED void work(bool slow)
{
	if (!slow)
		return;
	for (int i = 1; i <= INSIDE_CALLS; i++) {
		counted_inside();
		if (i % (INSIDE_CALLS / 10) == 0)
			usleep(SLOW_US / 10);
	}
}

static void *work_in_thread(void *has_slow_call)
{
	for (int i = 0; i < FAST_CALLS; i++) {
		if (has_slow_call && i == FAST_CALLS / 2) {
			announce();
			work(true);
			after_the_event();
		}
		work(false);
	}
	return NULL;
}

static void run_slow(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work_in_thread, i == 2 ? threads : NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* The most that a program can do for "perf record -S": it sends the signal itself, at once. */
static void run_skid(void)
{
	pid_t reader = getppid();

	/* The first call of a library function is the dynamic linker's work. */
	kill(reader, 0);
	alarm(2);
	work(true);
	kill(reader, SIGUSR2);
	/* A loop with no condition would leave nothing in the trace to count it by. */
	for (volatile unsigned long spins = 1; spins; spins++)
		;
}

enum descent { RETURNS, JUMPS, IS_SLOW };

static NAMED void descend(int depth, enum descent how)
{
	if (how == IS_SLOW) {
		usleep(SLOW_US);
		descend(depth, RETURNS);
	} else if (depth) {
		descend(depth - 1, how);
	} else if (how == JUMPS) {
		siglongjmp(landing, 1);
	}
}

/* The calls that were abandoned long ago must not lend their times to later ones. */
static void run_recursion(void)
{
	if (!sigsetjmp(landing, 0))
		descend(10, JUMPS);
	usleep(SLOW_US);
	descend(100, RETURNS);
	announce();
	descend(100, IS_SLOW);
}

static void run_hit(void)
{
	announce();
	hit();
	after_the_event();
}

static void *hit_in_thread(void *unused)
{
	run_hit();
	return unused;
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void in_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static int in_child(void (*function)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		function();
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run a child");
	return status;
}

/* Those that end first must not take the probes with them. */
static void run_thread(void)
{
	for (int i = 0; i < 5; i++) {
		in_thread(do_nothing);
		in_child(after_the_event);
	}
	in_thread(hit_in_thread);
}

static void exec_thread(void)
{
	execl("/proc/self/exe", "provoking", "thread", NULL);
	err(1, "cannot run itself");
}

static void run_family(void)
{
	if (in_child(exec_thread))
		errx(1, "the child failed");
}

static void run_waiting(void)
{
	close(creat("waiting", 0644));
	while (access("go", F_OK))
		usleep(10000);
	run_family();
}

static void run_bystander(void)
{
	close(creat("standing-by", 0644));
	for (;;) {
		hit();
		syscall(SYS_getppid);
		usleep(20000);
	}
}

/* Its one store is the faulting instruction, which has a name of its own. */
static NAMED void fault(void)
{
	asm volatile("nop\n"
		     "faulting_instruction: movl $0, (%0)" : : "r"((long)BAD_ADDRESS) : "memory");
}

static NAMED void handler(int number)
{
	siglongjmp(landing, number);
}

static void write_to_closed_pipe(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	if (!pipe(ends) && !close(ends[0]) && write(ends[1], "", 1))
		_exit(1);
}

static void run_handled(void)
{
	signal(SIGSEGV, handler);
	if (!sigsetjmp(landing, 1))
		fault();
	signal(SIGSEGV, SIG_DFL);
	if (in_child(write_to_closed_pipe) != SIGPIPE)
		errx(1, "the child did not die of SIGPIPE");
}

static void *crash_in_thread(void *unused)
{
	announce();
	counted_inside();
	fault();
	return unused;
}

static void run_crash(void)
{
	run_handled();
	in_thread(crash_in_thread);
}

static void run_signal(void)
{
	announce();
	run_handled();
}

static void run_usdt(void)
{
	announce();
	counted_inside();
	STAP_PROBE(provoking, reached);
	after_the_event();
}

static void run_getppid(void)
{
	announce();
	counted_inside();
	getppid();
	after_the_event();
}

static void run_counting(void)
{
	FILE *id = fopen("/sys/kernel/tracing/events/syscalls/sys_enter_getppid/id", "r");
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	unsigned long count;
	char line[16];
	int fd;

	if (!id || !fgets(line, sizeof(line), id) || fclose(id))
		err(1, "cannot find the tracepoint");
	attr.config = strtoul(line, NULL, 10);
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	getppid();
	if (fd < 0 || read(fd, &count, sizeof(count)) < 0)
		err(1, "cannot count the tracepoint");
	printf("perf counted %lu\n", count);
}

static void run_sleep(void)
{
	announce();
	usleep(1000);
	counted_inside();
	usleep(SLOW_US);
	after_the_event();
}

/* As userspace/examples/failed_call.bpf.c expects it */
static NAMED int handle_request(int request)
{
	counted_inside();
	return request == 7 ? -1 : request;
}

static void run_requests(void)
{
	announce();
	for (int request = 1; request <= 10; request++)
		handle_request(request);
}

static const struct mode modes[] = {
	{ "slow", run_slow, "2,000 fast calls of work() in 4 threads, and a slow one" },
	{ "skid", run_skid, "a slow call of work(), SIGUSR2 to the parent, and spinning" },
	{ "recursion", run_recursion, "deep and abandoned calls of descend(), and a slow one" },
	{ "hit", run_hit, "a call of hit()" },
	{ "thread", run_thread, "that in a new thread" },
	{ "family", run_family, "that in a child, after exec" },
	{ "waiting", run_waiting, "that once the file 'go' exists; first creates 'waiting'" },
	{ "bystander", run_bystander, "hit() and getppid for ever; first creates 'standing-by'" },
	{ "signal", run_signal, "a fault that is handled, and a child that dies of SIGPIPE" },
	{ "crash", run_crash, "those, then a fatal fault in a thread" },
	{ "usdt", run_usdt, "the probe provoking:reached" },
	{ "getppid", run_getppid, "a call of the C library's getppid()" },
	{ "counting", run_counting, "that, counted by a perf event on its tracepoint" },
	{ "sleep", run_sleep, "a short sleep and a slow one" },
	{ "requests", run_requests, "10 calls of handle_request(), of which the 7th fails" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

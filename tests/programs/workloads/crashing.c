// SPDX-License-Identifier: GPL-2.0
/*
 * usage: crashing MODE
 *
 * Faults with a handler in place, and prints the ID of the thread that does. A
 * handler that ends the program first writes many rings' worth of trace.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

#define BAD_ADDRESS	0x10
#define REPORT_LINES	200000
#define RECOVERIES	25
#define STACK_SIZE	(64 * 1024)

static sigjmp_buf landing;
static char *guarded;

static NAMED void write_line(void)
{
}

static NAMED void write_report(void)
{
	void (*volatile write)(void) = write_line;

	for (int i = 0; i < REPORT_LINES; i++)
		write();
}

static NAMED void culprit(volatile char *place)
{
	*place = 1;
}

static NAMED void accomplice(void)
{
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	culprit((char *)BAD_ADDRESS);
}

static void handle(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static void report_and_raise(int number)
{
	write_report();
	signal(number, SIG_DFL);
	raise(number);
}

static void run_raise(void)
{
	handle(SIGSEGV, report_and_raise, 0);
	accomplice();
}

static void report_and_return(int number __attribute__((unused)))
{
	write_report();
}

static void run_again(void)
{
	handle(SIGSEGV, report_and_return, SA_RESETHAND);
	accomplice();
}

static void report_and_abort(int number __attribute__((unused)))
{
	write_report();
	abort();
}

static void run_abort(void)
{
	static char stack[STACK_SIZE];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	handle(SIGSEGV, report_and_abort, SA_ONSTACK);
	accomplice();
}

static void report_and_exit(int number)
{
	write_report();
	_exit(number);
}

static void run_exit(void)
{
	handle(SIGSEGV, report_and_exit, 0);
	accomplice();
}

/* The signal is blocked in the handler, so the main thread is the one that dies of it. */
static void report_and_kill(int number)
{
	write_report();
	signal(number, SIG_DFL);
	kill(getpid(), number);
	pause();
}

static void *fault_in_thread(void *unused)
{
	accomplice();
	return unused;
}

static void run_kill(void)
{
	pthread_t thread;

	handle(SIGSEGV, report_and_kill, 0);
	if (pthread_create(&thread, NULL, fault_in_thread, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void unguard(int number __attribute__((unused)))
{
	mprotect(guarded, PAGE_SIZE, PROT_READ | PROT_WRITE);
}

static void jump_back(int number)
{
	siglongjmp(landing, number);
}

/* The frame of the last handler is above this one's, and has been written over. */
static NAMED void exit_from_deep_down(void)
{
	char frame[STACK_SIZE];

	explicit_bzero(frame, sizeof(frame));
	exit(frame[0]);
}

static void recover(void (*handler)(int))
{
	guarded = mmap(NULL, PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle(SIGSEGV, handler, 0);
	for (volatile int i = 0; i < RECOVERIES; i++) {
		mprotect(guarded, PAGE_SIZE, PROT_NONE);
		if (!sigsetjmp(landing, 1))
			culprit(guarded);
	}
}

static void run_recover(void)
{
	recover(unguard);
	write_report();
	recover(jump_back);
	exit_from_deep_down();
}

static void announce_and_wait(void)
{
	close(creat("waiting", 0644));
	while (access("go", F_OK))
		usleep(10000);
}

/* The kernel does not see the last handler end, so the trace stops during the first report. */
static void run_late(void)
{
	recover(unguard);
	recover(jump_back);
	write_report();
	announce_and_wait();
	run_raise();
}

static void run_unseen(void)
{
	announce_and_wait();
	recover(jump_back);
	write_report();
	signal(SIGSEGV, SIG_DFL);
	accomplice();
}

static const struct mode modes[] = {
	{ "raise", run_raise, "the handler raises the signal again" },
	{ "again", run_again, "the handler returns to the fault" },
	{ "abort", run_abort, "the handler aborts, on a signal stack" },
	{ "exit", run_exit, "the handler exits" },
	{ "kill", run_kill, "a thread's handler sends the signal to the process" },
	{ "recover", run_recover, "50 faults, after which the handler returns or jumps back" },
	{ "late", run_late, "those, and then 'raise' once 'go' exists; first creates 'waiting'" },
	{ "unseen", run_unseen, "waits likewise, recovers by jumps, and faults with no handler" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

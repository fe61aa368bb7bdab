// SPDX-License-Identifier: GPL-2.0
/*
 * usage: leaving MODE
 *
 * Ends calls of serve() and its like in every way but a plain return. Each mode
 * makes one slow call, rests so that a call which is taken to go on becomes
 * overdue, and prints how many calls of counted_inside() it made inside.
 */
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

/* Keeps the call before it from being a tail call. */
#define STAY() asm volatile("")

#define STACK_SIZE	(64 * 1024)
/* The tests' threshold is 700 ms. */
#define SLOW_US		750000
#define DEEP		1000
#define HOT_CALLS	20000

static _Atomic int inside;
static sigjmp_buf landing;

static NAMED void counted_inside(void)
{
	inside++;
}

static NAMED void counted_outside(void)
{
}

static NAMED void serve(void (*work)(void))
{
	counted_inside();
	work();
	counted_inside();
	STAY();
}

static NAMED void be_quick(void)
{
	counted_inside();
	STAY();
}

static NAMED void be_slow(void)
{
	usleep(SLOW_US);
	counted_inside();
	STAY();
}

static void rest(void)
{
	counted_outside();
	usleep(SLOW_US * 2);
}

/* Fibers */

static ucontext_t scheduler, fibers[2], *running;
static char stacks[2][STACK_SIZE];

static void yield(void)
{
	swapcontext(running, &scheduler);
}

static void *resume(void *fiber)
{
	running = fiber;
	swapcontext(&scheduler, running);
	counted_outside();
	return NULL;
}

static void fiber_main(int index)
{
	serve(yield);
	counted_outside();
	if (running != &fibers[index])
		errx(1, "fiber %td came back in the code of fiber %d", running - fibers, index);
}

static void in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

/* The fiber that began first ends first, and the other in a thread of its own. */
static void interleave(bool upwards)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i == upwards], .ss_size = STACK_SIZE };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], (void (*)(void))fiber_main, 1, i);
		resume(&fibers[i]);
	}
	resume(&fibers[0]);
	if (upwards)
		usleep(SLOW_US);
	in_thread(resume, &fibers[1]);
}

/* The fiber returns, which takes the thread back into serve() by way of setcontext(). */
static void run_fiber_to_its_end(void)
{
	getcontext(&fibers[0]);
	fibers[0].uc_stack = (stack_t){ .ss_sp = stacks[0], .ss_size = STACK_SIZE };
	fibers[0].uc_link = &scheduler;
	makecontext(&fibers[0], counted_outside, 0);
	swapcontext(&scheduler, &fibers[0]);
	STAY();
}

static void run_fibers(void)
{
	serve(run_fiber_to_its_end);
	interleave(false);
	interleave(true);
}

/* Signal stacks */

static void jump_out(void)
{
	siglongjmp(landing, 1);
}

static void on_signal(int number)
{
	serve(number == SIGUSR1 ? be_quick : jump_out);
	STAY();
}

static void take_two_signals(void)
{
	raise(SIGUSR1);
	raise(SIGUSR2);
}

static void be_slow_around_signal(void)
{
	raise(SIGUSR1);
	be_slow();
}

/* The handlers' stack lies above the calls that they interrupt. */
static void run_signals(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	char stack[STACK_SIZE];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	if (!sigsetjmp(landing, 1))
		serve(take_two_signals);
	rest();
	serve(be_slow_around_signal);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

/* Threads and depth */

static void end_thread(void)
{
	syscall(SYS_exit, 0);
}

static void *serve_and_end(void *unused)
{
	serve(end_thread);
	return unused;
}

static void run_thread(void)
{
	in_thread(serve_and_end, NULL);
	serve(be_slow);
}

static int depth;

static void descend(void)
{
	if (--depth)
		serve(descend);
	else
		serve(be_slow);
	/* The outer calls are slow too, but never return. */
	jump_out();
}

static void run_deep(void)
{
	depth = DEEP;
	if (!sigsetjmp(landing, 0))
		serve(descend);
}

/* Tail calls and cold parts */

static NAMED void pass_on(bool slow)
{
	return slow ? be_slow() : be_quick();
}

static NAMED void serve_by_chain(bool slow)
{
	counted_inside();
	return pass_on(slow);
}

static void run_chain(void)
{
	serve_by_chain(false);
	counted_outside();
	serve_by_chain(true);
	STAY();
}

/* A call that directly follows the return is still in the window, but nothing of its callee is. */
static NAMED void go_outside(void)
{
	counted_outside();
	STAY();
}

static NAMED void serve_by_pointer(void (*work)(void))
{
	counted_inside();
	return work();
}

static void (*volatile const handlers[])(void (*)(void)) = { serve_by_pointer };

/* Each call is the first from its place, and the last is made through a pointer itself. */
static void run_pointer(void)
{
	serve_by_pointer(be_quick);
	go_outside();
	if (!sigsetjmp(landing, 0))
		serve_by_pointer(jump_out);
	rest();
	handlers[0](be_slow);
	STAY();
}

static NAMED int serve_by_library(useconds_t us)
{
	counted_inside();
	return usleep(us);
}

static void run_library(void)
{
	for (int i = 0; i < 10; i++) {
		serve_by_library(i == 7 ? SLOW_US : 1);
		go_outside();
	}
}

static NAMED __attribute__((cold)) int rarely(void)
{
	be_slow();
	return 1;
}

static NAMED int serve_coldly(int order)
{
	counted_inside();
	if (order == 3)
		return rarely() + order;
	return 0;
}

static void run_cold(void)
{
	for (int order = 0; order < 5; order++) {
		serve_coldly(order);
		counted_outside();
	}
}

/* The bytes after the jump look like returns, and a probe on one would change the result. */
NAMED unsigned int serve_with_data(useconds_t us);
asm(".text\n"
	".type serve_with_data, @function\n"
	"serve_with_data:\n"
	"	push %rdi\n"
	"	call counted_inside\n"
	"	mov (%rsp), %rdi\n"
	"	call usleep@plt\n"
	"	pop %rdi\n"
	"	mov 1f(%rip), %eax\n"
	"	jmp 2f\n"
	"1:	.long 0xc3c3c3c3\n"
	"2:	ret\n"
	".size serve_with_data, . - serve_with_data");

static void run_data(void)
{
	for (int i = 0; i < 2; i++)
		if (serve_with_data(i * SLOW_US) != 0xc3c3c3c3)
			errx(1, "the data in the function has changed");
}

static void run_hot(void)
{
	for (int i = 0; i < HOT_CALLS; i++)
		serve(be_quick);
}

static const struct mode modes[] = {
	{ "fibers", run_fibers, "serve() yields, on stacks in either order, and changes threads" },
	{ "signals", run_signals, "serve() on a signal stack, and a jump from there" },
	{ "thread", run_thread, "a thread ends inside serve()" },
	{ "deep", run_deep, "the slow serve() is 1,000 deep, and the others are jumped out of" },
	{ "chain", run_chain, "serve_by_chain() ends in two tail calls" },
	{ "pointer", run_pointer, "serve_by_pointer() ends in an indirect jump" },
	{ "library", run_library, "serve_by_library() ends in a jump to the C library" },
	{ "cold", run_cold, "serve_coldly() is slow in its cold part" },
	{ "data", run_data, "serve_with_data() has data among its instructions" },
	{ "hot", run_hot, "20,000 calls of serve(), and none is slow" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	rest();
	printf("counted_inside %d\n", inside);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: hanging MODE
 *
 * Takes too long in ways that no return shows, and prints the ID of the thread that does.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "modes.h"
#include "named.h"

/* The tests' threshold is 700 ms. */
#define SLOW_US		750000
#define TURNS		20
#define SLOW_TURN	12
#define AFTER_CALLS	50

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_have_one;

static void announce(void)
{
	dprintf(STDOUT_FILENO, "%d\n", gettid());
}

static NAMED void lock_both(int first)
{
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&both_have_one);
	pthread_mutex_lock(&locks[!first]);
}

static NAMED void transfer(void)
{
	lock_both(0);
}

static NAMED void *audit(void *unused)
{
	lock_both(1);
	return unused;
}

static void run_deadlock(void)
{
	pthread_t thread;

	announce();
	pthread_barrier_init(&both_have_one, NULL, 2);
	if (pthread_create(&thread, NULL, audit, NULL))
		errx(1, "cannot start a thread");
	transfer();
}

static NAMED void counted_turn(void)
{
}

/* The calls are indirect, so that each leaves a packet and the ring soon laps. */
static NAMED void spin(void)
{
	void (*volatile turn)(void) = counted_turn;

	for (;;)
		turn();
}

static void run_spin(void)
{
	announce();
	spin();
}

static NAMED void wake_up(void)
{
}

static NAMED void go_to_sleep(void)
{
}

/* The time between two turns is longer still, and is no part of a turn. */
static void run_loop(void)
{
	announce();
	for (int turn = 1; turn <= TURNS; turn++) {
		wake_up();
		counted_turn();
		if (turn == SLOW_TURN)
			usleep(SLOW_US);
		go_to_sleep();
		if (turn == SLOW_TURN / 2)
			usleep(2 * SLOW_US);
	}
}

static NAMED void mishap(void)
{
}

static void run_aftermath(void)
{
	announce();
	mishap();
	for (int i = 0; i < AFTER_CALLS; i++)
		counted_turn();
	close(creat("recovered", 0644));
	pause();
}

static void run_flood(void)
{
	announce();
	mishap();
	spin();
}

static const struct mode modes[] = {
	{ "deadlock", run_deadlock, "transfer() and audit() each wait for the other's lock" },
	{ "spin", run_spin, "spin() never returns" },
	{ "loop", run_loop, "20 turns from wake_up() to go_to_sleep(), of which the 12th is slow" },
	{ "aftermath", run_aftermath, "mishap(), 50 calls and a sleep; first creates 'recovered'" },
	{ "flood", run_flood, "mishap(), then spin()" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

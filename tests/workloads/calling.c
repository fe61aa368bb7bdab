// SPDX-License-Identifier: GPL-2.0
/*
 * usage: calling COUNT
 *
 * Makes so many fast calls of each of two functions, for the cost of their probes to be counted.
 */
#include <err.h>
#include <stdlib.h>

#define NAMED __attribute__((noipa))

static NAMED void work(void)
{
}

static NAMED void returns(void (*function)(void))
{
	function();
	function();
	asm volatile("");
}

static NAMED void jumps_away(void (*function)(void))
{
	function();
	function();
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: calling COUNT");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		returns(work);
		jumps_away(work);
	}
	return 0;
}

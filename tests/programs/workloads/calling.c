// SPDX-License-Identifier: GPL-2.0
/*
 * usage: calling
 *
 * Prints how many instructions the model counts for a fast call of each of two functions.
 */
#include <stdio.h>

#include "instructions.h"
#include "named.h"

static NAMED void work(void)
{
}

static NAMED void returns(void *argument)
{
	void (*function)(void) = argument;

	function();
	function();
	asm volatile("");
}

static NAMED void jumps_away(void *argument)
{
	void (*function)(void) = argument;

	function();
	function();
}

int main(void)
{
	printf("returns %ld\n", instructions_of(returns, work));
	printf("jumps_away %ld\n", instructions_of(jumps_away, work));
	return 0;
}

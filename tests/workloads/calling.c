// SPDX-License-Identifier: GPL-2.0
/*
 * usage: calling
 *
 * Prints how many instructions the model counts for a fast call of each of two functions.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../lab/cpu/mailbox.h"
#include "named.h"

#define BATCHES 300
#define CALLS_PER_BATCH 10
#define KEY "\"instructions\":"

static struct mailbox mailbox;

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

static void ask_model(void)
{
	unsigned int leaf = CONTROL_LEAF;

	strcpy(mailbox.text, "stats");
	asm volatile("cpuid" : "+a"(leaf) : "S"(&mailbox) : "rbx", "rcx", "rdx", "memory");
}

static long instructions_so_far(void)
{
	const char *found;

	ask_model();
	found = strstr(mailbox.text, KEY);
	if (!found)
		errx(1, "the CPU model does not answer: run this in the lab's guest");
	return strtol(found + strlen(KEY), NULL, 10);
}

/* Interrupts and other threads only ever add, so the least of many is nearest to the truth. */
static long cost(void (*function)(void (*)(void)))
{
	long least = LONG_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		long before = instructions_so_far(), spent;

		for (int i = 0; i < CALLS_PER_BATCH; i++)
			function(work);
		spent = instructions_so_far() - before;
		least = spent < least ? spent : least;
	}
	return least / CALLS_PER_BATCH;
}

int main(void)
{
	memset(&mailbox, 0, sizeof(mailbox));
	printf("returns %ld\n", cost(returns));
	printf("jumps_away %ld\n", cost(jumps_away));
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Measures code by the instructions that "labctl count" has the CPU model count. */
#ifndef PTCAP_WORKLOADS_INSTRUCTIONS_H
#define PTCAP_WORKLOADS_INSTRUCTIONS_H

#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "../../lab/cpu/mailbox.h"

#define BATCHES 300
#define CALLS_PER_BATCH 10
#define KEY "\"instructions\":"

static inline long instructions_so_far(struct mailbox *mailbox)
{
	unsigned int leaf = CONTROL_LEAF;
	const char *found;

	strcpy(mailbox->text, "stats");
	asm volatile("cpuid" : "+a"(leaf) : "S"(mailbox) : "rbx", "rcx", "rdx", "memory");
	found = strstr(mailbox->text, KEY);
	if (!found)
		errx(1, "the CPU model does not answer: run this in the lab's guest");
	return strtol(found + strlen(KEY), NULL, 10);
}

/* Interrupts and other threads only ever add, so the least of many is nearest to the truth. */
static inline long instructions_of(void (*function)(void *context), void *context)
{
	static struct mailbox mailbox;
	long least = LONG_MAX;

	/* The model can answer only into pages that are there. */
	memset(&mailbox, 0, sizeof(mailbox));
	for (int batch = 0; batch < BATCHES; batch++) {
		long before = instructions_so_far(&mailbox), spent;

		for (int i = 0; i < CALLS_PER_BATCH; i++)
			function(context);
		spent = instructions_so_far(&mailbox) - before;
		least = spent < least ? spent : least;
	}
	return least / CALLS_PER_BATCH;
}

#endif

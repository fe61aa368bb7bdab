/* SPDX-License-Identifier: GPL-2.0 */
/* A sequence of the workload's calls, as it ran or as a trace tells it. */
#ifndef PTCAP_CHECK_CALLS_H
#define PTCAP_CHECK_CALLS_H

#include <stddef.h>
#include <stdint.h>

/* Stands for any number of calls that are missing in a gap which the trace reports. */
#define CALLS_GAP 0xff
/* Stands for a system call that was traced in the kernel. */
#define CALLS_KERNEL 0xfe

/* Each item is a leaf's number, CALLS_GAP or CALLS_KERNEL. Start zeroed, and free @items. */
struct calls {
	uint8_t *items;
	size_t count;
};

void calls_add(struct calls *calls, uint8_t item);
size_t calls_without_gaps(const struct calls *calls);

/* 0 if @seen is all of @ran, in order, but for its gaps. Otherwise it fail()s. */
int calls_compare(const struct calls *ran, const struct calls *seen);

#endif

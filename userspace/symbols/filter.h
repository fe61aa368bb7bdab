/* SPDX-License-Identifier: GPL-2.0 */
/* Address filters: from the syntax of perf record --filter to the kernel's. */
#ifndef PTCAP_SYMBOLS_FILTER_H
#define PTCAP_SYMBOLS_FILTER_H

#include <stdbool.h>

#include "symbols/scope.h"

/* Starts zeroed. */
struct address_filters {
	/* For PERF_EVENT_IOC_SET_FILTER. It may name files by the descriptors in @fds. */
	char *for_kernel;
	/* For PERF_RECORD_AUXTRACE_INFO. It names files as the target does. */
	char *for_decoder;
	/* The CPU needs this many address ranges for them. */
	unsigned int count;
	/* One of them is a range of kernel addresses. */
	bool in_kernel;
	/*
	 * A descriptor for each range that lies in a file. The kernel accepts such ranges
	 * for per-task events only.
	 */
	int *fds;
	size_t nr_fds;
};

/* Add the filters of one --filter option. */
int address_filters_add(struct address_filters *filters, const char *expression,
			const struct symbol_scope *scope);

void address_filters_free(struct address_filters *filters);

/* How a filter should name the file behind @link, which is in /proc/self. To be freed. */
char *address_filter_file(const char *link);

#endif

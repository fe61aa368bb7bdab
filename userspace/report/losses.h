/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose trace is lost, and why. The ledger and the decoder say only which CPU's trace is missing.
 * The context switches show which threads ran there meanwhile.
 */
#ifndef PTCAP_REPORT_LOSSES_H
#define PTCAP_REPORT_LOSSES_H

#include "report/cuts.h"
#include "report/threads.h"

struct losses;

struct losses *losses_new(const struct perf_contents *contents, const struct cuts *cuts,
			  struct functions *functions, struct threads *threads);
void losses_free(struct losses *losses);

/* Pass @event on to the threads, and the gaps that it reveals. */
void losses_add(struct losses *losses, const struct event *event);

/* @event is a decoder error that precedes the branches that perf gives. */
void losses_add_early_error(struct losses *losses, const struct event *event);

#endif

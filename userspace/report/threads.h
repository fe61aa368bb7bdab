/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the events of all threads into calls. Events wait in a queue first, since both their
 * times and the meaning of some depend on those that follow.
 */
#ifndef PTCAP_REPORT_THREADS_H
#define PTCAP_REPORT_THREADS_H

#include "report/thread.h"

struct threads;

/* @scene must last as long as the threads do. */
struct threads *threads_new(struct call_log *calls, const struct scene *scene);

/* Events come in order of time. */
void threads_add(struct threads *threads, const struct event *event);

/* Apply all the queued events, and then call @visitor for each thread that has not ended. */
void threads_visit(struct threads *threads, void (*visitor)(struct thread *thread, void *context),
		   void *context);

/* End the calls that are still open, as thread_finish() does, and free @threads. */
void threads_finish(struct threads *threads, uint64_t time);

#endif

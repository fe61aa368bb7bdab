/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a file's records tell about the scheduling of its threads, beyond what perf prints: the
 * details from the module's log, and the times for which the records of switches are gone.
 */
#ifndef PTCAP_REPORT_SCHEDULE_H
#define PTCAP_REPORT_SCHEDULE_H

#include "report/cuts.h"
#include "report/event.h"

/* A chain of waits is followed through this many threads. */
#define MAX_CHAIN 4

/* One stretch for which a thread was off the CPU, as the module's log has it */
struct wait {
	uint32_t id;		/* for schedule_wait(); never 0 */
	int32_t tid;
	/* It starts at 0 if its switch-out is not in the file, and has no end while it lasts. */
	struct time_span span;
	uint64_t woken_at;	/* 0 if the thread was runnable all the while */
	int syscall;		/* or -1 */
	bool preempted;
	bool by_interrupt;	/* a timer or a device woke the thread */
	int32_t by_tid;		/* the thread that woke or displaced it, or 0 */
	char by_name[COMM_LEN];	/* empty if that is one of the target's */
};

struct schedule;

/* @cuts are the stretches that the rings have overwritten. */
struct schedule *schedule_read(const struct perf_contents *contents, const struct cuts *cuts);
void schedule_free(struct schedule *schedule);

/* Tells whether the capture had the module's log. Without it there are no waits and no faults. */
bool schedule_has_log(const struct schedule *schedule);

/* These return NULL if there is no such wait. */
const struct wait *schedule_wait(const struct schedule *schedule, uint32_t id);
const struct wait *schedule_wait_at(const struct schedule *schedule, int32_t tid, uint64_t time);

/*
 * Returns the longest preemption of @tid by the thread, or the threads of one name, that displaced
 * it for longest in all of @span; or NULL.
 */
const struct wait *schedule_main_preemption(const struct schedule *schedule, int32_t tid,
					    struct time_span span);

bool schedule_has_fault(const struct schedule *schedule, int32_t tid, uint64_t address,
			struct time_span span);

/* The last name that the file gives to one of the target's threads, or NULL. */
const char *schedule_name_of(const struct schedule *schedule, int32_t tid);

/*
 * A ring's records of switches can be overwritten with its trace. Returns the part of @span in
 * which the thread, although it seems to be off the CPU, may have run unseen.
 */
struct time_span schedule_blind_part(const struct schedule *schedule, int32_t tid,
				     struct time_span span);

#endif

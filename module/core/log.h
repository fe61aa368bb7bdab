/* SPDX-License-Identifier: GPL-2.0 */
/* A log of a following capture: a ring of entries in the reader's memory. */
#ifndef PTCAP_LOG_H
#define PTCAP_LOG_H

#include "core/capture.h"
#include "uapi/ptcap_follow.h"

/**
 * struct pt_log - zeroed, it has no ring, and takes nothing
 * @header: the first page. The reader can write to it, so only data_tail is ever read there
 * @entries: the ring
 * @size: how many entries it has, a power of two
 * @overwrite: it does not wait for data_tail
 * @capture: whose it is
 * @head: how many entries have been written
 * @dropping: the last entry is a PTCAP_LOG_LOST
 * @mark: @head at the capture's mark; while there is no mark, it follows @head
 * @mark_epoch: the epoch of that mark
 * @pid: the process of @tid
 * @tid: the member that is running, or 0. The log's writer sets it for pt_log_go_on()
 * @wakers: signal @wake. One irq_work for all CPUs could run on two, or wait on a starved one
 * @wake: the reader's eventfd, or NULL
 * @pages: those of @header and @entries, pinned
 *
 * One writer at a time uses it, with interrupts off and never in NMI.
 */
struct pt_log {
	struct perf_event_mmap_page *header;
	struct ptcap_log_entry *entries;
	u64 size;
	bool overwrite;
	struct pt_capture *capture;

	u64 head;
	bool dropping;
	u64 mark;
	u32 mark_epoch;
	u32 pid;
	u32 tid;

	struct pt_log_waker __percpu *wakers;
	struct eventfd_ctx *wake;
	struct page **pages;
};

/*
 * These sleep. pt_log_add() may run concurrently with pt_log_open(), but not with pt_log_close().
 */
int pt_log_open(struct pt_log *log, struct pt_capture *capture,
		const struct ptcap_log_request *request);
void pt_log_close(struct pt_log *log);

void pt_log_add(struct pt_log *log, const struct ptcap_log_entry *entry);
void pt_log_wake_reader(struct pt_log *log);

/* If entries were dropped and there is room again, logs a switch-in of the running member. */
void pt_log_go_on(struct pt_log *log);

#endif

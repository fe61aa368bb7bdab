/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns perf events and the mapping that they share: a data ring for records, and
 * perhaps an AUX area for trace. One thread at a time may read a ring, while any
 * may call the functions that take it as const.
 */
#ifndef PTCAP_LIBPTCAP_RING_H
#define PTCAP_LIBPTCAP_RING_H

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/uio.h>

#include "libptcap/breaks.h"
#include "libptcap/pmu.h"

/* The events of a ring must have this as attr.read_format. */
#define RING_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PMU_FORMAT_LOST)

/* Zero a ring, and set the sizes and @overwrite. Until it has an event, it reads as empty. */
struct ring {
	size_t data_size, aux_size;
	bool overwrite;		/* map the AUX area in overwrite mode */

	struct perf_event_mmap_page *page;
	unsigned char *aux;
	int *fds;
	size_t nr_fds;

	/* private */
	size_t nr_ended;
	uint64_t lost_logged, lost_told;	/* in PERF_RECORD_LOST; passed on by us */
	uint64_t lost_by_closed;
	bool was_nearly_full;
};

/*
 * A stretch of trace, in two parts if it wraps around its ring. It begins with a packet, unless
 * it follows a gap.
 */
struct trace_bytes {
	uint64_t offset;
	struct iovec parts[2];
	bool cut;		/* they may end inside a packet */
};

/* Takes over @fd. The first event maps the ring. Returns 0 or -errno. */
int ring_add_event(struct ring *ring, int fd);
void ring_close(struct ring *ring);

/* Closes the @count oldest events, which later ones have replaced. The mapping stays as it is. */
void ring_close_oldest(struct ring *ring, size_t count);

/* Returns 0, or the -errno of an event that refused. */
int ring_enable(const struct ring *ring, bool on);

/* Returns for how long its events have been on the CPU, those of children included. */
uint64_t ring_time_running(const struct ring *ring);

/* Brings the head of the AUX area up to date, if the events have PTCAP_ABS_HEAD. */
void ring_publish_head(const struct ring *ring);

/* Sets @poll for the next poll(2), given what the last one left in it. */
void ring_prepare_poll(struct ring *ring, struct pollfd *poll);

/*
 * Takes a record, which is valid only during the call. For @lost dropped records, @record is
 * NULL.
 */
typedef void ring_record_fn(void *context, const struct perf_event_header *record, uint64_t lost);

/*
 * Passes the new records and losses to @take, even a loss that no record has followed yet.
 * Returns whether there was a loss.
 */
bool ring_read(struct ring *ring, ring_record_fn *take, void *context);

/*
 * Returns where the trace that @record, a PERF_RECORD_AUX, reports ends. Its causes are 0 unless
 * the record reports a gap there. The caller fills in the time and the thread.
 */
struct trace_break ring_record_end(const struct perf_event_header *record);

uint64_t ring_aux_head(const struct ring *ring);
void ring_set_aux_tail(struct ring *ring, uint64_t tail);
struct trace_bytes ring_aux_bytes(const struct ring *ring, uint64_t from, uint64_t to);

#endif

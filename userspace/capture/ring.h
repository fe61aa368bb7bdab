/* SPDX-License-Identifier: GPL-2.0 */
/* A ring that events on one CPU share, with or without an AUX area. */
#ifndef PTCAP_CAPTURE_RING_H
#define PTCAP_CAPTURE_RING_H

#include <poll.h>

#include "perfdata/track.h"

/* What the events of a ring have as attr.read_format */
#define RING_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST)

/* Starts zeroed, but for the first five. */
struct ring {
	size_t data_size, aux_size;
	int cpu;
	bool overwrite;		/* the AUX area */
	enum event_id id;	/* what its records get in the file */

	struct perf_event_mmap_page *page;
	unsigned char *aux;
	int *fds;
	size_t nr_fds;
	/* Where the AUX area's trace begins. Positions go on through ring_reset(). */
	uint64_t aux_base;

	/* private */
	size_t nr_ended;
	uint64_t last_time;		/* of the last record */
	uint64_t lost_logged, lost_told;	/* records, by the kernel and by us */
	bool was_nearly_full;
};

/* Takes over @fd. The first event maps the ring. Returns -errno, and sets no error text. */
int ring_add_event(struct ring *ring, int fd);
void ring_close(struct ring *ring);

/* Close the events, which must be disabled or idle, so that others can be added. */
void ring_reset(struct ring *ring);

void ring_enable(const struct ring *ring, bool on);

/* Whether its first event's time runs. That of a CPU which went offline never does again. */
bool ring_is_enabled(const struct ring *ring);

/* For how long its events have been on the CPU, those of children included */
uint64_t ring_time_running(const struct ring *ring);

/* Bring the head of the AUX area up to date. For events with PTCAP_ABS_HEAD. */
void ring_sync(const struct ring *ring);

/* Set @poll for the next poll(2), given what the last one left in it. */
void ring_prepare_poll(struct ring *ring, struct pollfd *poll);

/*
 * Move the ring's records to the end of @out. Wherever the kernel has dropped some, the
 * end included, there is one PERF_RECORD_LOST, with the time of the record before it.
 * Returns true if it added any of those.
 */
bool ring_read(struct ring *ring, struct records *out);

uint64_t ring_aux_head(const struct ring *ring);
void ring_set_aux_tail(struct ring *ring, uint64_t tail);
struct trace_bytes ring_aux_bytes(const struct ring *ring, uint64_t from, uint64_t to);

/* In perf's clock; 0 if that does not run on the TSC. @tsc may lack its top byte. */
uint64_t ring_time_of(const struct ring *ring, uint64_t tsc);
uint64_t ring_time_now(const struct ring *ring);

/* Whether @record is a PERF_RECORD_AUX that reports a gap, and if so why. */
bool aux_record_gap(const struct perf_event_header *record, enum ptcap_gap_cause *cause);

#endif

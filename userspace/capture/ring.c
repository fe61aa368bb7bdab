// SPDX-License-Identifier: GPL-2.0
#include "capture/ring.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>
#include <x86intrin.h>

#include "uapi/ptcap.h"
#include "util/array.h"

/* With less room than this, the kernel may have dropped a record with the longest of paths. */
#define NEARLY_FULL (2 * PATH_MAX)

/* RING_READ_FORMAT */
struct counts {
	uint64_t value, time_enabled, time_running, lost;
};

static int map(struct ring *ring, int fd)
{
	size_t size = PAGE_SIZE + ring->data_size;
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (at == MAP_FAILED)
		return -errno;
	ring->page = at;
	if (!ring->aux_size)
		return 0;

	ring->page->aux_offset = size;
	ring->page->aux_size = ring->aux_size;
	at = mmap(NULL, ring->aux_size, PROT_READ | (ring->overwrite ? 0 : PROT_WRITE), MAP_SHARED,
		  fd, ring->page->aux_offset);
	if (at == MAP_FAILED)
		return -errno;
	ring->aux = at;
	return 0;
}

int ring_add_event(struct ring *ring, int fd)
{
	*ARRAY_APPEND(ring->fds, ring->nr_fds) = fd;
	if (!ring->page)
		return map(ring, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds[0]) ? -errno : 0;
}

void ring_close(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->aux_size);
	if (ring->page)
		munmap(ring->page, PAGE_SIZE + ring->data_size);
	while (ring->nr_fds)
		close(ring->fds[--ring->nr_fds]);
	free(ring->fds);
	*ring = (struct ring){ 0 };
}

void ring_reset(struct ring *ring)
{
	const struct ring empty = {
		.data_size = ring->data_size, .aux_size = ring->aux_size, .cpu = ring->cpu,
		.overwrite = ring->overwrite, .id = ring->id, .last_time = ring->last_time,
		.aux_base = ring->aux ? ring_aux_head(ring) : ring->aux_base,
	};

	ring_close(ring);
	*ring = empty;
}

void ring_enable(const struct ring *ring, bool on)
{
	for (size_t i = 0; i < ring->nr_fds; i++)
		ioctl(ring->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* An event that cannot be read is not running, and counts as zeros. */
static struct counts read_counts(int fd)
{
	struct counts counts = { 0 };

	(void)!read(fd, &counts, sizeof(counts));
	return counts;
}

bool ring_is_enabled(const struct ring *ring)
{
	uint64_t before = read_counts(ring->fds[0]).time_enabled;

	return read_counts(ring->fds[0]).time_enabled != before;
}

uint64_t ring_time_running(const struct ring *ring)
{
	uint64_t total = 0;

	for (size_t i = 0; i < ring->nr_fds; i++)
		total += read_counts(ring->fds[i]).time_running;
	return total;
}

void ring_sync(const struct ring *ring)
{
	for (size_t i = ring->nr_ended; i < ring->nr_fds; i++)
		read_counts(ring->fds[i]);
}

/* Any of the events wakes its reader for the whole ring, until its threads have all ended. */
void ring_prepare_poll(struct ring *ring, struct pollfd *poll)
{
	if (poll->revents & (POLLHUP | POLLERR))
		ring->nr_ended++;
	*poll = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (ring->nr_ended < ring->nr_fds)
		poll->fd = ring->fds[ring->nr_ended];
}

/* The kernel has dropped @total records so far. Tell of those that are news. */
static void tell_lost(struct ring *ring, uint64_t total, struct records *out)
{
	const struct perf_record_lost record = { { .type = PERF_RECORD_LOST }, ring->id,
						 total - ring->lost_told };

	if (total <= ring->lost_told)
		return;
	ring->lost_told = total;
	records_add(out, &record, sizeof(record), NULL, &(struct perf_sample_id){
		.pid = -1, .tid = -1, .time = ring->last_time, .cpu = ring->cpu, .id = ring->id });
}

/* Records are aligned, so a header never wraps. */
static void take_record(struct ring *ring, uint64_t *tail, struct records *out)
{
	const unsigned char *data = (unsigned char *)ring->page + PAGE_SIZE;
	size_t at = *tail & (ring->data_size - 1), start = out->len;
	size_t size = ((const struct perf_event_header *)(data + at))->size;
	size_t first = MIN(size, ring->data_size - at);
	struct perf_event_header *record;
	uint64_t time;

	records_put(out, data + at, first);
	records_put(out, data, size - first);
	*tail += size;
	record = records_at(out, start);
	record_id(record)->id = ring->id;
	time = record_id(record)->time;
	if (record->type == PERF_RECORD_AUX)
		((struct perf_record_aux *)record)->aux_offset += ring->aux_base;
	if (record->type == PERF_RECORD_LOST) {
		ring->lost_logged += ((struct perf_record_lost *)record)->lost;
		out->len = start;
		tell_lost(ring, ring->lost_logged, out);
	}
	ring->last_time = time;
}

static uint64_t data_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Returns whether the ring was nearly full before this made room. */
static bool take_records(struct ring *ring, struct records *out)
{
	uint64_t head = data_head(ring), first = ring->page->data_tail, tail = first;

	while (tail != head)
		take_record(ring, &tail, out);
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_SEQ_CST);
	return data_head(ring) - first + NEARLY_FULL > ring->data_size;
}

/*
 * The kernel logs a loss only with the next record, which may never come. Its counters
 * do not wait, but reading them interrupts other CPUs, so that is done only when the ring
 * has been nearly full, and once more for a writer that was just finding it so.
 */
bool ring_read(struct ring *ring, struct records *out)
{
	uint64_t told = ring->lost_told, total = 0;
	bool nearly_full = take_records(ring, out);

	if (nearly_full || ring->was_nearly_full) {
		for (size_t i = 0; i < ring->nr_fds; i++)
			total += read_counts(ring->fds[i]).lost;
		/* A loss belongs after the records that filled the ring while we read it. */
		nearly_full |= take_records(ring, out);
		tell_lost(ring, total, out);
	}
	ring->was_nearly_full = nearly_full;
	return ring->lost_told != told;
}

uint64_t ring_aux_head(const struct ring *ring)
{
	return ring->aux_base + __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

void ring_set_aux_tail(struct ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->page->aux_tail, tail - ring->aux_base, __ATOMIC_SEQ_CST);
}

struct trace_bytes ring_aux_bytes(const struct ring *ring, uint64_t from, uint64_t to)
{
	size_t at = (from - ring->aux_base) % ring->aux_size;
	size_t first = MIN(to - from, ring->aux_size - at);

	return (struct trace_bytes){
		.offset = from,
		.parts = { { ring->aux + at, first }, { ring->aux, to - from - first } },
	};
}

uint64_t ring_time_of(const struct ring *ring, uint64_t tsc)
{
	const struct perf_event_mmap_page *page = ring->page;
	uint64_t now = __rdtsc();
	unsigned __int128 whole = now + pt_tsc_distance(now, tsc);

	if (!page->cap_user_time_zero)
		return 0;
	return page->time_zero + (uint64_t)(whole * page->time_mult >> page->time_shift);
}

uint64_t ring_time_now(const struct ring *ring)
{
	return ring_time_of(ring, __rdtsc());
}

bool aux_record_gap(const struct perf_event_header *record, enum ptcap_gap_cause *cause)
{
	uint64_t flags = record->type == PERF_RECORD_AUX ?
			 ((const struct perf_record_aux *)record)->flags : 0;

	if (flags & PTCAP_AUX_FLAG_ERROR)
		*cause = PTCAP_GAP_HARDWARE_ERROR;
	else if (flags & (PTCAP_AUX_FLAG_FULL | PERF_AUX_FLAG_TRUNCATED))
		*cause = PTCAP_GAP_BUFFER_FULL;
	else
		*cause = PTCAP_GAP_VMX;
	return flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
}

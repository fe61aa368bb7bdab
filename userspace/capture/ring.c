// SPDX-License-Identifier: GPL-2.0
#include "capture/ring.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>
#include <x86intrin.h>

#include "uapi/ptcap.h"
#include "util/array.h"

/* With less room than this, the kernel may have dropped a PERF_RECORD_AUX. */
#define NEARLY_FULL 256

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

void ring_enable(const struct ring *ring, bool on)
{
	for (size_t i = 0; i < ring->nr_fds; i++)
		ioctl(ring->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void ring_sync(const struct ring *ring)
{
	uint64_t count;

	/* An event that cannot be read is not running, and so its head is up to date. */
	for (size_t i = ring->nr_ended; i < ring->nr_fds; i++)
		(void)!read(ring->fds[i], &count, sizeof(count));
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

bool ring_read(struct ring *ring, struct records *out)
{
	const unsigned char *data = (unsigned char *)ring->page + PAGE_SIZE;
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->page->data_tail;
	size_t at = tail % ring->data_size, first = MIN(head - tail, ring->data_size - at);
	size_t start = out->len;

	if (head == tail)
		return false;
	records_put(out, data + at, first);
	records_put(out, data, head - tail - first);
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);

	for (struct perf_event_header *record; (record = records_at(out, start));) {
		record_id(record)->id = ring->id;
		if (record->type == PERF_RECORD_LOST)
			((struct perf_record_lost *)record)->id = ring->id;
		start += record->size;
	}
	return head - tail > ring->data_size - NEARLY_FULL;
}

uint64_t ring_aux_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

void ring_set_aux_tail(struct ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->page->aux_tail, tail, __ATOMIC_SEQ_CST);
}

struct trace_bytes ring_aux_bytes(const struct ring *ring, uint64_t from, uint64_t to)
{
	size_t at = from % ring->aux_size, first = MIN(to - from, ring->aux_size - at);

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

// SPDX-License-Identifier: GPL-2.0
#include "libptcap/ring.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "uapi/ptcap.h"

/* With less room than this, the kernel may have dropped a record with the longest of paths. */
#define NEARLY_FULL (2 * PATH_MAX)

/* No record is larger than this, apart from the path in it. A ring with trace gets no paths. */
#define MAX_RECORD_SIZE 256

#define NOT_COUNTED UINT64_MAX

/* An event with RING_READ_FORMAT reads as this. Before Linux 6.0, @lost is NOT_COUNTED. */
struct counts {
	uint64_t value, time_enabled, time_running, lost;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, lost;
};

struct aux_record {
	struct perf_event_header header;
	uint64_t offset, size, flags;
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
	int *fds = reallocarray(ring->fds, ring->nr_fds + 1, sizeof(*fds));

	if (!fds) {
		close(fd);
		return -ENOMEM;
	}
	ring->fds = fds;
	ring->fds[ring->nr_fds++] = fd;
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

/* An event that cannot be read is not running, and counts as zeros. */
static struct counts read_counts(int fd)
{
	struct counts counts = { 0 };

	if (read(fd, &counts, sizeof(counts)) == offsetof(struct counts, lost))
		counts.lost = NOT_COUNTED;
	return counts;
}

void ring_close_oldest(struct ring *ring, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t lost = read_counts(ring->fds[i]).lost;

		ring->lost_by_closed += lost == NOT_COUNTED ? 0 : lost;
		close(ring->fds[i]);
	}
	ring->nr_fds -= count;
	ring->nr_ended = 0;
	memmove(ring->fds, ring->fds + count, ring->nr_fds * sizeof(*ring->fds));
}

int ring_enable(const struct ring *ring, bool on)
{
	int err = 0;

	for (size_t i = 0; i < ring->nr_fds; i++)
		if (ioctl(ring->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			err = -errno;
	return err;
}

uint64_t ring_time_running(const struct ring *ring)
{
	uint64_t total = 0;

	for (size_t i = 0; i < ring->nr_fds; i++)
		total += read_counts(ring->fds[i]).time_running;
	return total;
}

void ring_publish_head(const struct ring *ring)
{
	for (size_t i = ring->nr_ended; i < ring->nr_fds; i++)
		read_counts(ring->fds[i]);
}

/*
 * Polling one event of a ring serves for all. An event hangs up for good once its threads have
 * ended, so the poll then moves on to the next event.
 */
void ring_prepare_poll(struct ring *ring, struct pollfd *poll)
{
	if (poll->revents & (POLLHUP | POLLERR))
		ring->nr_ended++;
	*poll = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (ring->nr_ended < ring->nr_fds)
		poll->fd = ring->fds[ring->nr_ended];
}

/* The kernel has dropped @total records so far. Passes on the number that @take has not had yet. */
static void tell_lost(struct ring *ring, uint64_t total, ring_record_fn *take, void *context)
{
	if (total <= ring->lost_told)
		return;
	take(context, NULL, total - ring->lost_told);
	ring->lost_told = total;
}

/* Records are aligned, so a header never wraps. Returns the record's size. */
static size_t take_record(struct ring *ring, uint64_t tail, ring_record_fn *take, void *context)
{
	const unsigned char *data = (unsigned char *)ring->page + PAGE_SIZE;
	size_t at = tail & (ring->data_size - 1), room = ring->data_size - at;
	const struct perf_event_header *record = (const void *)(data + at);
	size_t size = record->size;
	uint64_t joined[size > room ? size / sizeof(uint64_t) + 1 : 1];

	if (size > room) {
		memcpy(mempcpy(joined, record, room), data, size - room);
		record = (const void *)joined;
	}
	if (record->type == PERF_RECORD_LOST) {
		ring->lost_logged += ((const struct lost_record *)record)->lost;
		tell_lost(ring, ring->lost_logged, take, context);
	} else {
		take(context, record, 0);
	}
	return size;
}

static uint64_t data_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Passes on the new records. Returns the least free space that the ring had meanwhile. */
static size_t take_records(struct ring *ring, ring_record_fn *take, void *context)
{
	uint64_t head = data_head(ring), first = ring->page->data_tail, tail = first;

	while (tail != head)
		tail += take_record(ring, tail, take, context);
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_SEQ_CST);
	return ring->data_size - MIN(data_head(ring) - first, ring->data_size);
}

static uint64_t count_lost(const struct ring *ring)
{
	uint64_t total = ring->lost_by_closed;

	for (size_t i = 0; total != NOT_COUNTED && i < ring->nr_fds; i++)
		total += read_counts(ring->fds[i]).lost;
	return total;
}

/*
 * The kernel logs PERF_RECORD_LOST only with the next record, which may never come. The events'
 * counts of lost records are always current, but reading them interrupts other CPUs. So they are
 * read only after the ring has been nearly full, and once more at the next call, in case a writer
 * was dropping a record just then. Before Linux 6.0 there are no such counts, and a ring that had
 * no room for its largest record is taken to have lost one.
 */
bool ring_read(struct ring *ring, ring_record_fn *take, void *context)
{
	uint64_t told = ring->lost_told, total;
	size_t room, later;

	if (!ring->page)
		return false;
	room = take_records(ring, take, context);
	if (room < NEARLY_FULL || ring->was_nearly_full) {
		total = count_lost(ring);
		/* A loss belongs after the records that filled the ring while we read it. */
		later = take_records(ring, take, context);
		room = MIN(room, later);
		if (total == NOT_COUNTED)
			total = ring->lost_told + (room < MAX_RECORD_SIZE + (ring->aux ? 0 : PATH_MAX));
		tell_lost(ring, total, take, context);
	}
	ring->was_nearly_full = room < NEARLY_FULL;
	return ring->lost_told != told;
}

uint64_t ring_aux_head(const struct ring *ring)
{
	if (!ring->page)
		return 0;
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

void ring_set_aux_tail(struct ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->page->aux_tail, tail, __ATOMIC_SEQ_CST);
}

struct trace_bytes ring_aux_bytes(const struct ring *ring, uint64_t from, uint64_t to)
{
	size_t at = from % ring->aux_size;
	size_t first = MIN(to - from, ring->aux_size - at);

	return (struct trace_bytes){
		.offset = from,
		.parts = { { ring->aux + at, first }, { ring->aux, to - from - first } },
	};
}

struct trace_break ring_record_end(const struct perf_event_header *record)
{
	const struct aux_record *aux = (const void *)record;
	uint64_t offset = aux->offset + aux->size;
	struct trace_break end = { .offset = offset, .resume = offset };

	if (!(aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)))
		return end;
	if (aux->flags & PTCAP_AUX_FLAG_ERROR)
		end.causes = PTCAP_GAP_BIT(PTCAP_GAP_HARDWARE_ERROR);
	else if (aux->flags & (PTCAP_AUX_FLAG_FULL | PERF_AUX_FLAG_TRUNCATED))
		end.causes = PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL);
	else
		end.causes = PTCAP_GAP_BIT(PTCAP_GAP_VMX);
	return end;
}

const char *ptcap_gap_name(unsigned int cause)
{
	static const char names[PTCAP_NR_GAP_CAUSES][sizeof("hardware-overflow")] = {
		"buffer-full", "overwritten", "frozen", "hardware-overflow", "hardware-error", "vmx",
		"sideband-lost", "detached", "cpu-hotplug", "unfinished", "new-cgroup", "not-followed",
	};

	return cause < PTCAP_NR_GAP_CAUSES ? names[cause] : "unknown";
}

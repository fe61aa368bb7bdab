// SPDX-License-Identifier: GPL-2.0
#include "record/events/log.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

#define ENTRY_SIZE sizeof(struct ptcap_log_entry)

/* Positions and sizes count entries. */
struct module_log {
	struct perf_event_mmap_page *page;
	const struct ptcap_log_entry *ring;
	uint64_t size, tail;
	bool overwrite;
	int wake_fd;
};

int module_log_open(struct module_log **result, int cpu, size_t size, bool overwrite)
{
	struct module_log *log = xmalloc(sizeof(*log));
	struct ptcap_log_request request = { .size = size, .cpu = cpu,
					     .flags = overwrite ? PTCAP_LOG_OVERWRITE : 0 };
	unsigned char *memory;
	int fd;

	*result = log;
	*log = (struct module_log){ .size = size / ENTRY_SIZE, .overwrite = overwrite, .wake_fd = -1 };
	if (!overwrite && (log->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return fail(errno, "cannot make a descriptor for the module's log: %m");
	memory = mmap(NULL, PAGE_SIZE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return fail(errno, "cannot allocate the module's log: %m");
	log->page = (void *)memory;
	log->ring = (void *)(memory + PAGE_SIZE);
	/* Otherwise a fork of the reader would copy every pinned page. */
	madvise(memory, PAGE_SIZE + size, MADV_DONTFORK);

	request.address = (uintptr_t)memory;
	request.wake_fd = log->wake_fd;
	fd = pmu_open_verb(CAPTURE_KEY, PTCAP_VERB_LOG, (uintptr_t)&request, -1);
	return fd < 0 ? fail(-fd, "cannot give the module a log: %m") : close(fd);
}

void module_log_free(struct module_log *log)
{
	if (!log)
		return;
	if (log->page)
		munmap(log->page, PAGE_SIZE + log->size * ENTRY_SIZE);
	if (log->wake_fd >= 0)
		close(log->wake_fd);
	free(log);
}

int module_log_fd(const struct module_log *log)
{
	return log->wake_fd;
}

void module_log_take_wakeup(struct module_log *log)
{
	eventfd_t wakeups;

	if (log->wake_fd >= 0)
		eventfd_read(log->wake_fd, &wakeups);
}

static uint64_t head_of(const struct module_log *log)
{
	return __atomic_load_n(&log->page->data_head, __ATOMIC_ACQUIRE) / ENTRY_SIZE;
}

bool module_log_is_empty(const struct module_log *log)
{
	return head_of(log) == log->tail;
}

uint64_t module_log_last_time(const struct module_log *log)
{
	uint64_t head = head_of(log);

	return head ? log->ring[(head - 1) & (log->size - 1)].time : 0;
}

/*
 * Returns the position of the oldest entry that is safe to read. In a log that overwrites, the
 * module may be writing the entry at @head, which shares its slot with that at @head - size.
 */
static uint64_t oldest_whole(const struct module_log *log, uint64_t head)
{
	return log->overwrite && head >= log->size ? head - log->size + 1 : 0;
}

struct log_entries module_log_read(struct module_log *log)
{
	struct log_entries entries = { 0 };
	uint64_t head = head_of(log), first, spoilt;

	if (head == log->tail)
		return entries;
	first = MAX(log->tail, oldest_whole(log, head));
	entries.list = xmalloc((head - first) * ENTRY_SIZE);
	for (uint64_t at = first; at < head; at++)
		entries.list[at - first] = log->ring[at & (log->size - 1)];

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	spoilt = oldest_whole(log, head_of(log));
	spoilt = MIN(MAX(spoilt, first), head) - first;
	entries.count = head - first - spoilt;
	memmove(entries.list, entries.list + spoilt, entries.count * ENTRY_SIZE);
	entries.lapped = first + spoilt > log->tail;
	log->tail = head;
	__atomic_store_n(&log->page->data_tail, head * ENTRY_SIZE, __ATOMIC_SEQ_CST);
	return entries;
}

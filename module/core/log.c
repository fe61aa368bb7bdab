// SPDX-License-Identifier: GPL-2.0
/*
 * perf does not let a module write records, so the ring is our own. Its pages are the reader's,
 * which has them charged to the reader and spares us a device to map.
 */
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "core/log.h"

#define PT_ENTRY_SIZE sizeof(struct ptcap_log_entry)

struct pt_log_waker {
	struct irq_work work;
	struct eventfd_ctx *wake;
};

/* The last free entry is kept for PTCAP_LOG_LOST. */
static bool pt_log_is_full(const struct pt_log *log)
{
	return log->head - READ_ONCE(log->header->data_tail) / PT_ENTRY_SIZE >= log->size - 1;
}

/*
 * A trace is of no use without its switches, so a mark protects the log too: once half of the log
 * has been written since the mark, this freezes the capture and refuses the entry.
 */
static bool pt_log_may_overwrite(struct pt_log *log)
{
	struct pt_capture *capture = log->capture;
	u32 epoch = atomic_read(&capture->mark.epoch);

	if (likely(!pt_capture_marked(capture)) || log->mark_epoch != epoch) {
		log->mark = log->head;
		log->mark_epoch = epoch;
		return true;
	}
	if (log->head - log->mark < log->size / 2)
		return true;
	pt_mark_stop(&capture->mark, &capture->gates);
	return false;
}

static bool pt_log_has_room(struct pt_log *log)
{
	if (log->overwrite)
		return pt_log_may_overwrite(log);
	if (likely(!pt_log_is_full(log)))
		return true;
	pt_sleepers_want_room(&log->capture->sleepers);
	return !pt_log_is_full(log);
}

void pt_log_wake_reader(struct pt_log *log)
{
	/* This pairs with pt_log_open(). */
	if (smp_load_acquire(&log->header) && log->wake)
		irq_work_queue(&this_cpu_ptr(log->wakers)->work);
}

static void pt_log_put(struct pt_log *log, const struct ptcap_log_entry *entry)
{
	log->entries[log->head++ & (log->size - 1)] = *entry;
	/* The reader finds the entry whole once it sees the head. */
	smp_store_release(&log->header->data_head, log->head * PT_ENTRY_SIZE);
	/* A reader that has seen part of the next entry must also see this head. */
	smp_wmb();
	if (unlikely(!(log->head & (log->size / 4 - 1))))
		pt_log_wake_reader(log);
}

void pt_log_add(struct pt_log *log, const struct ptcap_log_entry *entry)
{
	/* This pairs with pt_log_open(). */
	if (unlikely(!smp_load_acquire(&log->header)))
		return;
	if (likely(pt_log_has_room(log))) {
		log->dropping = false;
		pt_log_put(log, entry);
	} else if (!log->dropping) {
		log->dropping = true;
		pt_log_put(log, &(struct ptcap_log_entry){ entry->time, PTCAP_LOG_LOST });
	}
}

void pt_log_go_on(struct pt_log *log)
{
	struct ptcap_log_entry entry = { .type = PTCAP_LOG_IN, .pid = log->pid, .tid = log->tid };

	if (!log->dropping || !log->tid)
		return;
	entry.time = local_clock();
	pt_log_add(log, &entry);
}

static void pt_log_signal(struct irq_work *work)
{
	pt_eventfd_signal(container_of(work, struct pt_log_waker, work)->wake);
}

static int pt_log_open_wakers(struct pt_log *log, int fd)
{
	struct eventfd_ctx *wake = eventfd_ctx_fdget(fd);
	int cpu;

	if (IS_ERR(wake))
		return PTR_ERR(wake);
	log->wakers = alloc_percpu_gfp(struct pt_log_waker, GFP_KERNEL_ACCOUNT);
	if (!log->wakers) {
		eventfd_ctx_put(wake);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu) {
		init_irq_work(&per_cpu_ptr(log->wakers, cpu)->work, pt_log_signal);
		per_cpu_ptr(log->wakers, cpu)->wake = wake;
	}
	log->wake = wake;
	return 0;
}

static void pt_log_close_wakers(struct pt_log *log)
{
	int cpu;

	if (!log->wake)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(log->wakers, cpu)->work);
	free_percpu(log->wakers);
	eventfd_ctx_put(log->wake);
	log->wake = NULL;
}

/* Return: where the kernel sees the @count pages at @address, or an error. */
static void *pt_log_map(struct page **pages, unsigned long address, int count)
{
	int pinned = pin_user_pages_fast(address, count, FOLL_WRITE | FOLL_LONGTERM, pages);
	void *mapping = pinned == count ? vmap(pages, count, VM_MAP, PAGE_KERNEL) : NULL;

	if (mapping)
		return mapping;
	if (pinned < 0)
		return ERR_PTR(pinned);
	unpin_user_pages(pages, pinned);
	return ERR_PTR(pinned == count ? -ENOMEM : -EFAULT);
}

static bool pt_log_request_valid(const struct ptcap_log_request *request)
{
	return PAGE_ALIGNED(request->address) && is_power_of_2(request->size) &&
	       request->size >= PAGE_SIZE && request->size <= PTCAP_MAX_LOG_SIZE &&
	       !(request->flags & ~PTCAP_LOG_OVERWRITE) && !request->reserved;
}

int pt_log_open(struct pt_log *log, struct pt_capture *capture,
		const struct ptcap_log_request *request)
{
	int count = 1 + (request->size >> PAGE_SHIFT), err;
	struct perf_event_mmap_page *header;

	if (!pt_log_request_valid(request))
		return -EINVAL;
	if (log->header)
		return -EEXIST;
	err = request->wake_fd < 0 ? 0 : pt_log_open_wakers(log, request->wake_fd);
	if (err)
		return err;
	err = -ENOMEM;
	log->pages = kvcalloc(count, sizeof(*log->pages), GFP_KERNEL_ACCOUNT);
	if (!log->pages)
		goto close_wakers;
	header = pt_log_map(log->pages, request->address, count);
	err = PTR_ERR_OR_ZERO(header);
	if (err)
		goto free_pages;

	header->data_size = request->size;
	log->entries = (void *)header + PAGE_SIZE;
	log->size = request->size / PT_ENTRY_SIZE;
	log->overwrite = request->flags & PTCAP_LOG_OVERWRITE;
	log->capture = capture;
	/* A writer that sees the header finds the rest ready. */
	smp_store_release(&log->header, header);
	return 0;

free_pages:
	kvfree(log->pages);
close_wakers:
	pt_log_close_wakers(log);
	return err;
}

void pt_log_close(struct pt_log *log)
{
	if (!log->header)
		return;
	pt_log_close_wakers(log);
	vunmap(log->header);
	unpin_user_pages_dirty_lock(log->pages, 1 + log->size * PT_ENTRY_SIZE / PAGE_SIZE, true);
	kvfree(log->pages);
}

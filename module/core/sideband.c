// SPDX-License-Identifier: GPL-2.0
/*
 * A trace is of no use without the switches and mappings that the core writes
 * to those rings. The core keeps a ring's state to itself, but it publishes the
 * head and the tail in the first page of the reader's mapping, so we read them
 * there. The reader can write to that page: no value in it may do more than
 * hold the reader's own targets, for as long as their time-out allows.
 */
#include <linux/magic.h>
#include <linux/mm.h>

#include "compat/compat.h"
#include "core/sideband.h"

/* Excludes others who would add a ring. */
static DEFINE_MUTEX(pt_sideband_lock);

/* The kernel chooses the names of anonymous inodes, so no other file can pass for this. */
static struct perf_event *pt_event_mapped_at(struct vm_area_struct *vma, unsigned long address)
{
	struct file *file = vma ? vma->vm_file : NULL;

	if (!file || vma->vm_start != address || vma->vm_pgoff ||
	    file_inode(file)->i_sb->s_magic != ANON_INODE_FS_MAGIC ||
	    strcmp(file->f_path.dentry->d_name.name, "[perf_event]"))
		return NULL;
	return file->private_data;
}

/* Return: a reference to the first page of the ring at @address, or NULL. */
static struct page *pt_get_ring(unsigned long address, int *cpu)
{
	struct vm_area_struct *vma;
	struct perf_event *event;
	struct page *page = NULL;

	mmap_read_lock(current->mm);
	vma = find_vma(current->mm, address);
	event = pt_event_mapped_at(vma, address);
	*cpu = event ? event->cpu : -1;
	if (*cpu >= 0)
		page = pt_get_pfnmap_page(vma, address);
	mmap_read_unlock(current->mm);

	/* Before Linux 6.14, the ring is mapped as ordinary pages. */
	if (*cpu >= 0 && !page && get_user_pages_fast(address, 1, FOLL_WRITE, &page) != 1)
		return NULL;
	return page;
}

static int pt_sideband_add(struct pt_capture *capture, int cpu, struct page *page)
{
	struct pt_sideband __percpu *all = capture->sideband;
	struct pt_sideband *sideband;
	int i;

	if (!all) {
		all = alloc_percpu(struct pt_sideband);
		if (!all)
			return -ENOMEM;
		for_each_possible_cpu(i)
			init_waitqueue_head(&per_cpu_ptr(all, i)->holds);
		/* Whoever follows the pointer finds the queues ready. */
		smp_store_release(&capture->sideband, all);
	}

	sideband = per_cpu_ptr(all, cpu);
	for (i = 0; i < PTCAP_MAX_GUARDED_RINGS; i++) {
		if (!sideband->rings[i]) {
			WRITE_ONCE(sideband->rings[i], page_address(page));
			return 0;
		}
	}
	return -ENOSPC;
}

int pt_sideband_guard(struct pt_capture *capture, unsigned long address)
{
	int cpu, err;
	struct page *page = pt_get_ring(address, &cpu);

	if (!page)
		return -EFAULT;
	mutex_lock(&pt_sideband_lock);
	err = pt_sideband_add(capture, cpu, page);
	mutex_unlock(&pt_sideband_lock);
	if (err)
		put_page(page);
	return err;
}

void pt_sideband_free(struct pt_capture *capture)
{
	int cpu, i;

	if (!capture->sideband)
		return;
	for_each_possible_cpu(cpu) {
		struct pt_sideband *sideband = per_cpu_ptr(capture->sideband, cpu);

		for (i = 0; i < PTCAP_MAX_GUARDED_RINGS && sideband->rings[i]; i++)
			put_page(virt_to_page(sideband->rings[i]));
	}
	free_percpu(capture->sideband);
}

/* Half of a ring is kept for what cannot wait: a thread's exit, and its switch into the hold. */
static bool pt_sideband_in_margin(const struct pt_sideband *sideband)
{
	int i;

	for (i = 0; i < PTCAP_MAX_GUARDED_RINGS; i++) {
		const struct perf_event_mmap_page *ring = READ_ONCE(sideband->rings[i]);

		if (ring && (s64)(READ_ONCE(ring->data_head) - READ_ONCE(ring->data_tail)) >
			    (s64)(READ_ONCE(ring->data_size) / 2))
			return true;
	}
	return false;
}

/* If this returns true, the reader's next PTCAP_VERB_WAKE brings a notification. */
static bool pt_sideband_is_short(struct pt_capture *capture, const struct pt_sideband *sideband)
{
	if (!pt_sideband_in_margin(sideband))
		return false;
	pt_capture_wait_for_room(capture);
	return pt_sideband_in_margin(sideband);
}

struct pt_sideband *pt_sideband_to_wait_for(struct pt_capture *capture)
{
	struct pt_sideband __percpu *all = READ_ONCE(capture->sideband);
	struct pt_sideband *sideband;

	if (!all)
		return NULL;
	sideband = this_cpu_ptr(all);
	if (!pt_sideband_is_short(capture, sideband)) {
		sideband->hold_until = 0;
		return NULL;
	}
	if (!sideband->hold_until)
		sideband->hold_until = pt_hold_deadline(capture->options);
	return time_is_after_jiffies(sideband->hold_until) ? sideband : NULL;
}

/* A thread that woke in vain would put two more switches into the ring that it waits for. */
void pt_sideband_wake(struct pt_capture *capture, bool all)
{
	struct pt_sideband __percpu *each = READ_ONCE(capture->sideband);
	int cpu;

	if (!each)
		return;
	for_each_possible_cpu(cpu) {
		struct pt_sideband *sideband = per_cpu_ptr(each, cpu);

		if (wq_has_sleeper(&sideband->holds) &&
		    (all || !pt_sideband_is_short(capture, sideband)))
			wake_up_all(&sideband->holds);
	}
}

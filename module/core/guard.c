// SPDX-License-Identifier: GPL-2.0
/*
 * A trace is of no use without the switches and mappings that the core writes
 * to data rings. The core keeps a ring's state to itself, but it publishes the
 * head and the tail in the first page of the reader's mapping, so we read them
 * there. The reader can write to that page: no value in it may do more than
 * hold the reader's own targets, for as long as their time-out allows.
 */
#include <linux/cred.h>
#include <linux/magic.h>
#include <linux/mm.h>

#include "compat/compat.h"
#include "core/guard.h"

/* Protects the list, by which each user's guards are counted. */
static DEFINE_MUTEX(pt_guards_lock);
static LIST_HEAD(pt_all_guards);

/*
 * Return: the event whose ring is mapped at @address, or NULL. Only the kernel names anonymous
 * inodes, so no other file can pass for a perf event.
 */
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

static unsigned int pt_guards_count(kuid_t user)
{
	struct pt_guards *guards;
	unsigned int count = 0;

	list_for_each_entry(guards, &pt_all_guards, node)
		count += uid_eq(guards->user, user);
	return count;
}

static int pt_guards_prepare_locked(struct pt_guards *guards)
{
	struct pt_guard __percpu *each;
	int cpu;

	if (guards->each)
		return 0;
	if (pt_guards_count(current_uid()) >= PTCAP_MAX_LOSSLESS_CAPTURES && !capable(CAP_IPC_LOCK))
		return -EDQUOT;
	each = alloc_percpu_gfp(struct pt_guard, GFP_KERNEL_ACCOUNT);
	if (!each)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		init_waitqueue_head(&per_cpu_ptr(each, cpu)->queue);
	guards->user = current_uid();
	list_add(&guards->node, &pt_all_guards);
	/* Whoever follows the pointer finds the queues ready. */
	smp_store_release(&guards->each, each);
	return 0;
}

int pt_guards_prepare(struct pt_guards *guards)
{
	int err;

	mutex_lock(&pt_guards_lock);
	err = pt_guards_prepare_locked(guards);
	mutex_unlock(&pt_guards_lock);
	return err;
}

int pt_guards_add_page(struct pt_guards *guards, int cpu, struct page *page)
{
	struct pt_guard *guard;
	int i, err;

	err = pt_guards_prepare(guards);
	if (err)
		return err;
	guard = per_cpu_ptr(guards->each, cpu);
	for (i = 0; i < PTCAP_MAX_GUARDED_RINGS; i++) {
		if (!cmpxchg(&guard->rings[i], NULL, page_address(page))) {
			get_page(page);
			return 0;
		}
	}
	return -ENOSPC;
}

int pt_guards_add_ring(struct pt_guards *guards, unsigned long address)
{
	struct page *page;
	int cpu, err;

	page = pt_get_ring(address, &cpu);
	if (!page)
		return -EFAULT;
	err = pt_guards_add_page(guards, cpu, page);
	put_page(page);
	return err;
}

void pt_guards_free(struct pt_guards *guards)
{
	int cpu, i;

	if (!guards->each)
		return;
	for_each_possible_cpu(cpu) {
		struct pt_guard *guard = per_cpu_ptr(guards->each, cpu);

		for (i = 0; i < PTCAP_MAX_GUARDED_RINGS && guard->rings[i]; i++)
			put_page(virt_to_page(guard->rings[i]));
	}
	free_percpu(guards->each);
}

void pt_guards_uncount(struct pt_guards *guards)
{
	if (!guards->each)
		return;
	mutex_lock(&pt_guards_lock);
	list_del(&guards->node);
	mutex_unlock(&pt_guards_lock);
}

/*
 * Whether a guarded ring is over half full. The other half is for records that a hold cannot
 * prevent: a thread's exit, and its switch into the hold.
 */
static bool pt_guard_in_margin(const struct pt_guard *guard)
{
	int i;

	for (i = 0; i < PTCAP_MAX_GUARDED_RINGS; i++) {
		const struct perf_event_mmap_page *ring = READ_ONCE(guard->rings[i]);

		if (ring && (s64)(READ_ONCE(ring->data_head) - READ_ONCE(ring->data_tail)) >
			    (s64)(READ_ONCE(ring->data_size) / 2))
			return true;
	}
	return false;
}

/* Whether a ring lacks room. If so, the next PTCAP_VERB_WAKE brings a notification. */
static bool pt_guard_is_short(const struct pt_guard *guard, struct pt_sleepers *sleepers)
{
	if (!pt_guard_in_margin(guard))
		return false;
	pt_sleepers_want_room(sleepers);
	return pt_guard_in_margin(guard);
}

struct pt_guard *pt_guard_to_wait_for(struct pt_guards *guards, struct pt_sleepers *sleepers,
				      u64 options)
{
	struct pt_guard __percpu *each = READ_ONCE(guards->each);
	struct pt_guard *guard;

	if (!each)
		return NULL;
	guard = this_cpu_ptr(each);
	if (!pt_guard_is_short(guard, sleepers)) {
		guard->hold_until = 0;
		return NULL;
	}
	if (!guard->hold_until)
		guard->hold_until = pt_hold_deadline(options);
	return time_is_after_jiffies(guard->hold_until) ? guard : NULL;
}

/* A thread that woke in vain would put two more switches into the ring that it waits for. */
void pt_guards_wake(struct pt_guards *guards, struct pt_sleepers *sleepers, bool all)
{
	struct pt_guard __percpu *each = READ_ONCE(guards->each);
	int cpu;

	if (!each)
		return;
	for_each_possible_cpu(cpu) {
		struct pt_guard *guard = per_cpu_ptr(each, cpu);

		if (wq_has_sleeper(&guard->queue) && (all || !pt_guard_is_short(guard, sleepers)))
			wake_up_all(&guard->queue);
	}
}

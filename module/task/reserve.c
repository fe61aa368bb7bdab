// SPDX-License-Identifier: GPL-2.0
/*
 * A new thread gets its data in a tracepoint, which on PREEMPT_RT may not allocate. So the data
 * comes from a reserve that an irq_work refills. An irq_work may allocate: it runs in a thread on
 * PREEMPT_RT, and in an interrupt on other kernels.
 */
#include <linux/slab.h>

#include "compat/compat.h"
#include "task/reserve.h"

#define PT_RESERVE_SIZE 256
#define PT_REFILL_BATCH 32

/**
 * struct pt_reserve - unused per-task data, either all with a call stack or all without
 * @options: PTCAP_CALL_STACK or 0
 * @users: how many captures need this reserve
 * @count: the length of @entries
 * @entries: of struct pt_task
 */
struct pt_reserve {
	u64 options;
	unsigned int users;
	unsigned int count;
	struct hlist_head entries;
};

/* Protects the reserves. */
static DEFINE_RAW_SPINLOCK(pt_reserve_lock);
static struct pt_reserve pt_reserves[] = { { .options = 0 }, { .options = PTCAP_CALL_STACK } };

/*
 * Each CPU has one. If they shared one, a real-time task that starves the CPU where it is pending
 * would stop all refills.
 */
static DEFINE_PER_CPU(struct irq_work, pt_refill_work);

static struct kmem_cache *pt_task_cache;
static struct kmem_cache *pt_stack_cache;

struct pt_task *pt_task_alloc(u64 options, gfp_t gfp)
{
	struct pt_task *data = kmem_cache_zalloc(pt_task_cache, gfp);

	if (!data || !(options & PTCAP_CALL_STACK))
		return data;
	data->ctx_cache = pt_stack_cache;
	data->data = kmem_cache_zalloc(data->ctx_cache, gfp);
	if (data->data)
		return data;
	kmem_cache_free(pt_task_cache, data);
	return NULL;
}

void pt_task_destroy(struct pt_task *data)
{
	if (data->data)
		kmem_cache_free(data->ctx_cache, data->data);
	kmem_cache_free(pt_task_cache, data);
}

static struct pt_reserve *pt_reserve_for(u64 options)
{
	return &pt_reserves[!!(options & PTCAP_CALL_STACK)];
}

static bool pt_reserve_is_short(const struct pt_reserve *reserve)
{
	return READ_ONCE(reserve->users) && READ_ONCE(reserve->count) < PT_RESERVE_SIZE;
}

static void pt_reserve_fill(struct pt_reserve *reserve)
{
	struct pt_task *data;
	unsigned long flags;
	bool wanted;

	while (pt_reserve_is_short(reserve)) {
		data = pt_task_alloc(reserve->options, GFP_ATOMIC | __GFP_NOWARN);
		if (!data)
			return;
		raw_spin_lock_irqsave(&pt_reserve_lock, flags);
		wanted = pt_reserve_is_short(reserve);
		if (wanted) {
			hlist_add_head(&data->node, &reserve->entries);
			reserve->count++;
		}
		raw_spin_unlock_irqrestore(&pt_reserve_lock, flags);
		if (!wanted)
			pt_task_destroy(data);
	}
}

void pt_reserve_refill(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(pt_reserves); i++)
		pt_reserve_fill(&pt_reserves[i]);
}

static void pt_refill(struct irq_work *work)
{
	pt_reserve_refill();
}

void pt_reserve_get(u64 options)
{
	struct irq_work *work;

	raw_spin_lock_irq(&pt_reserve_lock);
	pt_reserve_for(options)->users++;
	work = this_cpu_ptr(&pt_refill_work);
	irq_work_queue(work);
	raw_spin_unlock_irq(&pt_reserve_lock);
	irq_work_sync(work);
}

void pt_reserve_put(u64 options)
{
	struct pt_reserve *reserve = pt_reserve_for(options);
	struct hlist_node *next;
	struct pt_task *data;
	HLIST_HEAD(unused);

	raw_spin_lock_irq(&pt_reserve_lock);
	if (!--reserve->users) {
		hlist_move_list(&reserve->entries, &unused);
		reserve->count = 0;
	}
	raw_spin_unlock_irq(&pt_reserve_lock);
	hlist_for_each_entry_safe(data, next, &unused, node)
		pt_task_destroy(data);
}

struct pt_task *pt_reserve_take(u64 options)
{
	struct pt_reserve *reserve = pt_reserve_for(options);
	struct pt_task *data;
	unsigned long flags;

	raw_spin_lock_irqsave(&pt_reserve_lock, flags);
	data = hlist_entry_safe(reserve->entries.first, struct pt_task, node);
	if (data) {
		hlist_del(&data->node);
		reserve->count--;
	}
	/*
	 * Refill in batches: an interrupt for each new thread would cost more than all the rest
	 * that we add to a fork.
	 */
	if (reserve->count < PT_RESERVE_SIZE - PT_REFILL_BATCH)
		irq_work_queue(this_cpu_ptr(&pt_refill_work));
	raw_spin_unlock_irqrestore(&pt_reserve_lock, flags);
	return data;
}

int __init pt_reserve_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(per_cpu_ptr(&pt_refill_work, cpu), pt_refill);
	/* Unmerged, so that /proc/slabinfo shows what a capture costs. */
	pt_task_cache = kmem_cache_create("ptcap_task", sizeof(struct pt_task), 0, SLAB_NO_MERGE,
					  NULL);
	pt_stack_cache = kmem_cache_create("ptcap_stack", sizeof(struct pt_lbr_stack),
					   PT_LBR_ALIGN, SLAB_NO_MERGE, NULL);
	if (pt_task_cache && pt_stack_cache)
		return 0;
	pt_reserve_exit();
	return -ENOMEM;
}

void pt_reserve_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&pt_refill_work, cpu));
	/* The data of the last threads is freed after a grace period. */
	rcu_barrier();
	kmem_cache_destroy(pt_stack_cache);
	kmem_cache_destroy(pt_task_cache);
}

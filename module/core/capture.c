// SPDX-License-Identifier: GPL-2.0
/* Finds and frees captures, and tells the CPUs that trace for one when its gates change. */
#include <linux/rculist.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "compat/compat.h"
#include "core/capture.h"
#include "core/context.h"
#include "core/mark.h"
#include "core/sideband.h"
#include "core/task_work.h"

/* Protects changes to the list, which is also read under RCU. */
static DEFINE_MUTEX(pt_captures_lock);
static LIST_HEAD(pt_captures);

/**
 * struct pt_ipi - asks one CPU to look at its capture's gates again
 * @csd: the call
 * @sent: @csd is in use, and whoever would send it too can rely on that
 */
struct pt_ipi {
	call_single_data_t csd;
	atomic_t sent;
};

static DEFINE_PER_CPU(struct pt_ipi, pt_ipi);
static DEFINE_PER_CPU(struct irq_work, pt_wake_work);

static void pt_ipi_received(void *unused)
{
	struct pt_capture *capture = this_cpu_read(pt_cpu.capture);

	/* The exchange makes us see the gates of every sender who relied on this call. */
	atomic_xchg(this_cpu_ptr(&pt_ipi.sent), 0);
	pt_request(capture && pt_capture_marked(capture) ? PT_REQUEST_PUBLISH : PT_REQUEST_UPDATE);
}

/*
 * On PREEMPT_RT an interrupt handler may not wake a queue, so there this runs in a thread.
 * Each CPU has its own work, or a real-time task that starves one would stop all wake-ups.
 */
static void pt_wake_holds(struct irq_work *work)
{
	struct pt_capture *capture;

	rcu_read_lock();
	list_for_each_entry_rcu(capture, &pt_captures, node) {
		if (atomic_xchg(&capture->wake_due, 0)) {
			wake_up_all(&capture->holds);
			pt_sideband_wake(capture, false);
		}
	}
	rcu_read_unlock();
}

/* An initializer would not do: older kernels do not relocate pointers in a module's per-CPU data. */
void __init pt_capture_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		INIT_CSD(per_cpu_ptr(&pt_ipi.csd, cpu), pt_ipi_received, NULL);
		init_irq_work(per_cpu_ptr(&pt_wake_work, cpu), pt_wake_holds);
	}
}

void pt_capture_exit(void)
{
	int cpu;

	rcu_barrier();
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&pt_wake_work, cpu));
}

static void pt_capture_notify(struct irq_work *work)
{
	struct pt_capture *capture = container_of(work, struct pt_capture, notify_work);
	int cpu;

	atomic_inc(&capture->notifications);
	/* Orders the verb's stores before the loads below; pairs with pt_event_add(). */
	smp_mb__after_atomic();

	for_each_online_cpu(cpu) {
		struct pt_ipi *ipi = per_cpu_ptr(&pt_ipi, cpu);

		if (READ_ONCE(per_cpu(pt_cpu, cpu).capture) == capture &&
		    !atomic_xchg(&ipi->sent, 1) && smp_call_function_single_async(cpu, &ipi->csd))
			atomic_set(&ipi->sent, 0);
	}
	atomic_xchg(&capture->wake_due, 1);
	irq_work_queue(this_cpu_ptr(&pt_wake_work));
}

static struct pt_capture *pt_capture_find_or_create(u64 id)
{
	struct pt_capture *capture;

	if (!id || !current->mm)
		return ERR_PTR(-EINVAL);

	list_for_each_entry(capture, &pt_captures, node) {
		if (capture->mm == current->mm && capture->id == id) {
			kref_get(&capture->ref);
			return capture;
		}
	}

	capture = kzalloc(sizeof(*capture), GFP_KERNEL);
	if (!capture)
		return ERR_PTR(-ENOMEM);
	kref_init(&capture->ref);
	init_waitqueue_head(&capture->holds);
	capture->notify_work = IRQ_WORK_INIT_HARD(pt_capture_notify);
	capture->id = id;
	capture->mm = current->mm;
	mmgrab(capture->mm);
	list_add_rcu(&capture->node, &pt_captures);
	return capture;
}

struct pt_capture *pt_capture_open(u64 id)
{
	struct pt_capture *capture;

	mutex_lock(&pt_captures_lock);
	capture = pt_capture_find_or_create(id);
	mutex_unlock(&pt_captures_lock);
	return capture;
}

static void pt_capture_free_rcu(struct rcu_head *head)
{
	struct pt_capture *capture = container_of(head, struct pt_capture, rcu_head);

	pt_sideband_free(capture);
	kfree(capture);
}

static void pt_capture_release(struct kref *ref)
{
	struct pt_capture *capture = container_of(ref, struct pt_capture, ref);

	list_del_rcu(&capture->node);
	mutex_unlock(&pt_captures_lock);

	pt_task_work_free(capture);
	mmdrop(capture->mm);
	/* An irq_work can run on two CPUs at once, and the sync waits for only one of them. */
	irq_work_sync(&capture->notify_work);
	call_rcu(&capture->rcu_head, pt_capture_free_rcu);
}

void pt_capture_put(struct pt_capture *capture)
{
	kref_put_mutex(&capture->ref, pt_capture_release, &pt_captures_lock);
}

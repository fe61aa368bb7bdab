// SPDX-License-Identifier: GPL-2.0
/* Finds and frees captures, and tells the CPUs that trace for one when its gates change. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "compat/compat.h"
#include "core/capture.h"
#include "core/context.h"
#include "core/mark.h"
#include "core/sideband.h"
#include "core/task_work.h"

/* Protects the list. */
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

static void pt_ipi_received(void *unused)
{
	struct pt_capture *capture = this_cpu_read(pt_cpu.capture);

	/* The exchange makes us see the gates of every sender who relied on this call. */
	atomic_xchg(this_cpu_ptr(&pt_ipi.sent), 0);
	pt_request(capture && pt_capture_marked(capture) ? PT_REQUEST_PUBLISH : PT_REQUEST_UPDATE);
}

/* An initializer would not do: older kernels do not relocate pointers in a module's per-CPU data. */
void __init pt_capture_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(per_cpu_ptr(&pt_ipi.csd, cpu), pt_ipi_received, NULL);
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
	irq_work_queue(&capture->wake_work);
}

static void pt_capture_wake(struct irq_work *work)
{
	struct pt_capture *capture = container_of(work, struct pt_capture, wake_work);

	wake_up_all(&capture->holds);
	pt_sideband_wake(capture, false);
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
	init_irq_work(&capture->wake_work, pt_capture_wake);
	capture->id = id;
	capture->mm = current->mm;
	mmgrab(capture->mm);
	list_add(&capture->node, &pt_captures);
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

static void pt_capture_release(struct kref *ref)
{
	struct pt_capture *capture = container_of(ref, struct pt_capture, ref);

	list_del(&capture->node);
	mutex_unlock(&pt_captures_lock);

	irq_work_sync(&capture->notify_work);
	irq_work_sync(&capture->wake_work);
	pt_task_work_free(capture);
	pt_sideband_free(capture);
	mmdrop(capture->mm);
	kfree(capture);
}

void pt_capture_put(struct pt_capture *capture)
{
	kref_put_mutex(&capture->ref, pt_capture_release, &pt_captures_lock);
}

// SPDX-License-Identifier: GPL-2.0
/* Finds and frees captures, sets up what their options need, and reaches their CPUs. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpu/context.h"
#include "perf/capture.h"
#include "perf/mark.h"
#include "task/data.h"
#include "task/hooks.h"
#include "task/sideband.h"

/* Protects the list, and each capture's options and count of trace events. */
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

	/* An exchange, so that we see the gates of every sender who relied on this call. */
	atomic_xchg(this_cpu_ptr(&pt_ipi.sent), 0);
	pt_request(capture && pt_capture_marked(capture) ? PT_REQUEST_SYNC : PT_REQUEST_UPDATE);
}

/* Not by an initializer: older kernels do not relocate pointers in a module's per-CPU data. */
void __init pt_capture_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(per_cpu_ptr(&pt_ipi.csd, cpu), pt_ipi_received, NULL);
}

static void pt_capture_kick(struct irq_work *work)
{
	struct pt_capture *capture = container_of(work, struct pt_capture, kick);
	int cpu;

	atomic_inc(&capture->kicks);
	/* Orders the verb's stores before the loads below; pairs with pt_event_add(). */
	smp_mb__after_atomic();

	for_each_online_cpu(cpu) {
		struct pt_ipi *ipi = per_cpu_ptr(&pt_ipi, cpu);

		if (READ_ONCE(per_cpu(pt_cpu, cpu).capture) == capture &&
		    !atomic_xchg(&ipi->sent, 1) && smp_call_function_single_async(cpu, &ipi->csd))
			atomic_set(&ipi->sent, 0);
	}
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
	init_irq_work(&capture->kick, pt_capture_kick);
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

	irq_work_sync(&capture->kick);
	pt_sideband_free(capture);
	mmdrop(capture->mm);
	kfree(capture);
}

void pt_capture_put(struct pt_capture *capture)
{
	kref_put_mutex(&capture->ref, pt_capture_release, &pt_captures_lock);
}

static int pt_capture_set_up(struct pt_capture *capture)
{
	int err;

	if (!(capture->options & PT_TASK_OPTIONS))
		return 0;
	err = pt_hooks_get();
	if (err || !(capture->options & PTCAP_CALL_STACK))
		return err;
	err = pt_lbr_reserve();
	if (err)
		pt_hooks_put();
	return err;
}

static void pt_capture_tear_down(struct pt_capture *capture)
{
	if (!(capture->options & PT_TASK_OPTIONS))
		return;
	pt_task_detach_all(capture);
	if (capture->options & PTCAP_CALL_STACK)
		pt_lbr_release();
	pt_hooks_put();
}

static int pt_capture_attach_target(struct pt_capture *capture, struct perf_event *event)
{
	struct pt_event *config = event->pmu_private;

	rcu_read_lock();
	config->attached_target = !pt_task_find_in(capture, event->hw.target);
	rcu_read_unlock();
	return config->attached_target ? pt_task_attach(capture, event->hw.target) : 0;
}

static int pt_capture_add_event(struct pt_capture *capture, struct perf_event *event)
{
	struct task_struct *target = event->hw.target;
	bool first = !capture->nr_trace_events;
	int err = 0;

	if (first) {
		capture->options = event->attr.config1;
		capture->per_task = target;
		capture->inherit = false;
		err = pt_capture_set_up(capture);
	} else if (capture->options != event->attr.config1 || capture->per_task != !!target) {
		err = -EINVAL;
	}
	if (err)
		return err;

	if (event->attr.inherit)
		WRITE_ONCE(capture->inherit, true);
	if (capture->options & PT_TASK_OPTIONS) {
		if (target)
			err = pt_capture_attach_target(capture, event);
		else if (first)
			err = pt_task_attach_global(capture);
	}

	if (!err)
		capture->nr_trace_events++;
	else if (first)
		pt_capture_tear_down(capture);
	return err;
}

struct pt_capture *pt_capture_join(struct perf_event *event)
{
	struct pt_capture *capture = pt_capture_open(event->attr.config2);
	int err;

	if (IS_ERR(capture))
		return capture;

	mutex_lock(&pt_captures_lock);
	err = pt_capture_add_event(capture, event);
	mutex_unlock(&pt_captures_lock);
	if (!err)
		return capture;
	pt_capture_put(capture);
	return ERR_PTR(err);
}

void pt_capture_leave(struct pt_capture *capture, struct perf_event *event)
{
	const struct pt_event *config = event->pmu_private;

	/* The core checks the right to trace the target only after event_init. */
	if (config->attached_target && !event->ctx)
		pt_task_free(event->hw.target);

	/* Threads that were held for this event find that it is gone. */
	atomic_inc(&capture->kicks);
	wake_up_all(&capture->holds);
	pt_sideband_wake(capture, true);

	mutex_lock(&pt_captures_lock);
	if (!--capture->nr_trace_events)
		pt_capture_tear_down(capture);
	mutex_unlock(&pt_captures_lock);
	pt_capture_put(capture);
}

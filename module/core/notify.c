// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"
#include "core/context.h"
#include "core/ipi.h"
#include "core/log.h"
#include "core/notify.h"

static DEFINE_PER_CPU(struct pt_ipi, pt_gate_ipis);

/**
 * struct pt_wake_work - wakes the sleepers of a capture from one CPU
 * @work: on PREEMPT_RT an interrupt handler may not wake a queue, so there this runs in a thread
 * @capture: the capture whose sleepers it wakes
 *
 * Each CPU has one. If they shared one, a real-time task that starves the CPU where it is
 * pending would stop all wake-ups.
 */
struct pt_wake_work {
	struct irq_work work;
	struct pt_capture *capture;
};

static void pt_gates_changed_here(void *ipi)
{
	struct pt_capture *capture = this_cpu_read(pt_cpu.capture);
	struct perf_event *event = this_cpu_read(pt_cpu.event);
	const struct pt_event *config = event ? event->pmu_private : NULL;

	pt_ipi_acknowledge(ipi);
	if (config && config->log)
		pt_log_go_on(config->log);
	pt_request(capture && pt_capture_marked(capture) ? PT_REQUEST_PUBLISH : PT_REQUEST_UPDATE);
}

static void pt_wake_sleepers(struct irq_work *work)
{
	struct pt_capture *capture = container_of(work, struct pt_wake_work, work)->capture;

	wake_up_all(&capture->sleepers.queue);
	pt_guards_wake(&capture->guards, &capture->sleepers, false);
}

static void pt_notify(struct irq_work *work)
{
	struct pt_capture *capture = container_of(work, struct pt_capture, gates.notify_work);
	int cpu;

	atomic_inc(&capture->sleepers.wakeups);
	/* Orders the verb's stores before the loads below; pairs with setting pt_cpu.capture. */
	smp_mb__after_atomic();

	for_each_online_cpu(cpu)
		if (READ_ONCE(per_cpu(pt_cpu, cpu).capture) == capture)
			pt_ipi_send(&pt_gate_ipis, cpu);
	irq_work_queue(&this_cpu_ptr(capture->wake_works)->work);
}

int pt_notify_prepare(struct pt_capture *capture)
{
	int cpu;

	capture->gates.notify_work = IRQ_WORK_INIT_HARD(pt_notify);
	capture->wake_works = alloc_percpu_gfp(struct pt_wake_work, GFP_KERNEL_ACCOUNT);
	if (!capture->wake_works)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct pt_wake_work *wake = per_cpu_ptr(capture->wake_works, cpu);

		init_irq_work(&wake->work, pt_wake_sleepers);
		wake->capture = capture;
	}
	return 0;
}

void pt_notify_free(struct pt_capture *capture)
{
	int cpu;

	if (!capture->wake_works)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(capture->wake_works, cpu)->work);
	free_percpu(capture->wake_works);
}

void __init pt_notify_init(void)
{
	pt_ipi_init(&pt_gate_ipis, pt_gates_changed_here);
}

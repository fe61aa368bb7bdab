// SPDX-License-Identifier: GPL-2.0
/*
 * An error is often found during a context switch. printk() there can deadlock, since a
 * console may wake a thread while we hold the runqueue's lock. So an irq_work prints.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/printk.h>
#include <linux/ratelimit.h>

#include "core/errors.h"

/* The last error of one CPU */
struct pt_error {
	struct irq_work work;
	int cpu;
	u64 status;
	u64 output_base;
	u64 output_mask;
};

static DEFINE_PER_CPU(struct pt_error, pt_errors);

static void pt_error_print(struct irq_work *work)
{
	const struct pt_error *error = container_of(work, struct pt_error, work);

	pr_err_ratelimited("trace error on CPU %d: status %#llx, output %#llx:%#llx\n", error->cpu,
			   error->status, error->output_base, error->output_mask);
}

void pt_error_report(u64 status, u64 output_base, u64 output_mask)
{
	struct pt_error *error = this_cpu_ptr(&pt_errors);

	error->status = status;
	error->output_base = output_base;
	error->output_mask = output_mask;
	irq_work_queue(&error->work);
}

void __init pt_errors_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(pt_errors, cpu).cpu = cpu;
		init_irq_work(&per_cpu(pt_errors, cpu).work, pt_error_print);
	}
}

void pt_errors_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(pt_errors, cpu).work);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shims for the ways in which kernels differ, which only compat/ knows. The comment on a shim
 * names the first Linux release that does not need it.
 */
#ifndef PTCAP_COMPAT_H
#define PTCAP_COMPAT_H

#include <linux/eventfd.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/syscore_ops.h>
#include <linux/tracepoint.h>
#include <linux/user-return-notifier.h>
#include <asm/msr.h>

#include "probed.h"

/* 5.11 */
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(handler) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (handler) })
#endif
#ifndef INIT_CSD
#define INIT_CSD(csd, handler, argument) \
	(*(csd) = (call_single_data_t){ .func = (handler), .info = (argument) })
#endif

/* 5.14 took this out of kernel.h. */
#ifdef HAVE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

/* 5.18 added these bits. */
#ifndef RTIT_CTL_EVENT_EN
#define RTIT_CTL_EVENT_EN	BIT(31)
#define RTIT_CTL_NOTNT		BIT_ULL(55)
#endif

/* 6.16 moved CPUID's helpers to a header of their own. */
#ifdef HAVE_CPUID_API_H
#include <asm/cpuid/api.h>
#endif

/* 6.16 renamed the MSR accessors. */
#ifndef HAVE_RDMSRQ
#define rdmsrq		rdmsrl
#define wrmsrq		wrmsrl
#endif

/* 6.5 added this flag. Before, SLAB_NOLEAKTRACE also kept a cache from being merged. */
#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE SLAB_NOLEAKTRACE
#endif

/* 6.8 dropped the second argument of eventfd_signal(). */
#ifdef HAVE_EVENTFD_SIGNAL_COUNT
#define pt_eventfd_signal(context)	eventfd_signal(context, 1)
#else
#define pt_eventfd_signal(context)	eventfd_signal(context)
#endif

/* 6.2 gave a task one context for all PMUs. */
#ifdef HAVE_CONTEXT_PER_PMU
#define pt_software_context(task)	((task)->perf_event_ctxp[perf_sw_context])
#else
#define pt_software_context(task)	((task)->perf_event_ctxp)
#endif

/* 6.16 added this flag. Before, perf always tried to allocate AUX pages in large chunks. */
#ifndef PERF_PMU_CAP_AUX_PREFER_LARGE
#define PERF_PMU_CAP_AUX_PREFER_LARGE 0
#endif

/* 6.13 let one event pause the AUX output of another. */
#ifdef PERF_PMU_CAP_AUX_PAUSE
#define pt_event_aux_paused(event)	READ_ONCE((event)->hw.aux_paused)
#else
#define pt_event_aux_paused(event)	false
#define PERF_PMU_CAP_AUX_PAUSE		0
#define PERF_EF_PAUSE			0
#define PERF_EF_RESUME			0
#endif

/*
 * Before 6.2, a task's software context pointed at the PMU of its first event, even after that
 * PMU's module had been unloaded. So have an event of a built-in PMU create the context.
 */
static inline int pt_prepare_task_context(struct task_struct *task)
{
#ifdef HAVE_CONTEXT_PER_PMU
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *first;

	if (!task || rcu_access_pointer(task->perf_event_ctxp[perf_sw_context]))
		return 0;
	first = perf_event_create_kernel_counter(&attr, -1, task, NULL, NULL);
	if (IS_ERR(first))
		return PTR_ERR(first);
	perf_event_release_kernel(first);
#endif
	return 0;
}

/*
 * 6.12 added follow_pfnmap_start(). Older kernels do not need it, since they map perf's rings as
 * ordinary pages. @vma must be perf's, whose frames are pages with a reference count. Return: a
 * reference to the page at @address, or NULL if @vma is not mapped by frame numbers.
 */
static inline struct page *pt_get_pfnmap_page(struct vm_area_struct *vma, unsigned long address)
{
	struct page *page = NULL;
#ifdef HAVE_FOLLOW_PFNMAP
	struct follow_pfnmap_args args = { .vma = vma, .address = address };

	if (!follow_pfnmap_start(&args)) {
		page = pfn_to_page(args.pfn);
		get_page(page);
		follow_pfnmap_end(&args);
	}
#endif
	return page;
}

#ifdef CONFIG_CGROUP_PERF
#define pt_event_of_cgroup(event)	(!!(event)->cgrp)
#else
#define pt_event_of_cgroup(event)	false
#endif

#ifdef CONFIG_UPROBES
#define pt_has_met_uprobe(task)	(!!(task)->utask)
#else
#define pt_has_met_uprobe(task)	false
#endif

/* Stubs for kernels built without these features. The options that need them are refused there. */
#ifndef CONFIG_USER_RETURN_NOTIFIER
struct pt_no_notifier {
	void (*on_user_return)(struct pt_no_notifier *notifier);
};

#define user_return_notifier				pt_no_notifier
#define user_return_notifier_register(notifier)		((void)(notifier))
#define user_return_notifier_unregister(notifier)	((void)(notifier))
#endif
#ifndef CONFIG_TRACEPOINTS
#define for_each_kernel_tracepoint(visit, data)		((void)(visit))
#define tracepoint_probe_register(...)			(-EOPNOTSUPP)
#define tracepoint_probe_unregister(...)		((void)0)
#endif

/* 5.14 renamed a task's state, and added task_is_running(). */
#ifdef task_is_running
#define pt_task_state(task)	READ_ONCE((task)->__state)
#else
#define pt_task_state(task)	READ_ONCE((task)->state)
#endif

/* 5.18 gave sched_switch a fourth argument. */
#ifdef HAVE_SWITCH_PREV_STATE
#define PT_AND_PREV_STATE(third) third, unsigned int prev_state
#define PT_PREV_STATE(prev) prev_state
#else
#define PT_AND_PREV_STATE(third) third
#define PT_PREV_STATE(prev) pt_task_state(prev)
#endif

/* 6.18 widened the clone flags of task_newtask. */
#ifdef HAVE_U64_CLONE_FLAGS
#define PT_CLONE_FLAGS u64
#else
#define PT_CLONE_FLAGS unsigned long
#endif

/* 6.19 gave the syscore callbacks an argument, and wrapped them in struct syscore. */
#ifdef HAVE_STRUCT_SYSCORE
#define PT_SYSCORE_ARGS void *data
#define PT_DEFINE_SYSCORE(name, ...)					\
	static const struct syscore_ops name##_ops = { __VA_ARGS__ };	\
	static struct syscore name = { .ops = &name##_ops }
#else
#define PT_SYSCORE_ARGS void
#define PT_DEFINE_SYSCORE(name, ...) static struct syscore_ops name = { __VA_ARGS__ }
#define register_syscore	register_syscore_ops
#define unregister_syscore	unregister_syscore_ops
#endif

#endif

// SPDX-License-Identifier: GPL-2.0
/* probe.sh compiles this once for each PROBE_ name, and defines HAVE_ for those that pass. */
#include <linux/errno.h>
#include <linux/mm_types.h>
#include <linux/sched.h>
#include <linux/syscore_ops.h>
#include <linux/types.h>

#ifdef PROBE_CPUID_API_H
#include <asm/cpuid/api.h>
#endif

#ifdef PROBE_RDMSRQ
#include <asm/msr.h>
static inline int probe(u64 *value)
{
	return rdmsrq_safe(0, value);
}
#endif

#ifdef PROBE_STRUCT_SYSCORE
static inline void probe(struct syscore *syscore)
{
	register_syscore(syscore);
}
#endif

#ifdef PROBE_CONTEXT_PER_PMU
static inline void *probe(struct task_struct *task)
{
	return task->perf_event_ctxp[perf_sw_context];
}
#endif

#ifdef PROBE_FOLLOW_PFNMAP
#include <linux/mm.h>
static inline int probe(struct follow_pfnmap_args *args)
{
	return follow_pfnmap_start(args);
}
#endif

#ifdef PROBE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

#ifdef PROBE_SWITCH_PREV_STATE
#include <trace/events/sched.h>
static inline void probe(void (*hook)(void *, bool, struct task_struct *, struct task_struct *,
				      unsigned int))
{
	check_trace_callback_type_sched_switch(hook);
}
#endif

#ifdef PROBE_U64_CLONE_FLAGS
#include <trace/events/task.h>
static inline void probe(void (*hook)(void *, struct task_struct *, u64))
{
	check_trace_callback_type_task_newtask(hook);
}
#endif

#ifdef PROBE_UPROBE_FILTER_CONTEXT
#include <linux/uprobes.h>

static inline int probe(void)
{
	return UPROBE_FILTER_MMAP;
}
#endif

#ifdef PROBE_UPROBE_SESSIONS
#include <linux/uprobes.h>

static inline int probe(struct uprobe_consumer *consumer)
{
	return consumer->handler(consumer, NULL, NULL);
}
#endif

#ifdef PROBE_UPROBE_HANDLE
#include <linux/uprobes.h>

static inline void probe(void)
{
	uprobe_unregister_sync();
}
#endif

#ifdef PROBE_INODE_GET_CTIME
#include <linux/fs.h>

static inline void probe(struct inode *inode)
{
	inode_get_ctime(inode);
}
#endif

#ifdef PROBE_PROG_SLEEPABLE
#include <linux/filter.h>

static inline bool probe(struct bpf_prog *program)
{
	return program->sleepable;
}
#endif

#ifdef PROBE_BPF_COOKIE
#include <linux/bpf.h>

static inline u64 probe(struct bpf_trace_run_ctx *context)
{
	return context->bpf_cookie;
}
#endif

#ifdef PROBE_GENERIC_EXCEPTIONS_H
#include <trace/events/exceptions.h>
#endif

#ifdef PROBE_EVENTFD_SIGNAL_COUNT
#include <linux/eventfd.h>

static inline void probe(struct eventfd_ctx *context)
{
	eventfd_signal(context, 1);
}
#endif

#ifdef PROBE_GUP_VMAS
#include <linux/mm.h>

static inline long probe(struct mm_struct *mm, struct page **pages, struct vm_area_struct **vmas)
{
	return get_user_pages_remote(mm, 0, 1, 0, pages, vmas, NULL);
}
#endif

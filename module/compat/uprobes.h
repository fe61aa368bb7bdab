/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shims for the ways in which kernels differ in uprobes, and in running BPF. The comment on a
 * shim names the first Linux release that does not need it.
 */
#ifndef PTCAP_COMPAT_UPROBES_H
#define PTCAP_COMPAT_UPROBES_H

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/rcupdate_trace.h>
#include <linux/uprobes.h>

#include "probed.h"

/* 6.12 took the context from a consumer's filter. */
#ifdef HAVE_UPROBE_FILTER_CONTEXT
#define PT_FILTER_ARGS(consumer, mm) consumer, enum uprobe_filter_ctx context, mm
#else
#define PT_FILTER_ARGS(consumer, mm) consumer, mm
#endif

/* 6.13 gave the handlers a last argument. */
#ifdef HAVE_UPROBE_SESSIONS
#define PT_AND_SESSION(regs) regs, __u64 *session
#else
#define PT_AND_SESSION(regs) regs
#endif

/* 6.12 has a handle for a uprobe, and leaves the wait for running handlers to the caller. */
#ifdef HAVE_UPROBE_HANDLE
#define pt_uprobe_register					uprobe_register
#define pt_uprobe_unregister(uprobe, inode, offset, consumer)	\
	uprobe_unregister_nosync(uprobe, consumer)
#else
#define pt_uprobe_register(...)		ERR_PTR(uprobe_register_refctr(__VA_ARGS__))
#define pt_uprobe_unregister(uprobe, inode, offset, consumer)	\
	uprobe_unregister(inode, offset, consumer)
#define uprobe_unregister_sync()	((void)0)
#endif

/* 6.5 dropped the vmas argument of get_user_pages_remote(). */
#ifdef HAVE_GUP_VMAS
#define pt_get_remote_page(mm, address, page) get_user_pages_remote(mm, address, 1, 0, page, NULL, NULL)
#else
#define pt_get_remote_page(mm, address, page) get_user_pages_remote(mm, address, 1, 0, page, NULL)
#endif

/* 6.6 added this accessor. */
#ifndef HAVE_INODE_GET_CTIME
#define inode_get_ctime(inode)	((inode)->i_ctime)
#endif

/* 6.9 moved the sleepable flag out of bpf_prog_aux. */
#ifdef HAVE_PROG_SLEEPABLE
#define pt_bpf_may_sleep(program)	((program)->sleepable)
#else
#define pt_bpf_may_sleep(program)	((program)->aux->sleepable)
#endif

/* 5.15 added BPF cookies. The reader's programs need them, so older kernels get no probes. */
#if defined(HAVE_BPF_COOKIE) && defined(CONFIG_UPROBES) && defined(CONFIG_BPF_EVENTS)
#define PT_CAN_PROBE true

static inline void pt_bpf_run(const struct bpf_prog *program, struct pt_regs *regs, u64 cookie)
{
	struct bpf_trace_run_ctx context = { .bpf_cookie = cookie };
	struct bpf_run_ctx *outer = bpf_set_run_ctx(&context.run_ctx);

	bpf_prog_run(program, regs);
	bpf_reset_run_ctx(outer);
}
#else
#define PT_CAN_PROBE false
#define pt_bpf_run(program, regs, cookie)	((void)0)
#endif

#endif

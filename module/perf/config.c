// SPDX-License-Identifier: GPL-2.0
/* Checks an event's attr against the CPU, since a bad RTIT_CTL faults, and against its opener. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bitfield.h>
#include <linux/cred.h>

#include "compat/compat.h"
#include "core/capture.h"
#include "hw/lbr.h"
#include "perf/config.h"

#define PT_TERM_BITS(name, bits, ...)		| (bits)
#define PT_TERM_USABLE(name, bits, present)	| ((present) ? (bits) : 0)

static int pt_refuse(int err, const char *why)
{
	pr_debug("event refused: %s\n", why);
	return err;
}

/* Return: what is wrong with @config on a CPU with @caps, or NULL. */
static const char *pt_config_fault(const struct pt_caps *caps, u64 config)
{
	u32 psb_period = FIELD_GET(RTIT_CTL_PSB_FREQ, config);
	u32 cyc_thresh = FIELD_GET(RTIT_CTL_CYC_THRESH, config);
	u32 mtc_period = FIELD_GET(RTIT_CTL_MTC_RANGE, config);

	if (config & ~(0 PT_CONFIG_TERMS(PT_TERM_BITS)))
		return "unknown bits in config";
	if (config & ~(0 PT_CONFIG_TERMS(PT_TERM_USABLE)))
		return "the CPU lacks a feature that config asks for";

	if (psb_period && !(caps->psb_periods & BIT(psb_period)))
		return "psb_period is not in cpu_caps/psb_periods";
	if (cyc_thresh && !(caps->cycle_thresholds & BIT(cyc_thresh)))
		return "cyc_thresh is not in cpu_caps/cycle_thresholds";
	if ((mtc_period || (config & RTIT_CTL_MTC_EN)) && !(caps->mtc_periods & BIT(mtc_period)))
		return "mtc_period is not in cpu_caps/mtc_periods";
	if ((config & RTIT_CTL_FUP_ON_PTW) && !(config & RTIT_CTL_PTW_EN))
		return "fup_on_ptw needs ptw";

	if (!(config & PT_CONFIG_OBEY_BRANCH))
		return config & RTIT_CTL_BRANCH_EN ? "branch needs pt" : NULL;
	if (pt_caps.needs_branch_en && !(config & RTIT_CTL_BRANCH_EN))
		return "this CPU cannot trace without branch (erratum BDM106)";
	return NULL;
}

static bool pt_kernel_follows_threads(void)
{
	return IS_ENABLED(CONFIG_TRACEPOINTS) && IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER);
}

bool pt_lossless_supported(void)
{
	return pt_kernel_follows_threads() && pt_caps.topa_multiple_entries;
}

bool pt_call_stack_supported(void)
{
	return pt_kernel_follows_threads() && pt_lbr_supported();
}

/* Applies the permission rule of kill(2), since the kernel's own check is not exported. */
static bool pt_may_signal(struct task_struct *target)
{
	const struct cred *ours = current_cred(), *theirs;
	bool allowed;

	rcu_read_lock();
	theirs = __task_cred(target);
	allowed = uid_eq(ours->euid, theirs->suid) || uid_eq(ours->euid, theirs->uid) ||
		  uid_eq(ours->uid, theirs->suid) || uid_eq(ours->uid, theirs->uid) ||
		  ns_capable(theirs->user_ns, CAP_KILL);
	rcu_read_unlock();
	return allowed;
}

static int pt_check_lossless(struct perf_event *event)
{
	struct task_struct *target = event->hw.target;

	if (!pt_lossless_supported())
		return pt_refuse(-EOPNOTSUPP, "lossless needs multi-entry ToPA and the hooks");
	if (!event->attr.exclude_kernel)
		return pt_refuse(-EINVAL, "lossless is for user mode");
	if (pt_event_follows(event))
		return capable(CAP_KILL) ? 0 : pt_refuse(-EPERM, "lossless may hold any user's threads");
	if (!target)
		return pt_refuse(-EINVAL, "lossless is for per-task events and followers");
	if (same_thread_group(target, current))
		return pt_refuse(-EINVAL, "lossless would hold its own reader");
	if (!pt_may_signal(target))
		return pt_refuse(-EPERM, "lossless needs the right to signal the target");
	return 0;
}

static int pt_check_following(const struct perf_event *event)
{
	if (!perfmon_capable())
		return pt_refuse(-EACCES, "following may trace any user's threads");
	if (!event->attr.config2 || event->hw.target)
		return pt_refuse(-EINVAL, "following needs a capture, and is for CPU-wide events");
	return 0;
}

/* Checks an event that a user opens. The events that inherit from it need no check. */
int pt_config_check(struct perf_event *event)
{
	/* An event that is not bound to a CPU may come to run on any. */
	const char *fault = pt_config_fault(pt_caps_of(event->cpu) ?: &pt_caps, event->attr.config);
	u64 options = event->attr.config1;
	int err = pt_event_follows(event) ? pt_check_following(event) : 0;

	if (err)
		return err;
	if (fault)
		return pt_refuse(-EINVAL, fault);
	if (options & ~(0 PT_CONFIG1_TERMS(PT_TERM_BITS)))
		return pt_refuse(-EINVAL, "unknown bits in config1");
	if ((options & PT_TASK_OPTIONS) && !event->attr.config2)
		return pt_refuse(-EINVAL, "lossless, windowed and call_stack need a capture");

	if (options & PTCAP_CALL_STACK) {
		if (!pt_call_stack_supported())
			return pt_refuse(-EOPNOTSUPP, "call_stack needs Arch LBR and the hooks");
		if (!perfmon_capable())
			return pt_refuse(-EACCES, "call_stack takes the LBR of every CPU");
	}
	return options & PTCAP_LOSSLESS ? pt_check_lossless(event) : 0;
}

/* RTIT_CTL for an attr that has been checked, without TraceEn or address ranges */
u64 pt_config_ctl(const struct perf_event_attr *attr)
{
	u64 ctl = (attr->config & ~PT_CONFIG_OBEY_BRANCH) | RTIT_CTL_TOPA;

	if (!(attr->config & PT_CONFIG_OBEY_BRANCH))
		ctl |= RTIT_CTL_BRANCH_EN;
	if (!attr->exclude_kernel)
		ctl |= RTIT_CTL_OS;
	if (!attr->exclude_user)
		ctl |= RTIT_CTL_USR;
	return ctl;
}

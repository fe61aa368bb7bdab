/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RTIT MSRs, which control PT. Every access to them is here, and no decision
 * about when to trace. The functions act on this CPU, with interrupts off.
 *
 * While TraceEn is set, the only write that does not fault is one to RTIT_CTL
 * that clears it, and the output MSRs may be stale (SDM vol. 3, "Enabling and
 * Disabling Packet Generation with TraceEn").
 */
#ifndef PTCAP_RTIT_H
#define PTCAP_RTIT_H

#include <linux/errno.h>
#include <asm/special_insns.h>

#include "compat/compat.h"
#include "hw/caps.h"

#define RTIT_STATUS_HALTED (RTIT_STATUS_ERROR | RTIT_STATUS_STOPPED)

/**
 * struct pt_filters - address ranges
 * @range: the values of IA32_RTIT_ADDRn_A and _B, both inclusive
 */
struct pt_filters {
	struct {
		u64 first;
		u64 last;
	} range[PT_MAX_RANGES];
};

void pt_rtit_read_filters(struct pt_filters *filters);
void pt_rtit_write_filters(struct pt_filters *cache, const struct pt_filters *filters,
			   unsigned int count);
void pt_rtit_force_off(void);
bool pt_rtit_halted(void);

/* The rest is inline, because it runs at every context switch and PMI. */

static __always_inline u64 pt_rtit_read(u32 msr)
{
	u64 value;

	rdmsrq(msr, value);
	return value;
}

/* An MSR write is slow, so one that would change nothing is skipped. */
static __always_inline void pt_rtit_write_cached(u32 msr, u64 *cache, u64 value)
{
	if (*cache == value)
		return;
	*cache = value;
	wrmsrq(msr, value);
}

static inline bool pt_rtit_enabled(void)
{
	return pt_rtit_read(MSR_IA32_RTIT_CTL) & RTIT_CTL_TRACEEN;
}

/* KVM tells only intel_pt of VMXON. But CR4.VMXE is set for as long as it is in VMX operation. */
static inline bool pt_rtit_blocked_by_vmx(void)
{
	return pt_caps.vmx_stops_trace && (__read_cr4() & X86_CR4_VMXE);
}

/* The CPU begins with a PSB if PacketByteCnt is zero when tracing is enabled. */
static inline void pt_rtit_request_psb(void)
{
	wrmsrq(MSR_IA32_RTIT_STATUS, 0);
}

static inline void pt_rtit_start(u64 ctl)
{
	wrmsrq(MSR_IA32_RTIT_CTL, ctl | RTIT_CTL_TRACEEN);
}

/* Return: 0, or -EBUSY if VMXON had cleared TraceEn at some earlier time. */
static inline int pt_rtit_stop(u64 ctl)
{
	if (pt_caps.vmx_stops_trace && !pt_rtit_enabled())
		return -EBUSY;
	wrmsrq(MSR_IA32_RTIT_CTL, ctl);
	return 0;
}

/* Reads and clears Error and Stopped. If neither is set, PacketByteCnt is kept. */
static inline u64 pt_rtit_take_status(void)
{
	u64 status = pt_rtit_read(MSR_IA32_RTIT_STATUS) & RTIT_STATUS_HALTED;

	if (status)
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);
	return status;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why this machine or this user cannot trace. The kernel answers with a bare
 * errno; these functions find the cause and fail() with it and its remedy. The
 * first line of the text is the cause, and each further one begins with two
 * spaces. @pmu is "ptcap" or "intel_pt".
 */
#ifndef PTCAP_DIAGNOSE_DIAGNOSE_H
#define PTCAP_DIAGNOSE_DIAGNOSE_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The PMU's type if the kernel has it, or else -ENODEV. */
int diagnose_pmu(const char *pmu);

/* Explains why perf_event_open(@attr, @pid) gave @errnum, for a trace or a sideband event. */
int diagnose_open(int errnum, const char *pmu, const struct perf_event_attr *attr, pid_t pid);

/* Says who has thread @tid in another capture. Always -EBUSY. */
int diagnose_held_thread(pid_t tid);

/* The bytes of other perf mappings, header pages included, that go with an AUX area. */
typedef uint64_t overhead_fn(uint64_t aux_size);

/*
 * The largest AUX area that this user can lock @rings times. It is a power of
 * two, 0 if nothing fits, or UINT64_MAX if there is no limit.
 */
uint64_t diagnose_largest_buffer(size_t rings, overhead_fn *overhead);

/* Explains why mapping one of @rings rings, or its AUX area of @aux_size bytes, gave @errnum. */
int diagnose_mmap(int errnum, const char *pmu, size_t rings, overhead_fn *overhead,
		  uint64_t aux_size);

/* -EBUSY if KVM keeps the CPUs in VMX operation and they cannot trace in it, or else 0. */
int diagnose_vmx(void);

/* Why a PERF_RECORD_AUX had PERF_AUX_FLAG_PARTIAL alone. Always -EBUSY. */
int diagnose_vmx_gap(void);

/* 0 if this user may load the BPF programs of triggers and windows. */
int diagnose_bpf(void);

#endif

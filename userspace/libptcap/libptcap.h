/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Collects the Intel PT trace of one thread from the ptcap module. See libptcap(3).
 *
 * The library has no global state. Any thread may use a trace, but only one at a time.
 */
#ifndef LIBPTCAP_H
#define LIBPTCAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Overwrite the oldest trace when the buffer is full, instead of stopping. */
#define PTCAP_OPEN_SNAPSHOT		(1U << 0)
/* Trace kernel mode as well. */
#define PTCAP_OPEN_KERNEL		(1U << 1)
/* Start at the thread's next exec, with no call of ptcap_start(). */
#define PTCAP_OPEN_START_ON_EXEC	(1U << 2)

/* Set @size. Zero is the default of every other member. Later releases add members at the end. */
struct ptcap_options {
	size_t size;		/* sizeof(struct ptcap_options) */
	pid_t tid;		/* the thread to trace, or 0 for the caller */
	unsigned int flags;	/* PTCAP_OPEN_ bits */
	size_t buffer_size;	/* rounded up to a power of two; the default is 1 MiB */
	uint64_t config;	/* attr.config, as for intel_pt; the default is branches alone */
	uint64_t capture;	/* attr.config2, for control events; the default is unique */
};

/* The library reports the causes up to PTCAP_GAP_SIDEBAND_LOST. Files store these numbers. */
enum ptcap_gap_cause {
	PTCAP_GAP_BUFFER_FULL,
	PTCAP_GAP_OVERWRITTEN,
	PTCAP_GAP_FROZEN,
	PTCAP_GAP_HARDWARE_OVERFLOW,
	PTCAP_GAP_HARDWARE_ERROR,
	PTCAP_GAP_VMX,
	PTCAP_GAP_SIDEBAND_LOST,
	PTCAP_GAP_DETACHED,
	PTCAP_GAP_CPU_HOTPLUG,
	PTCAP_GAP_UNFINISHED,
	PTCAP_GAP_NEW_CGROUP,
	PTCAP_GAP_NOT_FOLLOWED,
	PTCAP_NR_GAP_CAUSES
};

#define PTCAP_GAP_BIT(cause) (1U << (cause))

/*
 * Whole packets, which stay valid until the next call on their trace. @gap has the
 * PTCAP_GAP_BIT() of each reason why trace is missing. What was overwritten lay before
 * @data, an overflow or lost sideband lies within it, and any other gap follows it.
 */
struct ptcap_chunk {
	const unsigned char *data;
	size_t size;
	unsigned int gap;
	uint64_t offset;	/* of @data, among all the bytes that the CPU has written */
};

struct ptcap_trace;

/* With NULL, it traces this thread in user mode. Returns NULL and sets errno on failure. */
struct ptcap_trace *ptcap_open(const struct ptcap_options *options);

/* These return 0, or a negative errno. Each start begins with a PSB. */
int ptcap_start(struct ptcap_trace *trace);
int ptcap_stop(struct ptcap_trace *trace);

/* Takes what is new, up to the next gap. With nothing new, @chunk has no size and no gap. */
int ptcap_read(struct ptcap_trace *trace, struct ptcap_chunk *chunk);

/* Returns the perf event, for poll(2) and PERF_EVENT_IOC_SET_FILTER. The trace owns it. */
int ptcap_fd(const struct ptcap_trace *trace);

/* This accepts NULL. */
void ptcap_close(struct ptcap_trace *trace);

/* Returns the word by which "ptcap info" calls an enum ptcap_gap_cause. */
const char *ptcap_gap_name(unsigned int cause);

/*
 * Returns where the new data starts in @buf_b, or @buf_b + @len_b if it has none.
 * @consecutive tells whether that data directly continues @buf_a; if not, it
 * starts at a PSB. @have_tsc allows the use of TSC packets, and @ooo_tsc says that
 * they may be out of order.
 *
 * Pass the whole of the last snapshot as @buf_a, not only the part that was new.
 * If @buf_b has nothing new, keep @buf_a for the next call.
 */
unsigned char *intel_pt_find_overlap(unsigned char *buf_a, size_t len_a,
				     unsigned char *buf_b, size_t len_b,
				     bool have_tsc, bool *consecutive, bool ooo_tsc);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

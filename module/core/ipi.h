/* SPDX-License-Identifier: GPL-2.0 */
/* Asks another CPU to look at some state again, without waiting. Requests merge. */
#ifndef PTCAP_IPI_H
#define PTCAP_IPI_H

#include <linux/smp.h>

#include "compat/compat.h"

/**
 * struct pt_ipi - one CPU's request of one kind
 * @csd: the call
 * @sent: @csd is queued and its handler has yet to begin, so another sender need do nothing
 */
struct pt_ipi {
	call_single_data_t csd;
	atomic_t sent;
};

/* An initializer would not do: older kernels do not relocate pointers in a module's per-CPU data. */
static inline void pt_ipi_init(struct pt_ipi __percpu *ipis, smp_call_func_t handler)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(&per_cpu_ptr(ipis, cpu)->csd, handler, per_cpu_ptr(ipis, cpu));
}

/* Interrupts may be off, but this is not safe in NMI. For this CPU, the handler runs at once. */
static inline void pt_ipi_send(struct pt_ipi __percpu *ipis, int cpu)
{
	struct pt_ipi *ipi = per_cpu_ptr(ipis, cpu);

	if (!atomic_xchg(&ipi->sent, 1) && smp_call_function_single_async(cpu, &ipi->csd))
		atomic_set(&ipi->sent, 0);
}

/*
 * Call this first in a handler. The handler then sees the stores of every sender who found @sent
 * set, and so sent nothing.
 */
static inline void pt_ipi_acknowledge(struct pt_ipi *ipi)
{
	atomic_xchg(&ipi->sent, 0);
}

#endif

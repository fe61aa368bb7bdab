/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a CPU's ring for a snapshot, in the way that its driver allows. */
#ifndef PTCAP_RECORD_RING_COPY_H
#define PTCAP_RECORD_RING_COPY_H

#include "libptcap/copy.h"
#include "record/events/tracer.h"

/* With --switch-output, @copy has the bytes before @mark too. */
void ring_copy(const struct tracer *tracer, const struct cpu_rings *rings, struct aux_bookmark *mark,
	       struct aux_copy *copy);

#endif

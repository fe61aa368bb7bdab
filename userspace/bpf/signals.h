/* SPDX-License-Identifier: GPL-2.0 */
/* What signals.bpf.c shares with the reader. */
#ifndef PTCAP_BPF_SIGNALS_H
#define PTCAP_BPF_SIGNALS_H

#include "ptcap.bpf.h"
#include "uapi/ptcap.h"

/* The record of a crash whose signal ran a handler first. It has the LBR as it was then. */
struct handled_hit {
	struct ptcap_hit hit;
	__u64 frames[PTCAP_MAX_FRAMES];
};

#endif

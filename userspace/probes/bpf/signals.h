/* SPDX-License-Identifier: GPL-2.0 */
/* What signals.bpf.c shares with the reader. */
#ifndef PTCAP_BPF_SIGNALS_H
#define PTCAP_BPF_SIGNALS_H

#include "ptcap.bpf.h"
#include "uapi/ptcap.h"

/*
 * The record of a crash. It carries its own @frames, since a handler may have run after the
 * fault, or another trigger may own the freeze and with it the module's saved stack.
 */
struct crash_hit {
	struct ptcap_hit hit;
	__u64 frames[PTCAP_MAX_FRAMES];
	__u64 frozen_at;
	__u64 was_passed_over;
};

#endif

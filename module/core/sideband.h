/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when the data rings of a lossless capture, which take its sideband, are short of room. */
#ifndef PTCAP_SIDEBAND_H
#define PTCAP_SIDEBAND_H

#include "core/capture.h"

/**
 * struct pt_sideband - the data rings that a lossless capture guards on one CPU
 * @rings: their first pages, of which we hold references; filled from the front
 * @hold_until: in jiffies, when threads will have waited long enough; 0 if there is room
 * @holds: where threads sleep that wait for these rings
 *
 * @rings grows under pt_sideband_lock and may be read anywhere. @hold_until belongs
 * to this CPU, with interrupts off.
 */
struct pt_sideband {
	struct perf_event_mmap_page *rings[PTCAP_MAX_GUARDED_RINGS];
	unsigned long hold_until;
	wait_queue_head_t holds;
};

/* These sleep. */
int pt_sideband_guard(struct pt_capture *capture, unsigned long address);
void pt_sideband_free(struct pt_capture *capture);

/* Return: this CPU's, if threads should wait for it now, or else NULL. Interrupts are off. */
struct pt_sideband *pt_sideband_to_wait_for(struct pt_capture *capture);

/* Wakes the threads whose rings have room again, or with @all every one. */
void pt_sideband_wake(struct pt_capture *capture, bool all);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the claim, which keeps intel_pt off every CPU while we have an event or a buffer. */
#ifndef PTCAP_CLAIM_H
#define PTCAP_CLAIM_H

int pt_claim_init(void);
void pt_claim_exit(void);

/* These sleep. pt_claim() returns -EBUSY if someone else has PT. */
int pt_claim(void);
void pt_unclaim(void);

/*
 * These take and drop a reference without waiting, so they can run under mmap_lock.
 * pt_claim_share() needs the claim to be held already.
 */
void pt_claim_share(void);
void pt_unclaim_nowait(void);

#endif

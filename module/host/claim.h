/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_CLAIM_H
#define PTCAP_CLAIM_H

int pt_claim_init(void);
void pt_claim_exit(void);

/* These sleep. pt_claim() returns -EBUSY if someone else has PT. */
int pt_claim(void);
void pt_unclaim(void);

/* For use under mmap_lock: these never wait. The first needs a claim that is held already. */
void pt_claim_share(void);
void pt_unclaim_nowait(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_CLAIM_H
#define PTCAP_CLAIM_H

int pt_claim_init(void);

/* These sleep. pt_claim() returns -EBUSY if someone else has PT. */
int pt_claim(void);
void pt_unclaim(void);

#endif

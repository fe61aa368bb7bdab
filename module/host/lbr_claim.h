/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the LBR of every CPU from perf, for as long as a capture keeps call stacks. These sleep. */
#ifndef PTCAP_LBR_CLAIM_H
#define PTCAP_LBR_CLAIM_H

int pt_lbr_claim(void);
void pt_lbr_unclaim(void);

#endif

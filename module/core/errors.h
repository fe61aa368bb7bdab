/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the hardware's errors to the kernel's log. */
#ifndef PTCAP_ERRORS_H
#define PTCAP_ERRORS_H

#include <linux/types.h>

/* Only pt_request() calls this. The arguments are the values of the RTIT MSRs. */
void pt_error_report(u64 status, u64 output_base, u64 output_mask);

void pt_errors_init(void);
void pt_errors_exit(void);

#endif

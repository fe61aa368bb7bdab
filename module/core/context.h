/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one place that starts and stops the hardware. Everything else
 * changes what is wanted (the event's state, a capture's gates, the CPU's state)
 * and calls pt_request(), which makes the hardware agree.
 */
#ifndef PTCAP_CONTEXT_H
#define PTCAP_CONTEXT_H

#include "core/cpu.h"

/* Something that decides whether to trace has changed. */
#define PT_REQUEST_UPDATE	BIT(0)
/* Also end the transaction, which publishes the head, and look at the tail again. */
#define PT_REQUEST_PUBLISH	BIT(1)

void pt_request(unsigned int request);
void pt_request_stop(void);
void pt_shutdown(void);

int pt_nmi_init(void);
void pt_nmi_exit(void);

#endif

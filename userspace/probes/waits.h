/* SPDX-License-Identifier: GPL-2.0 */
/* Lets go of the threads that BPF programs have made wait for the reader. */
#ifndef PTCAP_PROBES_WAITS_H
#define PTCAP_PROBES_WAITS_H

#include <stdint.h>

struct waits;

int waits_open(struct waits **waits);

/* Ends every wait, for good. Takes NULL. */
void waits_close(struct waits *waits);

/* Let the thread with @ticket go on, as soon as no earlier one has to wait. 0 is no ticket. */
int waits_release(struct waits *waits, uint64_t ticket);

#endif

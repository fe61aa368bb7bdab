/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the workload's indirect calls and system calls in a trace's packets, without any code. */
#ifndef PTCAP_CHECK_PACKET_WALK_H
#define PTCAP_CHECK_PACKET_WALK_H

#include <intel-pt.h>

#include "check/calls.h"

/* Returns libipt's error, which is -pte_eos if all went well, and sets @offset to where it was. */
int packet_walk_calls(const struct pt_config *config, struct calls *seen, size_t *overflows,
		      uint64_t *offset);

/* Returns the offset of the first OVF that lacks its FUP, or else the size of the trace. */
size_t packet_walk_bare_overflow(const struct pt_config *config);

#endif

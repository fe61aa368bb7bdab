/* SPDX-License-Identifier: GPL-2.0 */
/* Judges how much a snapshot holds: how far back it reaches, and whether all of a slow call. */
#ifndef PTCAP_RECORD_COMPLETENESS_H
#define PTCAP_RECORD_COMPLETENESS_H

#include "record/recorder_state.h"

/* The first is for when the start of each CPU's trace is chosen, the second for when it is written. */
void completeness_note_reach(struct recorder *recorder);
void completeness_judge(struct recorder *recorder);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Stops the trace before its memory changes hands: at suspend, reboot, kexec and panic. */
#ifndef PTCAP_POWER_H
#define PTCAP_POWER_H

void pt_power_init(void);
void pt_power_exit(void);

#endif

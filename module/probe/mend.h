/* SPDX-License-Identifier: GPL-2.0 */
/* PTCAP_PROBE_MEND: takes breakpoints out of a copy that a process has made of probed code. */
#ifndef PTCAP_MEND_H
#define PTCAP_MEND_H

#include <linux/fs.h>

#include "uapi/ptcap_probe.h"

/* Sleeps. Return: 0 or -errno. */
int pt_mend_copy(struct file *file, const struct ptcap_probe_request *request);

#endif

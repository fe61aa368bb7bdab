/* SPDX-License-Identifier: GPL-2.0 */
/* PTCAP_VERB_PROBE: uprobes that are confined to a capture's processes and to one build. */
#ifndef PTCAP_PROBE_H
#define PTCAP_PROBE_H

#include "core/capture.h"
#include "uapi/ptcap_probe.h"

struct pt_probe;

/* Sleeps. Return: the probe, which must be closed before @capture is put, or an ERR_PTR. */
struct pt_probe *pt_probe_open(struct pt_capture *capture,
			       struct ptcap_probe_request __user *user_request);
void pt_probe_close(struct pt_probe *probe);

/* Any context. Return: PTCAP_FILE_MAPPED and PTCAP_FILE_LINKED. */
u64 pt_probe_file_state(const struct pt_probe *probe);

/* Waits until the probes that were closed have been freed. */
void pt_probe_exit(void);

#endif

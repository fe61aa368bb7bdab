/* SPDX-License-Identifier: GPL-2.0 */
/* Loads BPF objects that include ptcap.bpf.h, and connects them to the capture. */
#ifndef PTCAP_TRIGGER_LOADER_H
#define PTCAP_TRIGGER_LOADER_H

#include <bpf/libbpf.h>

#include "bpf/ptcap.bpf.h"

#define HITS_MAP "ptcap_hits_v1"
#define SLOT_BIT(slot) (1U << (slot))

/* The maps that all objects share */
struct loader {
	int controls, reader;
};

/* Keep what libbpf reports from now on for loader_fail(). */
void loader_reset_log(void);

/* fail() with "cannot @action @name", the cause, and what libbpf and the verifier had to say. */
int loader_fail(int errnum, const char *action, const char *name);

/* Open the control events of @slots, a mask, on every CPU. Close @loader on failure too. */
int loader_open(struct loader *loader, unsigned int slots);
void loader_close(struct loader *loader);

int loader_load(const struct loader *loader, struct bpf_object *object, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Loads BPF objects that include ptcap.bpf.h, and connects them to the capture. */
#ifndef PTCAP_PROBES_LOADER_H
#define PTCAP_PROBES_LOADER_H

#include <bpf/libbpf.h>

#include "probes/bpf/ptcap.bpf.h"
#include "uapi/ptcap.h"

#define HITS_MAP "ptcap_hits_v1"
#define SLOT_BIT(slot) (1U << (slot))

/* The maps that all BPF objects share */
struct loader {
	int controls, reader;
	unsigned int slots;
	enum ptcap_verb freeze;
	/* The map ptcap_intervals, if it is mapped at @intervals */
	int intervals_fd;
	struct ptcap_interval *intervals;
};

/* Keep what libbpf reports from now on for loader_fail(). */
void loader_reset_log(void);

/* fail() with "cannot @action @name", the cause, and what libbpf and the verifier had to say. */
int loader_fail(int errnum, const char *action, const char *name);

/*
 * Open the control events of @slots, a mask, on every CPU. With @freeze_later the
 * trace goes on after a program has frozen it. Close @loader on failure too.
 */
int loader_open(struct loader *loader, unsigned int slots, bool freeze_later);
void loader_close(struct loader *loader);

/* @cpu has come online. Its earlier control events, if it had any, are dead. */
int loader_renew_cpu(const struct loader *loader, int cpu);

/* Until @time, in perf's clock, have the hits of that trigger counted and passed over. */
void loader_rest_trigger(const struct loader *loader, unsigned int trigger, uint64_t time);

/* Returns how many hits of all triggers loader_rest_trigger() has caused to be passed over. */
uint64_t loader_passed_over(const struct loader *loader);

/* Tells whether the program of a probe may use a hash table that is not preallocated. */
bool loader_probes_may_allocate(void);

/* Tell a user's @object, before it is loaded, the number of the trigger that it is. */
void loader_number_object(struct bpf_object *object, uint32_t trigger);

/* Enlarge the LRU maps of @object, which is not loaded yet, so that they hold what they declare. */
void loader_pad_maps(struct bpf_object *object);

/* Call it before @object is loaded. Returns -errno, for loader_fail(). */
int loader_share_maps(const struct loader *loader, struct bpf_object *object);

#endif

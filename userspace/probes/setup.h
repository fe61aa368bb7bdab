/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of trigger is given to attach itself with, and the steps that they share. */
#ifndef PTCAP_PROBES_SETUP_H
#define PTCAP_PROBES_SETUP_H

#include "perfdata/ledger.h"
#include "probes/loader.h"
#include "probes/probes.h"
#include "probes/spec.h"

struct setup {
	struct loader loader;
	struct probes *probes;
	struct ledger *ledger;
	/* Probes will be added after the programs are loaded, and may need any of them. */
	bool follows_redeploys;
	/* It exists only while the triggers are being attached. */
	struct resolver *resolver;
	/* It reads every BPF ring buffer, and is NULL before the first. */
	struct ring_buffer *rings;
	/* This receives the hits of the built-in programs. */
	ring_buffer_sample_fn on_hit;
	void *hit_context;
};

/* Check the result of opening a built-in object. None of its programs will be loaded unless used. */
int setup_opened(struct bpf_object *object);
struct bpf_program *setup_use(struct bpf_program *program);

/* Load a built-in object, and attach those of its programs whose sections name their places. */
int setup_load(struct setup *setup, struct bpf_object_skeleton *skeleton);

/* Have triggers_read() pass each record of a ring buffer to @handle. */
int setup_watch(struct setup *setup, const struct bpf_map *ring, ring_buffer_sample_fn handle,
		void *context);

/* Run a program that is attached nowhere. */
int setup_run(const struct bpf_program *program);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of trigger is given to attach itself with, and the steps that they share. */
#ifndef PTCAP_PROBES_SETUP_H
#define PTCAP_PROBES_SETUP_H

#include "perfdata/ledger.h"
#include "probes/kernel_probes.h"
#include "probes/loader.h"
#include "probes/saving.h"
#include "probes/stems.h"
#include "probes/timings.h"
#include "probes/uprobes.h"
#include "probes/waits.h"

#define MAX_TOLD_LOSSES 64

struct setup {
	struct loader loader;
	struct kernel_probes *kernel_probes;
	struct uprobes *uprobes;
	struct stems *stems;
	struct saving *saving;
	struct timings *timings;
	/* NULL unless there are probes in user code */
	struct waits *waits;
	/* NULL without windows, since a call that is not followed then costs no trace */
	struct ledger *ledger;
	/* The hashes of the last losses that the user has been told of, in a ring */
	uint32_t told[MAX_TOLD_LOSSES];
	size_t nr_told;
	/* The programs are loaded, and names are looked up only for new builds. */
	bool is_attached;
	/* NULL except while names are being looked up */
	struct resolver *resolver;
	/* Reads the BPF ring buffers; NULL until setup_watch() has added one. */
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

/* Have @program run at @sites, which are all in the kernel or all in files, once it is loaded. */
int setup_probe(struct setup *setup, const struct sites *sites, bool on_return,
		const struct bpf_program *program, uint64_t cookie);

/* setup_probe() where a call or a span of @spec begins. @recipes are those of @program's object. */
int setup_probe_entries(struct setup *setup, const struct spec *spec, const struct sites *sites,
			struct recipe *recipes, struct probe_action action);

/* Find the probes for the USDT probe @name of @provider, or with no @provider for a function's entry. */
int setup_find_places(const struct setup *setup, const char *provider, const char *name,
		      const char *binary, struct sites *sites);

/* Run a program that is attached nowhere. */
int setup_run(const struct bpf_program *program);

/* Returns the time in perf's clock. */
uint64_t setup_clock(void);

/* Calls have gone unseen from @from until @until, which are as for ledger_add_not_followed(). */
void setup_note_unfollowed(struct setup *setup, uint64_t from, uint64_t until);

/* notice(), unless the user has had a message that differs only in its numbers. */
void setup_tell(struct setup *setup, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* setup_note_unfollowed(), and setup_tell() with the reason. */
void setup_lose_calls(struct setup *setup, uint64_t from, uint64_t until, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

#endif

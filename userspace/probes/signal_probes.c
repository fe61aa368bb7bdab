// SPDX-License-Identifier: GPL-2.0
#include "probes/signal_probes.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/verbs.h"

#include "signals.skel.h"

/* The handlers of runtimes that recover from faults have returned long before this. */
#define HANDLER_PATIENCE_NS (10 * NS_PER_MS)

struct signal_probes {
	struct signals_bpf *bpf;
	uint64_t check_at;
	/* The keys of the marks that the last check found */
	uint64_t *marked;
	size_t nr_marked;
};

static int open_once(struct signal_probes **result)
{
	struct signal_probes *signals;

	if (*result)
		return 0;
	*result = signals = xcalloc(1, sizeof(*signals));
	signals->check_at = UINT64_MAX;
	signals->bpf = signals_bpf__open();
	return setup_opened(signals->bpf ? signals->bpf->obj : NULL);
}

int signal_probes_add(struct signal_probes **signals, const struct spec *spec, unsigned int number)
{
	int err = open_once(signals);
	struct signals_bpf *bpf = (*signals)->bpf;

	if (err)
		return err;
	setup_use(bpf->progs.on_signal);
	setup_use(bpf->progs.on_thread_exit);
	if (spec->kind == SPEC_SIGNAL) {
		bpf->rodata->signal_triggers[spec->signal] = number;
		return 0;
	}
	bpf->rodata->crash_trigger = number;
	setup_use(bpf->progs.on_handler_start);
	setup_use(bpf->progs.on_handler_return);
	setup_use(bpf->progs.on_group_exit);
	return 0;
}

static int on_new_mark(void *context, void *record __attribute__((unused)),
		       size_t size __attribute__((unused)))
{
	struct signal_probes *signals = context;

	signals->check_at = MIN(signals->check_at, clock_ns(CLOCK_MONOTONIC) + HANDLER_PATIENCE_NS);
	return 0;
}

int signal_probes_load(struct signal_probes *signals, struct setup *setup, bool with_call_stack)
{
	if (!signals)
		return 0;
	signals->bpf->rodata->with_call_stack = with_call_stack;
	return setup_load(setup, signals->bpf->skeleton) ?:
	       setup_watch(setup, signals->bpf->maps.new_marks, on_new_mark, signals);
}

uint64_t signal_probes_due(const struct signal_probes *signals)
{
	return signals ? signals->check_at : UINT64_MAX;
}

/* Lists the marks in @signals->marked. Returns the time of the oldest, or UINT64_MAX. */
static uint64_t list_marks(struct signal_probes *signals)
{
	int fd = bpf_map__fd(signals->bpf->maps.marks);
	uint64_t oldest = UINT64_MAX, key, time;
	const uint64_t *last = NULL;

	/* A walk begins again whenever its last key is deleted, so it needs a bound. */
	for (signals->nr_marked = 0;
	     signals->nr_marked < bpf_map__max_entries(signals->bpf->maps.marks) &&
	     !bpf_map_get_next_key(fd, last, &key); last = &key) {
		*ARRAY_APPEND(signals->marked, signals->nr_marked) = key;
		if (!bpf_map_lookup_elem(fd, &key, &time))
			oldest = MIN(oldest, time);
	}
	return oldest;
}

int signal_probes_tick(struct signal_probes *signals, uint64_t now)
{
	uint64_t oldest, clock, stopped_at = 0;
	int err;

	if (!signals || now < signals->check_at)
		return 0;
	/*
	 * List the marks before reading STOPPED_AT: once no mark is left, none can stop the
	 * trace.
	 */
	oldest = list_marks(signals);
	signals->check_at = signals->nr_marked ? now + HANDLER_PATIENCE_NS : UINT64_MAX;
	err = verb_perform_once(PTCAP_VERB_CLOCK, &clock);
	if (!err)
		err = verb_perform_once(PTCAP_VERB_STOPPED_AT, &stopped_at);
	return err ? err : stopped_at || clock - MIN(oldest, clock) >= HANDLER_PATIENCE_NS;
}

int signal_probes_release(struct signal_probes *signals)
{
	int err = 0;

	for (size_t i = 0; !err && i < signals->nr_marked; i++)
		if (!bpf_map_delete_elem(bpf_map__fd(signals->bpf->maps.marks), &signals->marked[i]))
			err = verb_perform_once(PTCAP_VERB_UNMARK, NULL);
	return err;
}

void signal_probes_close(struct signal_probes *signals)
{
	if (!signals)
		return;
	signals_bpf__destroy(signals->bpf);
	free(signals->marked);
	free(signals);
}

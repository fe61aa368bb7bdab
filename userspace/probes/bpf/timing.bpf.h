/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: counting the durations of calls and spans, and firing for a late one. */
#ifndef PTCAP_BPF_TIMING_H
#define PTCAP_BPF_TIMING_H

#include "state.bpf.h"

/* One histogram for each trigger. All CPUs share it, so that a hit can take an exact copy along. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct histogram);
} histograms SEC(".maps");

/* When the trace began. The probes are set before that. */
__u64 traced_since;

/* A call or a span begins under @key. Its arguments are kept until forget() is called for that. */
static __always_inline void begin_timing(const struct pt_regs *regs, __u64 cookie,
					 const struct state_key *key)
{
	static const struct saved nothing;
	volatile struct call_settings *own = settings_of(cookie);
	struct saved *saved;

	if (!own->has_begun)
		own->has_begun = true;
	if (!wanted_values.arguments_size || !COOKIE_RECIPE(cookie))
		return;
	/* An entry that is there is written over, so no call shows the values of an earlier one. */
	bpf_map_update_elem(&saved_arguments, key, &nothing, BPF_NOEXIST);
	saved = bpf_map_lookup_elem(&saved_arguments, key);
	if (saved)
		read_arguments(regs, cookie, saved);
}

/* Sets the time of @hit, which has its start time and its trigger, and counts its duration. */
static __always_inline void end_timing(struct ptcap_hit *hit)
{
	__u32 trigger = hit->trigger;
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &trigger);
	__u64 duration_ns, bucket;

	hit->time = ptcap_perform(PTCAP_SLOT_CLOCK);
	duration_ns = hit->time - hit->start_time;
	/* The clocks of two CPUs may differ a little. */
	duration_ns &= ~((__s64)duration_ns >> 63);
	bucket = bucket_of(duration_ns);
	barrier_var(bucket);
	if (!histogram || bucket >= NR_BUCKETS)
		return;
	__sync_fetch_and_add(&histogram->buckets[bucket], 1);
	if (duration_ns > histogram->max_ns)
		histogram->max_ns = duration_ns;
}

/*
 * Returns whether a snapshot is taken for the call or span under @key. If it has just
 * returned, @regs hold its result where @recipe says. Otherwise @recipe is 0.
 */
static __always_inline bool fire_timed(struct ptcap_hit *hit, const struct state_key *key,
				       const struct pt_regs *regs, __u64 recipe)
{
	__u32 trigger = hit->trigger;
	struct detailed_hit *record;

	if (!ptcap_claim_freeze(hit))
		return false;
	record = begin_detailed_hit(hit);
	if (!record)
		return true;
	record->threshold_ns = settings_of(trigger)->duration_ns;
	/* Where a lookup fails, the copy is all zeros. */
	bpf_probe_read_kernel(&record->histogram, sizeof(record->histogram),
			      bpf_map_lookup_elem(&histograms, &trigger));
	if (wanted_values.arguments_size)
		bpf_probe_read_kernel(&record->saved, wanted_values.arguments_size,
				      bpf_map_lookup_elem(&saved_arguments, key));
	if (regs)
		read_value(regs, recipe, VALUE_RESULT, &record->saved);
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return true;
}

/*
 * Whether @hit, which has been through end_timing(), is over its threshold in a traced thread. A call
 * that is older than the trace cannot be shown whole, and the reader's own start may have slowed it.
 */
static __always_inline bool is_late(const struct ptcap_hit *hit)
{
	return (__s64)(hit->time - hit->start_time) > (__s64)settings_of(hit->trigger)->duration_ns &&
	       hit->start_time >= traced_since && ptcap_traced();
}

#endif

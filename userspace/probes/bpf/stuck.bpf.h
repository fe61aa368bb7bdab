/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: the search for calls that are overdue. */
#ifndef PTCAP_BPF_STUCK_H
#define PTCAP_BPF_STUCK_H

#include "probe.bpf.h"

/* find_stuck() leaves here how long it is until a call can next be overdue. */
__u64 next_scan_ns;

struct scan {
	/* This is the call that has been overdue for longest, if it has a start time. */
	struct ptcap_hit hit;
	struct state_key key;
	__s64 least_left;
	/* The hit has been reported. */
	bool fired;
};

/* One snapshot serves for all the calls of its trigger that are overdue by then. */
static long scan_step(void *map, struct state_key *key, struct call *call, struct scan *scan)
{
	const volatile struct call_settings *wanted = settings_of(key->trigger);
	const struct ptcap_interval *interval = ptcap_interval_of(key->trigger);
	__u64 start_time = call->start_time;
	__s64 left = start_time + wanted->duration_ns - scan->hit.time;

	if (key->kind != STATE_CALL || wanted->purpose != PURPOSE_STUCK ||
	    call->reported == start_time)
		return 0;
	/* A call that is still stuck at the end of --min-interval need not be passed over. */
	if (interval && (__s64)(interval->ends_at - scan->hit.time) > (left < 0 ? 0 : left))
		left = interval->ends_at - scan->hit.time;
	if (scan->fired && left < 0 && key->trigger == scan->hit.trigger)
		call->reported = start_time;
	if (scan->fired || left >= scan->least_left)
		return 0;
	scan->least_left = left;
	scan->key = *key;
	scan->hit.start_time = start_time;
	scan->hit.trigger = key->trigger;
	scan->hit.user_ip = call->function;
	scan->hit.pid = call->pid;
	scan->hit.tid = call->tid;
	return 0;
}

static __always_inline void scan_calls(struct scan *scan)
{
	bpf_for_each_map_elem(&states, scan_step, scan, 0);
	bpf_for_each_map_elem(&loose_calls, scan_step, scan, 0);
}

SEC("raw_tp")
int find_stuck(void *context)
{
	struct scan scan = { .hit.cpu = PTCAP_NO_CPU, .least_left = MAX_DURATION_NS };

	scan.hit.time = ptcap_perform(PTCAP_SLOT_CLOCK);
	scan_calls(&scan);
	next_scan_ns = scan.least_left < 0 ? 0 : scan.least_left;
	scan.fired = scan.least_left < 0 && fire_timed(&scan.hit, &scan.key, NULL, 0);
	if (scan.fired)
		scan_calls(&scan);
	return 0;
}

#endif

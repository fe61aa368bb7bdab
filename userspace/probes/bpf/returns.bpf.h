/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: a thread waits for a probe at the place that its call returns to. */
#ifndef PTCAP_BPF_RETURNS_H
#define PTCAP_BPF_RETURNS_H

#include "probe.bpf.h"
#include "uapi/ptcap.h"

#define WAIT_NS (PTCAP_WAIT_MS * 1000000ULL)
#define INT3 0xcc

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} return_requests SEC(".maps");

struct return_place {
	__u64 address, trigger;
};

struct return_probe {
	/* The breakpoint is here, in each process that has the same code at that place. */
	__u64 address;
	/*
	 * If @address is 0: the process that cannot have the probe, or whose request is
	 * unanswered
	 */
	__u64 lacking_process;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct return_place);
	__type(value, struct return_probe);
} return_probes SEC(".maps");

/* The number of calls that were not followed, since the place that they return to had no probe */
__u64 nr_unfollowed;
/* The reader sets this for take_answer(). */
struct return_request answer;

/* An answer holds only while the breakpoint is there: other code may come to the same address. */
static __always_inline bool has_breakpoint(__u64 address)
{
	__u8 opcode;

	bpf_probe_read_user(&opcode, sizeof(opcode), (void *)address);
	return opcode == INT3;
}

/* Returns whether the thread waits for the probe. */
static __always_inline bool ask_for_return_probe(const struct state_key *key,
						 const struct call *call,
						 const struct return_place *place)
{
	struct return_request *request = bpf_ringbuf_reserve(&return_requests, sizeof(*request), 0);
	const struct return_probe unanswered = { .lacking_process = key->process };
	__u64 ticket;

	if (!request)
		return false;
	request->time = ptcap_perform(PTCAP_SLOT_CLOCK);
	request->ticket = ticket = ptcap_perform(PTCAP_SLOT_WAIT);
	request->call = *key;
	request->return_address = call->return_address;
	request->pid = call->pid;
	request->tid = call->tid;
	/* Without a wait each further call from this place would ask again, and fill the ring. */
	if (!ticket)
		bpf_map_update_elem(&return_probes, place, &unanswered, BPF_ANY);
	bpf_ringbuf_submit(request, 0);
	return ticket;
}

/*
 * Return whether the return of @call will be seen. If the place that it returns
 * to has no probe, the reader is asked for one, and the thread waits for that.
 */
static __always_inline bool await_return_probe(const struct state_key *key, const struct call *call)
{
	const struct return_place place = { call->return_address, key->trigger };
	const struct return_probe *probe = bpf_map_lookup_elem(&return_probes, &place);

	if (probe && probe->address && has_breakpoint(probe->address))
		return true;
	if (!ptcap_perform(PTCAP_SLOT_TRACED))
		return false;
	if (!(probe && probe->lacking_process == key->process) &&
	    ask_for_return_probe(key, call, &place))
		return true;
	__sync_fetch_and_add(&nr_unfollowed, 1);
	return false;
}

struct excusing {
	__u32 process, tid;
	__u64 goroutine, waited_ns;
	struct call_walk walk;
};

static __always_inline void excuse(struct call *call, __u64 waited_ns)
{
	if (call->reported == call->start_time)
		call->reported += waited_ns;
	call->start_time += waited_ns;
}

/* The fibers that the thread has suspended wait with it, but other goroutines do not. */
static long excuse_step(void *map, struct state_key *key, struct call *call,
			struct excusing *excusing)
{
	if (key->kind != STATE_CALL || key->process != excusing->process ||
	    key->owner != excusing->goroutine || (!key->owner && call->tid != excusing->tid))
		return 0;
	excuse(call, excusing->waited_ns);
	return 0;
}

static long excuse_own_step(void *map, __u32 *step, void *value, struct excusing *excusing)
{
	struct call *call = next_call(&excusing->walk);

	if (call)
		excuse(call, excusing->waited_ns);
	return !call;
}

/*
 * The reader runs this once it has answered a request. The time that the thread has waited for
 * the probe is ptcap's doing, so it is taken off ("excused" from) the thread's calls.
 */
SEC("raw_tp")
int take_answer(void *context)
{
	struct state_key key = answer.call;
	const struct return_place place = { answer.return_address, key.trigger };
	const struct return_probe probe = { answer.probe_address,
					    answer.probe_address ? 0 : key.process };
	struct call *call = answer.ticket ? (struct call *)find(&key) : NULL;
	__u64 now = ptcap_perform(PTCAP_SLOT_CLOCK);
	bool gave_up = now - answer.time >= WAIT_NS;
	struct excusing excusing = { key.process, answer.tid, key.owner };
	struct caller *caller;

	bpf_map_update_elem(&return_probes, &place, &probe, BPF_ANY);
	if (!call || call->return_address != answer.return_address)
		return 0;
	caller = find_caller(key.process, call->caller);
	/* Each trigger on the function has asked, and the thread waits for all of them at once. */
	if (caller && !gave_up) {
		excusing.waited_ns = now - (caller->excused_until > answer.time ?
					    caller->excused_until : answer.time);
		bpf_for_each_map_elem(&states, excuse_step, &excusing, 0);
		/* That walk of the whole table was slow, so its own time is excused as well. */
		excusing.walk = walk_calls(key.process, key.owner, call->caller);
		caller->excused_until = ptcap_perform(PTCAP_SLOT_CLOCK);
		excusing.waited_ns = caller->excused_until - now;
		bpf_for_each_map_elem(&steps, excuse_own_step, &excusing, 0);
	}
	/* A thread that gave up waiting may have returned unseen, and may be editing its list. */
	if (!answer.probe_address || gave_up) {
		call->reported = call->start_time;
		call->is_abandoned = true;
		__sync_fetch_and_add(&nr_unfollowed, 1);
	}
	return 0;
}

#endif

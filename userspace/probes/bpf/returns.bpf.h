/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: a thread waits for a probe at the place that its call returns to. */
#ifndef PTCAP_BPF_RETURNS_H
#define PTCAP_BPF_RETURNS_H

#include "probe.bpf.h"
#include "uapi/ptcap.h"

#define WAIT_NS (PTCAP_WAIT_MS * 1000000ULL)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} return_requests SEC(".maps");

/* It counts the calls that were not followed, since the place that they return to had no probe. */
__u64 nr_unfollowed;
/* The reader sets this for take_answer(). */
struct return_request answer;

/*
 * Return whether the return of @call will be seen. If the place that it returns
 * to has no probe, the reader is asked for one, and the thread waits for that.
 * A reader that does not answer holds up the calls from one place only once.
 */
static __always_inline bool await_return_probe(const struct state_key *key, const struct call *call)
{
	struct state_key place = { key->process, STATE_RETURN_SITE, key->trigger, 0,
				   call->return_address };
	struct return_site *site = (struct return_site *)find_or_add(&place);
	struct return_request *request;
	__u64 now, ticket;

	if (!site || site->answered)
		return site && site->probed;
	now = ptcap_perform(PTCAP_SLOT_CLOCK);
	if (site->asked_at && now - site->asked_at > WAIT_NS)
		return false;
	request = bpf_ringbuf_reserve(&return_requests, sizeof(*request), 0);
	if (!request)
		return false;
	if (!site->asked_at)
		site->asked_at = now;
	ticket = ptcap_perform(PTCAP_SLOT_TRACED) ? ptcap_perform(PTCAP_SLOT_WAIT) : 0;
	request->call = *key;
	request->return_address = call->return_address;
	request->time = now;
	request->ticket = ticket;
	request->pid = call->pid;
	request->tid = call->tid;
	bpf_ringbuf_submit(request, 0);
	return ticket;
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

/* The time for which a thread has waited is ours, and must not make its calls slow. */
SEC("raw_tp")
int take_answer(void *context)
{
	struct state_key key = answer.call;
	struct state_key place = { key.process, STATE_RETURN_SITE, key.trigger, 0,
				   answer.return_address };
	struct return_site *site = (struct return_site *)find(&place);
	struct call *call = answer.ticket ? (struct call *)find(&key) : NULL;
	__u64 now = ptcap_perform(PTCAP_SLOT_CLOCK);
	bool gave_up = now - answer.time >= WAIT_NS;
	struct excusing excusing = { key.process, answer.tid, key.owner };
	struct caller *caller;

	/* Another thread may be reading these two, and looks at the second first. */
	if (site) {
		*(volatile bool *)&site->probed = answer.probed;
		*(volatile bool *)&site->answered = true;
	}
	if (!call)
		return 0;
	caller = find_caller(key.process, call->caller);
	/* Each trigger on the function has asked, and the thread waits for all of them at once. */
	if (caller && !gave_up) {
		excusing.waited_ns = now - (caller->excused_until > answer.time ?
					    caller->excused_until : answer.time);
		bpf_for_each_map_elem(&states, excuse_step, &excusing, 0);
		/* That pass visits every bucket of the table, and the thread has waited for it too. */
		excusing.walk = walk_calls(key.process, key.owner, call->caller);
		caller->excused_until = ptcap_perform(PTCAP_SLOT_CLOCK);
		excusing.waited_ns = caller->excused_until - now;
		bpf_for_each_map_elem(&steps, excuse_own_step, &excusing, 0);
	}
	/* A thread that gave up waiting may have returned unseen. */
	if (!answer.probed || gave_up) {
		end_call(&key, call);
		__sync_fetch_and_add(&nr_unfollowed, 1);
	}
	return 0;
}

#endif

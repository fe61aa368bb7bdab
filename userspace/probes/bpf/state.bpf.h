/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What calls.bpf.c remembers. It is all in one table, so that one pass can
 * remove what a process leaves behind.
 *
 * A call is known by its frame: the address at which its return address lies.
 * That stays the same through tail calls, and differs between recursive calls,
 * fibers and signal stacks. Go moves its stacks, so there it is the goroutine
 * and the distance from the top of its stack.
 *
 * A caller is whatever runs calls on one stack: a thread, a fiber or a goroutine.
 * It has a list of its calls, for the events that end or copy several at once.
 * Only the thread that runs a caller changes that list.
 */
#ifndef PTCAP_BPF_STATE_H
#define PTCAP_BPF_STATE_H

#include "calls.h"
#include "details.bpf.h"

#define MAX_LOOSE_CALLS 16384

/* Names another call of the same caller; 0 stands for none. */
#define LINK(key) ((key)->address << COOKIE_TRIGGER_BITS | (key)->trigger)

struct thread {
	/* The thread runs this caller, unless it runs a goroutine. */
	__u64 caller;
	/* The stack pointer at which the thread last began to throw or to jump */
	__u64 departure;
	/* These are in the reader's PID namespace. */
	__u32 pid, tid;
	/* Whether @caller is inside a window, and whether the thread's current goroutine is */
	bool in_window, goroutine_in_window;
	/* No arrival has been seen since @departure. */
	bool departing;
};

struct caller {
	__u64 innermost;
	/* The waits for a probe before this time have been taken off the caller's calls. */
	__u64 excused_until;
	__u32 nr_windows;
	/* Its calls lie on more than one stack, so their frames are in no order. */
	bool unordered;
};

struct call {
	__u64 start_time;
	/* Equals @start_time if stuck: is not to fire for this call, or has fired already. */
	__u64 reported;
	__u64 function, return_address;
	__u64 caller, outer, inner;
	__u32 pid, tid;
	/* The reader has found that its return may go unseen. The caller's next call removes it. */
	bool is_abandoned;
	/* The recipe that finds the call's result, for --save */
	__u8 recipe;
};

union state {
	struct call call;
	struct thread thread;
	struct caller caller;
	/* This is the caller of a suspended fiber, or the time at which a span began. */
	__u64 number;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CALL_STATES);
	__type(key, struct state_key);
	__type(value, union state);
} states SEC(".maps");

/* The end of these calls may never be seen: they are in the kernel, or seem to have been left. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_LOOSE_CALLS);
	__type(key, struct state_key);
	__type(value, union state);
} loose_calls SEC(".maps");

/* For --save, by the key of a call or a span. The reader cuts an entry to the size that is wanted. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct state_key));
	__uint(value_size, sizeof(struct saved));
} saved_arguments SEC(".maps");

/* This map only serves for loops: Linux 5.15 has no bpf_loop(), but has bpf_for_each_map_elem(). */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_CALL_STATES);
	__type(key, __u32);
	__type(value, __u8);
} steps SEC(".maps");

/* By trigger. The reader may change them while the programs run, after a redeploy. */
struct call_settings settings[MAX_TRIGGERS + 1];

/* How often @states had no room for an entry */
__u64 nr_unremembered;

static __always_inline volatile struct call_settings *settings_of(__u64 trigger)
{
	/* The compiler must mask the very register that indexes the array. */
	barrier_var(trigger);
	return &settings[COOKIE_TRIGGER(trigger)];
}

static __always_inline struct state_key key_of(__u32 process, enum state_kind kind, __u64 owner)
{
	return (struct state_key){ .process = process, .kind = kind, .owner = owner };
}

static __always_inline union state *find(const struct state_key *key)
{
	return bpf_map_lookup_elem(&states, key);
}

static __always_inline bool remember(const struct state_key *key, const union state *state)
{
	if (!bpf_map_update_elem(&states, key, state, BPF_ANY))
		return true;
	__sync_fetch_and_add(&nr_unremembered, 1);
	return false;
}

static __always_inline void forget_arguments(const struct state_key *key)
{
	if (wanted_values.arguments_size)
		bpf_map_delete_elem(&saved_arguments, key);
}

static __always_inline void forget(const struct state_key *key)
{
	forget_arguments(key);
	bpf_map_delete_elem(&states, key);
}

static __always_inline union state *find_or_add(const struct state_key *key)
{
	static const union state nothing;
	union state *state = find(key);

	return state || !remember(key, &nothing) ? state : find(key);
}

static __always_inline struct caller *find_caller(__u32 process, __u64 caller)
{
	struct state_key key = key_of(process, STATE_CALLER, caller);

	return (struct caller *)find(&key);
}

/* Make @key that of the call that @link names, among those of the same caller. */
static __always_inline struct call *follow_link(struct state_key *key, __u64 link)
{
	key->trigger = COOKIE_TRIGGER(link);
	key->address = link >> COOKIE_TRIGGER_BITS;
	return link ? (struct call *)find(key) : NULL;
}

static __always_inline bool is_window(const struct state_key *key)
{
	return settings_of(key->trigger)->purpose == PURPOSE_WINDOW;
}

/* Fibers end their calls in any order, so @call may be anywhere in the list. */
static __always_inline void end_call(const struct state_key *key, const struct call *call)
{
	struct caller *caller = find_caller(key->process, call->caller);
	struct state_key other = *key;
	struct call *neighbour = follow_link(&other, call->outer);

	if (neighbour)
		neighbour->inner = call->inner;
	neighbour = follow_link(&other, call->inner);
	if (neighbour)
		neighbour->outer = call->outer;
	if (caller && !call->inner)
		caller->innermost = call->outer;
	if (caller && caller->nr_windows)
		caller->nr_windows -= is_window(key);
	forget(key);
}

/* Remember the call in @state, as the innermost of its caller. */
static __always_inline bool begin_call(const struct state_key *key, union state *state)
{
	struct state_key other = key_of(key->process, STATE_CALLER, state->call.caller);
	struct caller *caller = (struct caller *)find_or_add(&other);
	struct call *outer;

	if (!caller)
		return false;
	other = *key;
	outer = follow_link(&other, caller->innermost);
	if (outer && outer->is_abandoned) {
		end_call(&other, outer);
		outer = follow_link(&other, caller->innermost);
	}
	state->call.outer = caller->innermost;
	if (!remember(key, state))
		return false;
	if (outer)
		outer->inner = LINK(key);
	caller->unordered = outer && (caller->unordered || other.address < key->address);
	caller->innermost = LINK(key);
	caller->nr_windows += is_window(key);
	return true;
}

/* A walk over the calls of a caller, from the innermost outwards */
struct call_walk {
	struct state_key key;
	__u64 next;
};

static __always_inline struct call_walk walk_calls(__u32 process, __u64 goroutine, __u64 id)
{
	const struct caller *caller = find_caller(process, id);

	return (struct call_walk){ key_of(process, STATE_CALL, goroutine),
				   caller ? caller->innermost : 0 };
}

/* Sets @walk->key to the call's. The call may be ended before the next step. */
static __always_inline struct call *next_call(struct call_walk *walk)
{
	struct call *call = follow_link(&walk->key, walk->next);

	if (call)
		walk->next = call->outer;
	return call;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: calls that are left by an exception, a jump or a switch of stacks. */
#ifndef PTCAP_BPF_UNWINDING_H
#define PTCAP_BPF_UNWINDING_H

#include "probe.bpf.h"

/* The thread goes up its stack from @from to @to, past the calls in between. */
struct unwinding {
	struct call_walk walk;
	__u64 from, to;
	struct address_range signal_stack;
	bool unordered;
};

/* A signal stack may lie anywhere, and its calls are always the innermost. */
static __always_inline bool is_left(const struct unwinding *unwinding, __u64 frame)
{
	const struct address_range *signals = &unwinding->signal_stack;

	if (range_holds(signals, frame) != range_holds(signals, unwinding->to))
		return range_holds(signals, frame);
	return frame < unwinding->to &&
	       (frame >= unwinding->from || range_holds(signals, unwinding->from));
}

/*
 * Ends a call that seems to have been left. It may yet return, if it is in a fiber whose switches
 * have no probe, so slow: keeps it in loose_calls.
 */
static __always_inline void leave_call(const struct state_key *key, const struct call *call)
{
	if (!key->owner && settings_of(key->trigger)->purpose == PURPOSE_SLOW)
		bpf_map_update_elem(&loose_calls, key, call, BPF_ANY);
	end_call(key, call);
}

static long unwind_step(void *map, __u32 *step, void *value, struct unwinding *unwinding)
{
	struct call *call = next_call(&unwinding->walk);
	struct state_key *key = &unwinding->walk.key;

	if (!call)
		return 1;
	if (!is_left(unwinding, key->address))
		return !unwinding->unordered && key->address >= unwinding->to;
	leave_call(key, call);
	return 0;
}

static long end_step(void *map, __u32 *step, void *value, struct call_walk *walk)
{
	struct call *call = next_call(walk);

	if (call)
		leave_call(&walk->key, call);
	return !call;
}

static __always_inline void end_caller(__u64 goroutine, __u64 caller)
{
	struct call_walk walk = walk_calls(current_process(), goroutine, caller);

	bpf_for_each_map_elem(&steps, end_step, &walk, 0);
	walk.key = key_of(current_process(), STATE_CALLER, caller);
	forget(&walk.key);
}

/* A suspended fiber is known by the stack pointer with which it will go on. */
static __always_inline struct state_key fiber_key(const struct pt_regs *regs, __u64 cookie)
{
	return (struct state_key){ .process = current_process(), .kind = STATE_FIBER,
				   .address = sp_after_return(regs, cookie) };
}

/* This probe is at the entry of longjmp(), of the unwinder, and of what switches fibers. */
SEC("kprobe")
int on_departure(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs);
	struct state_key key = fiber_key(regs, cookie);
	struct thread *thread = find_thread();
	const struct caller *caller;
	union state state = {};

	if (!thread)
		return 0;
	/* LLVM's unwinder goes on from each destructor's frame, with no arrival until the catch. */
	if (!thread->departing || regs->sp < thread->departure)
		thread->departure = regs->sp;
	thread->departing = true;
	if (!(cookie & COOKIE_SUSPENDS))
		return 0;
	caller = find_caller(key.process, thread->caller);
	if (!caller || !caller->innermost)
		return 0;
	state.number = thread->caller;
	if (remember(&key, &state))
		thread->caller = new_caller();
	return 0;
}

/* Returns the caller that was suspended with this key, or 0, and forgets that it was. */
static __always_inline __u64 take_fiber(const struct state_key *key)
{
	const union state *fiber = find(key);
	__u64 caller = fiber ? fiber->number : 0;

	if (caller)
		forget(key);
	return caller;
}

/*
 * This probe is where longjmp(), the unwinder or a switch of fibers has set the stack pointer,
 * and where Go goes on after a panic.
 */
SEC("kprobe")
int on_arrival(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), id;
	struct state_key key = fiber_key(regs, cookie);
	__u64 fiber = cookie & COOKIE_GO ? 0 : take_fiber(&key);
	struct thread *thread = fiber || (cookie & COOKIE_GO) ? get_thread() : find_thread();
	struct unwinding unwinding = {};
	const struct caller *caller;

	if (!thread)
		return 0;
	thread->departing = false;
	if (fiber) {
		end_caller(0, thread->caller);
		thread->caller = fiber;
	}
	if (!key_at(regs, cookie, &key))
		return 0;
	id = key.owner ?: thread->caller;
	caller = find_caller(key.process, id);
	if (caller && !fiber) {
		unwinding.walk = walk_calls(key.process, key.owner, id);
		unwinding.to = key.address + sizeof(__u64);
		unwinding.unordered = caller->unordered;
		if (!key.owner) {
			unwinding.from = thread->departure;
			unwinding.signal_stack = signal_stack();
		}
		bpf_for_each_map_elem(&steps, unwind_step, &unwinding, 0);
	}
	update_window(thread, key.owner, key.owner);
	return 0;
}

/* This probe is where Go's scheduler takes a goroutine off the thread, and where it puts one on. */
SEC("kprobe")
int on_goroutine_switch(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), goroutine = regs->dx;
	struct thread *thread = get_thread();

	if (thread)
		update_window(thread, true, cookie & COOKIE_RUNS ? goroutine : 0);
	return 0;
}

#endif

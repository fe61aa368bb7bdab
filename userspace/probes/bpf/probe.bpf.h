/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of calls.bpf.c share: the thread and the frame of a hit, and firing. */
#ifndef PTCAP_BPF_PROBE_H
#define PTCAP_BPF_PROBE_H

#include "kernel.bpf.h"
#include "timing.bpf.h"

/* A goroutine's stack moves, so its frames are counted from this made-up top. */
#define GO_STACK_TOP (1ULL << 40)
#define TID_BITS 22

/* Counts the hits of each trigger's probes. NO_TRIGGER has those in the language runtimes. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_TRIGGERS + 1);
	__type(key, __u32);
	__type(value, __u64);
} probe_hits SEC(".maps");

/* Counts the hit, and returns the cookie. */
static __always_inline __u64 begin_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 trigger = COOKIE_TRIGGER(cookie);
	__u64 *hits = bpf_map_lookup_elem(&probe_hits, &trigger);

	ptcap_keep_thread_stack();
	if (hits)
		++*hits;
	return cookie;
}

/*
 * Returns a number for a new caller. It must differ from that of any suspended fiber, hence the
 * time, and from every goroutine's address, hence the top bit.
 */
static __always_inline __u64 new_caller(void)
{
	return 1ULL << 63 | bpf_ktime_get_ns() << TID_BITS | current_thread();
}

static __always_inline struct thread *find_thread(void)
{
	struct state_key key = key_of(current_process(), STATE_THREAD, current_thread());

	return (struct thread *)find(&key);
}

static __always_inline struct thread *add_thread(__u32 process, __u32 id)
{
	struct state_key key = key_of(process, STATE_PROCESS, 0);

	if (!find_or_add(&key))
		return NULL;
	key = key_of(process, STATE_THREAD, id);
	return (struct thread *)find_or_add(&key);
}

static __always_inline struct thread *get_thread(void)
{
	struct thread *thread = find_thread();

	/* Nothing would remove a thread that is added after it has begun to exit. */
	if (thread || (current_task()->flags & PF_EXITING))
		return thread;
	thread = add_thread(current_process(), current_thread());
	if (thread) {
		thread->caller = new_caller();
		thread->pid = ptcap_current_id(true);
		thread->tid = ptcap_current_id(false);
	}
	return thread;
}

/* Returns where the stack pointer is once the return address at it, if any, has been taken. */
static __always_inline __u64 sp_after_return(const struct pt_regs *regs, __u64 cookie)
{
	return regs->sp + (cookie & COOKIE_AT_ADDRESS ? sizeof(__u64) : 0);
}

/* The key of the call that begins or ends here. Returns false if Go has no goroutine here. */
static __always_inline bool key_at(const struct pt_regs *regs, __u64 cookie, struct state_key *key)
{
	/* These are the first two members of Go's struct g. */
	struct {
		__u64 low, high;
	} stack;

	*key = key_of(current_process(), STATE_CALL, 0);
	key->trigger = COOKIE_TRIGGER(cookie);
	key->address = sp_after_return(regs, cookie) - sizeof(__u64);
	if (!(cookie & COOKIE_GO))
		return true;
	key->owner = regs->r14;
	bpf_probe_read_user(&stack, sizeof(stack), (void *)key->owner);
	key->address += GO_STACK_TOP - stack.high;
	return regs->sp >= stack.low && regs->sp < stack.high;
}

/* Tell the module if the thread has come to be inside a window, or outside all. */
static __always_inline void update_window(struct thread *thread, bool in_go, __u64 goroutine)
{
	const struct caller *caller = find_caller(current_process(), in_go ? goroutine : thread->caller);
	bool was_open = thread->in_window || thread->goroutine_in_window;
	bool inside = caller && caller->nr_windows;

	if (in_go)
		thread->goroutine_in_window = inside;
	else
		thread->in_window = inside;
	if (was_open != (thread->in_window || thread->goroutine_in_window))
		ptcap_perform(was_open ? PTCAP_SLOT_LEAVE : PTCAP_SLOT_ENTER);
}

/*
 * Fires if @call, which is ending, took too long. That includes a call of stuck: that the
 * reader's scan has not noticed. At a return instruction the LBR still has the call's own frame,
 * so the function is reported as the thread's place, and not as one more frame.
 */
static __always_inline void fire_if_slow(const struct pt_regs *regs, __u64 cookie,
					 const struct state_key *key, const struct call *call)
{
	struct ptcap_hit hit = { .start_time = call->start_time, .trigger = key->trigger };

	if (cookie & COOKIE_AT_ADDRESS)
		hit.user_ip = call->function;
	else
		hit.function = call->function;
	end_timing(&hit);
	/*
	 * A probe that is past the return address saves no result: the caller may have
	 * overwritten it.
	 */
	if ((settings_of(hit.trigger)->purpose == PURPOSE_SLOW || call->reported != call->start_time) &&
	    is_late(&hit))
		fire_timed(&hit, key, regs, cookie >> COOKIE_DISTANCE_SHIFT ? 0 : call->recipe);
}

static __always_inline bool is_reader(__u32 pid)
{
	const struct ptcap_reader *reader = ptcap_get_reader();

	return reader && reader->pid == pid;
}

#endif

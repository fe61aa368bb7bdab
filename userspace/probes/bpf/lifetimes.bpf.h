/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: goroutines, threads and processes that begin and end. */
#ifndef PTCAP_BPF_LIFETIMES_H
#define PTCAP_BPF_LIFETIMES_H

#include "spans.bpf.h"
#include "unwinding.bpf.h"

/* Go gives the address of a goroutine that has ended to a later one. */
SEC("kprobe")
int on_goroutine_exit(struct pt_regs *regs)
{
	begin_probe(regs);
	end_caller(regs->r14, regs->r14);
	end_spans(regs->r14);
	return 0;
}

struct copying {
	struct call_walk walk;
	__u32 child, pid;
};

static long copy_step(void *map, __u32 *step, void *value, struct copying *copying)
{
	struct call *call = next_call(&copying->walk);
	struct state_key key = copying->walk.key;

	key.process = copying->child;
	if (!call || !remember(&key, (union state *)call))
		return 1;
	call = (struct call *)find(&key);
	if (call)
		call->pid = call->tid = copying->pid;
	return 0;
}

/* A new process returns from the calls that its parent is in. A new thread does not. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *child = (void *)arguments[1];
	const struct thread *parent = find_thread();
	struct copying copying = { .child = child->tgid };
	const struct caller *caller;
	struct state_key key;
	struct thread *thread;

	if (!parent || child->pid != child->tgid)
		return 0;
	caller = find_caller(current_process(), parent->caller);
	thread = add_thread(copying.child, copying.child);
	if (!thread)
		return 0;
	*thread = *parent;
	thread->pid = thread->tid = copying.pid = ptcap_tid_of((void *)child);
	key = key_of(copying.child, STATE_CALLER, parent->caller);
	copying.walk = walk_calls(current_process(), 0, parent->caller);
	if (caller && remember(&key, (const union state *)caller))
		bpf_for_each_map_elem(&steps, copy_step, &copying, 0);
	return 0;
}

static long forget_if_of_process(void *map, struct state_key *key, void *state, __u32 *process)
{
	if (key->process == *process)
		forget(key);
	return 0;
}

static __always_inline void forget_process(__u32 process)
{
	struct state_key key = key_of(process, STATE_PROCESS, 0);

	if (find(&key))
		bpf_for_each_map_elem(&states, forget_if_of_process, &process, 0);
}

/* The reader sets this for forget_asked_process(). */
__u32 asked_process;

SEC("raw_tp")
int forget_asked_process(void *context)
{
	forget_process(asked_process);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *context)
{
	forget_process(current_process());
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_thread_exit(void *context)
{
	struct state_key key = key_of(current_process(), STATE_THREAD, current_thread());
	const struct thread *thread = (struct thread *)find(&key);

	if (thread) {
		end_caller(0, thread->caller);
		end_spans(current_thread());
		forget(&key);
	}
	if (process_has_ended())
		forget_process(current_process());
	return 0;
}

#endif

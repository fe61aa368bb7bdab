// SPDX-License-Identifier: GPL-2.0
/*
 * Follows calls from their entry to their end, for slow:, stuck:, span: and
 * windows. User code has only ordinary probes, which change neither its stack nor
 * its registers. SEC("kprobe") serves uprobes too, and the reader itself runs
 * the programs in SEC("raw_tp").
 */
#include "lifetimes.bpf.h"
#include "probe.bpf.h"
#include "returns.bpf.h"
#include "stuck.bpf.h"

char LICENSE[] SEC("license") = "GPL";

SEC("kprobe")
int on_entry(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs);
	const volatile struct call_settings *wanted = settings_of(cookie);
	struct thread *thread = get_thread();
	union state state = {};
	struct state_key key;
	struct call *call;

	if (!thread || is_reader(thread->pid) || !key_at(regs, cookie, &key))
		return 0;
	state.call.function = regs->ip;
	state.call.return_address = read_user_word(regs->sp);
	state.call.caller = key.owner ?: thread->caller;
	state.call.pid = thread->pid;
	state.call.tid = thread->tid;
	state.call.recipe = COOKIE_RECIPE(cookie);

	/*
	 * A call with this frame is known already. Either it has jumped back to the entry, or it
	 * was left in some way that had no probe.
	 */
	call = (struct call *)find(&key);
	if (call && wanted->reenters && call->return_address == state.call.return_address &&
	    call->caller == state.call.caller)
		return 0;
	if (call)
		end_call(&key, call);

	if (wanted->purpose != PURPOSE_WINDOW) {
		begin_timing(regs, cookie, &key);
		state.call.start_time = ptcap_perform(PTCAP_SLOT_CLOCK);
	}
	if (wanted->purpose != PURPOSE_STUCK || !ptcap_perform(PTCAP_SLOT_TRACED))
		state.call.reported = state.call.start_time;
	if (!begin_call(&key, &state))
		forget_arguments(&key);
	else if ((cookie & COOKIE_NO_EXITS) && !await_return_probe(&key, &state.call))
		end_call(&key, &state.call);
	if (wanted->purpose == PURPOSE_WINDOW)
		update_window(thread, key.owner, key.owner);
	return 0;
}

/* This probe is on a return instruction, or in the caller just after the call. */
SEC("kprobe")
int on_exit(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), address;
	struct thread *thread;
	struct state_key key;
	struct call *call;
	bool was_left;

	if (!key_at(regs, cookie, &key))
		return 0;
	call = (struct call *)find(&key);
	/* What looked like a jump out of this call was a switch to another fiber. */
	was_left = !call && (cookie & COOKIE_OWN_EXIT);
	if (was_left)
		call = bpf_map_lookup_elem(&loose_calls, &key);
	if (!call)
		return 0;
	/*
	 * The return address must be the call's, except at the function's own return instruction.
	 * There the frame is proof enough, and a uretprobe may have replaced the address.
	 */
	address = cookie & COOKIE_AT_ADDRESS ? read_user_word(regs->sp) : regs->ip;
	if ((was_left || !(cookie & COOKIE_OWN_EXIT)) &&
	    address - (cookie >> COOKIE_DISTANCE_SHIFT) != call->return_address)
		return 0;

	if (!is_window(&key))
		fire_if_slow(regs, cookie, &key, call);
	if (was_left)
		bpf_map_delete_elem(&loose_calls, &key);
	else
		end_call(&key, call);
	thread = is_window(&key) ? get_thread() : NULL;
	if (thread)
		update_window(thread, key.owner, key.owner);
	return 0;
}

/*
 * Each thread's kernel stack has its own addresses, so the frame alone identifies a kernel call.
 * Such a call ends at a kretprobe, which is safe in the kernel.
 */
static __always_inline struct state_key kernel_key(__u64 cookie, __u64 frame)
{
	return (struct state_key){ .kind = STATE_CALL, .trigger = COOKIE_TRIGGER(cookie),
				   .address = frame };
}

SEC("kprobe")
int on_kernel_entry(struct pt_regs *regs)
{
	union state state = { .call.function = regs->ip };
	struct state_key key;
	__u64 cookie;

	if (!ptcap_perform(PTCAP_SLOT_TRACED))
		return 0;
	cookie = begin_probe(regs);
	key = kernel_key(cookie, regs->sp);
	begin_timing(regs, cookie, &key);
	state.call.recipe = COOKIE_RECIPE(cookie);
	state.call.start_time = ptcap_perform(PTCAP_SLOT_CLOCK);
	if (settings_of(key.trigger)->purpose == PURPOSE_STUCK) {
		state.call.pid = ptcap_current_id(true);
		state.call.tid = ptcap_current_id(false);
	}
	/* A thread that exits never returns from some of its calls. */
	if (!state.call.tid || is_reader(state.call.pid) || (current_task()->flags & PF_EXITING))
		state.call.reported = state.call.start_time;
	bpf_map_update_elem(&loose_calls, &key, &state, BPF_ANY);
	return 0;
}

SEC("kprobe")
int on_kernel_return(struct pt_regs *regs)
{
	struct state_key key = kernel_key(bpf_get_attach_cookie(regs), regs->sp - sizeof(__u64));
	struct call *call = bpf_map_lookup_elem(&loose_calls, &key);

	if (!call)
		return 0;
	fire_if_slow(regs, 0, &key, call);
	forget_arguments(&key);
	bpf_map_delete_elem(&loose_calls, &key);
	return 0;
}

SEC("kprobe")
int on_kernel_window_entry(void *context)
{
	ptcap_perform(PTCAP_SLOT_ENTER);
	return 0;
}

SEC("kprobe")
int on_kernel_window_return(void *context)
{
	ptcap_perform(PTCAP_SLOT_LEAVE);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The programs behind the built-in triggers and windows. The reader loads only
 * those that it needs. SEC("kprobe") serves uprobes too.
 */
#include "ptcap.bpf.h"
#include "cookie.h"

#define SIGKILL 9
#define SI_KERNEL 0x80
#define SIGNAL_OF_EXIT_CODE 0x7f
#define SIGNAL_BIT(number) (1ULL << ((number) - 1))
/* ILL, TRAP, BUS, FPE and SEGV */
#define FAULT_SIGNALS \
	(SIGNAL_BIT(4) | SIGNAL_BIT(5) | SIGNAL_BIT(7) | SIGNAL_BIT(8) | SIGNAL_BIT(11))
/* Those, and QUIT, ABRT, XCPU, XFSZ and SYS */
#define CORE_SIGNALS                                                                      \
	(FAULT_SIGNALS | SIGNAL_BIT(3) | SIGNAL_BIT(6) | SIGNAL_BIT(24) | SIGNAL_BIT(25) | \
	 SIGNAL_BIT(31))

/* A power of two. The kernel reports the returns of a thread's outermost 64 calls. */
#define MAX_USER_CALLS 128
#define MAX_KERNEL_CALLS 16384

char LICENSE[] SEC("license") = "GPL";

const volatile __u8 crash_trigger;
const volatile __u8 signal_triggers[MAX_SIGNAL + 1];
const volatile bool report_forks;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct {
	struct uprobes_state uprobes_state;
};

struct signal_struct {
	int group_exit_code;
};

struct task_struct {
	int pid, tgid;
	struct mm_struct *mm;
	struct signal_struct *signal;
};

union __sifields {
	struct {
		void *_addr;
	} _sigfault;
};

struct kernel_siginfo {
	int si_code;
	union __sifields _sifields;
};

struct sigaction {
	void *sa_handler;
};

struct k_sigaction {
	struct sigaction sa;
};

#pragma clang attribute pop

/*
 * A call that has not returned. Its stack pointer pairs it with its return:
 * counting would go wrong after longjmp(), and wherever the kernel omits one.
 */
struct call_key {
	__u64 sp;
	__u64 trigger;
};

struct call {
	/* 0 once it has returned */
	__u64 start_time;
	__u64 function;
};

struct call_stack {
	__u32 depth;
	struct user_call {
		struct call_key key;
		struct call call;
	} calls[MAX_USER_CALLS];
};

/* The kernel frees a thread's entry when it exits. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call_stack);
} user_calls SEC(".maps");

/* Kernel stacks have addresses of their own, but with interrupts no order. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_KERNEL_CALLS);
	__type(key, struct call_key);
	__type(value, struct call);
} kernel_calls SEC(".maps");

/* The PIDs of the target's new processes */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 * 1024);
} forks SEC(".maps");

/* The process and signal that were last seen to take the default action */
static __u64 last_default_action;

static __always_inline void fire(struct ptcap_hit *hit)
{
	if (ptcap_traced())
		ptcap_freeze_for(hit);
}

SEC("kprobe")
int on_probe(struct pt_regs___ptcap *regs)
{
	struct ptcap_hit hit = {};

	hit.trigger = COOKIE_TRIGGER(bpf_get_attach_cookie(regs));
	hit.function = regs->ip;
	fire(&hit);
	return 0;
}

/* Returning 0 would hide the event from everyone else who has it open with perf. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	struct ptcap_hit hit = {};

	hit.trigger = COOKIE_TRIGGER(bpf_get_attach_cookie(context));
	fire(&hit);
	return 1;
}

SEC("kprobe")
int on_window_entry(void *context)
{
	ptcap_perform(PTCAP_SLOT_ENTER);
	return 0;
}

SEC("kprobe")
int on_window_return(void *context)
{
	ptcap_perform(PTCAP_SLOT_LEAVE);
	return 0;
}

static __always_inline struct call_key key_at_entry(struct pt_regs___ptcap *regs)
{
	return (struct call_key){ regs->sp, COOKIE_TRIGGER(bpf_get_attach_cookie(regs)) };
}

static __always_inline struct call_key key_at_return(struct pt_regs___ptcap *regs)
{
	struct call_key key = key_at_entry(regs);

	key.sp -= sizeof(__u64);
	return key;
}

static __always_inline void fire_if_slow(struct pt_regs___ptcap *regs, const struct call *call)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	struct ptcap_hit hit = {};

	hit.time = ptcap_perform(PTCAP_SLOT_CLOCK);
	hit.start_time = call->start_time;
	hit.function = call->function;
	hit.trigger = COOKIE_TRIGGER(cookie);
	if (hit.start_time && (__s64)(hit.time - hit.start_time) > (__s64)COOKIE_DURATION(cookie))
		fire(&hit);
}

static __always_inline struct user_call *call_at(struct call_stack *stack, __u32 depth)
{
	return &stack->calls[(depth - 1) % MAX_USER_CALLS];
}

struct walk {
	struct call_stack *stack;
	struct call_key key;
	/* The depth of the call with @key, or 0 */
	__u32 found;
};

/* Drop the innermost call if it has returned, or was abandoned: it lies below the stack pointer. */
static long drop_finished(__u32 step, struct walk *walk)
{
	struct user_call *top = call_at(walk->stack, walk->stack->depth);

	if (top->call.start_time && top->key.sp >= walk->key.sp)
		return 1;
	walk->stack->depth--;
	return 0;
}

/* Tail calls, and several triggers for one function, share a stack pointer. */
static long find_call(__u32 step, struct walk *walk)
{
	__u32 depth = walk->stack->depth - step;
	struct user_call *call = call_at(walk->stack, depth);

	if (call->key.sp == walk->key.sp && call->key.trigger == walk->key.trigger)
		walk->found = depth;
	return walk->found || call->key.sp > walk->key.sp;
}

/* Whether the return address is the uretprobe trampoline, as it is after a jump to the entry */
static __always_inline bool return_is_probed(struct task_struct *task, __u64 sp)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (void *)sp);
	return address == BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
}

/* Every entry is noted, traced or not, so that a return never meets an earlier call's time. */
SEC("kprobe")
int on_user_entry(struct pt_regs___ptcap *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_stack *stack =
		bpf_task_storage_get(&user_calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct walk walk = { .stack = stack, .key = key_at_entry(regs) };
	struct user_call *call;

	if (!stack)
		return 0;
	bpf_loop(stack->depth, drop_finished, &walk, 0);
	bpf_loop(stack->depth, find_call, &walk, 0);
	if (walk.found) {
		call = call_at(stack, walk.found);
		if (call->call.start_time && return_is_probed(task, walk.key.sp))
			return 0;
	} else if (stack->depth < MAX_USER_CALLS) {
		call = call_at(stack, ++stack->depth);
	} else {
		return 0;
	}
	call->key = walk.key;
	call->call.function = regs->ip;
	call->call.start_time = ptcap_perform(PTCAP_SLOT_CLOCK);
	return 0;
}

SEC("kprobe")
int on_user_return(struct pt_regs___ptcap *regs)
{
	struct call_stack *stack =
		bpf_task_storage_get(&user_calls, bpf_get_current_task_btf(), NULL, 0);
	struct walk walk = { .stack = stack, .key = key_at_return(regs) };
	struct user_call *call;

	if (!stack)
		return 0;
	bpf_loop(stack->depth, find_call, &walk, 0);
	if (!walk.found)
		return 0;
	call = call_at(stack, walk.found);
	fire_if_slow(regs, &call->call);
	call->call.start_time = 0;
	return 0;
}

SEC("kprobe")
int on_kernel_entry(struct pt_regs___ptcap *regs)
{
	struct call_key key = key_at_entry(regs);
	struct call call = { .function = regs->ip };

	if (!ptcap_perform(PTCAP_SLOT_TRACED))
		return 0;
	call.start_time = ptcap_perform(PTCAP_SLOT_CLOCK);
	bpf_map_update_elem(&kernel_calls, &key, &call, BPF_ANY);
	return 0;
}

SEC("kprobe")
int on_kernel_return(struct pt_regs___ptcap *regs)
{
	struct call_key key = key_at_return(regs);
	struct call *call = bpf_map_lookup_elem(&kernel_calls, &key);

	if (!call)
		return 0;
	fire_if_slow(regs, call);
	bpf_map_delete_elem(&kernel_calls, &key);
	return 0;
}

/* A new process returns from the calls that its parent is in. A new thread does not. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	struct call_stack *stack;
	__u32 pid;

	if (child->pid != child->tgid)
		return 0;
	stack = bpf_task_storage_get(&user_calls, parent, NULL, 0);
	if (stack)
		bpf_task_storage_get(&user_calls, child, stack, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (report_forks && ptcap_perform(PTCAP_SLOT_TRACED)) {
		pid = ptcap_tid_of((void *)child);
		bpf_ringbuf_output(&forks, &pid, sizeof(pid), 0);
	}
	return 0;
}

/*
 * A signal that is sure to kill without a core dump is never dequeued. Instead
 * every thread gets SIGKILL, and the exit code names the signal. Threads get
 * the same when one of them has died of a signal, calls exit() or calls exec().
 */
static __always_inline __u32 cause_of_kill(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return BPF_CORE_READ(task, signal, group_exit_code) & SIGNAL_OF_EXIT_CODE;
}

SEC("raw_tp/signal_deliver")
int on_signal(__u64 *arguments)
{
	__u32 delivered = arguments[0];
	struct kernel_siginfo *info = (void *)arguments[1];
	struct k_sigaction *action = (void *)arguments[2];
	bool is_default = !BPF_CORE_READ(action, sa.sa_handler);
	__u64 signal = delivered == SIGKILL ? cause_of_kill() : delivered;
	__u64 identity = (bpf_get_current_pid_tgid() & ~0xffffffffULL) | signal;
	struct ptcap_hit hit = {};
	int code;

	/* The compiler must test the very register that indexes the array. */
	barrier_var(signal);
	if (signal > MAX_SIGNAL)
		return 0;
	hit.signal = signal;
	hit.trigger = signal_triggers[signal];
	if (crash_trigger && is_default && (SIGNAL_BIT(delivered) & CORE_SIGNALS))
		hit.trigger = crash_trigger;
	if (hit.trigger == NO_TRIGGER || !ptcap_traced() ||
	    (delivered == SIGKILL && identity == last_default_action))
		return 0;
	if (is_default)
		last_default_action = identity;

	/* Other codes mean that a process sent it, or that the CPU named no address. */
	code = BPF_CORE_READ(info, si_code);
	if ((SIGNAL_BIT(delivered) & FAULT_SIGNALS) && code > 0 && code < SI_KERNEL) {
		hit.has_fault_address = true;
		hit.fault_address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
	}
	ptcap_freeze_for(&hit);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The programs behind crash and signal:.
 *
 * A fault that has a handler may be a crash or a runtime's everyday business,
 * and only what the handler does tells which. So the fault is remembered, and
 * the module is asked to keep it in the ring. It is a crash if the process ends
 * before the handler does, or as soon as the handler has returned to the fault.
 */
#include "cookie.h"
#include "kernel.bpf.h"
#include "signals.h"

#define SIGABRT 6
#define SIGKILL 9
#define SIG_IGN ((void *)1)
#define SI_KERNEL 0x80
#define SIGNAL_OF_EXIT_CODE 0x7f
#define SIGNAL_BIT(number) (1ULL << ((number) - 1))
/* These are ILL, TRAP, BUS, FPE and SEGV. */
#define FAULT_SIGNALS \
	(SIGNAL_BIT(4) | SIGNAL_BIT(5) | SIGNAL_BIT(7) | SIGNAL_BIT(8) | SIGNAL_BIT(11))
/* QUIT, ABRT, XCPU, XFSZ and SYS dump core too. */
#define CORE_SIGNALS                                                                      \
	(FAULT_SIGNALS | SIGNAL_BIT(3) | SIGNAL_BIT(6) | SIGNAL_BIT(24) | SIGNAL_BIT(25) | \
	 SIGNAL_BIT(31))

#define MAX_FAULTS 1024
/*
 * The kernel's frame for a handler has the signal stack, and the stack pointer to go back
 * to, at these offsets.
 */
#define FRAME_SIGNAL_STACK 24
#define FRAME_SP 168

char LICENSE[] SEC("license") = "GPL";

const volatile __u8 crash_trigger;
const volatile __u8 signal_triggers[MAX_SIGNAL + 1];
const volatile bool with_call_stack;

struct fault {
	struct crash_hit record;
	__u64 sp;
	/* The thread's user registers. They stay at one place in the kernel while it lives. */
	struct pt_regs *regs;
	/*
	 * The handler's stack, up to its signal frame, and two words of that frame, by which
	 * is_in_handler() tells that the frame is still there.
	 */
	struct address_range stack;
	__u64 frame_words[2];
	bool returned;
};

/* The last fault of each thread, by bpf_get_current_pid_tgid() */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_FAULTS);
	__type(key, __u64);
	__type(value, struct fault);
} faults SEC(".maps");

/* How a process is ending. Each of its threads gets the fatal signal, which is reported once. */
struct fate {
	/* The last signal that took its default action */
	__u32 signal;
	bool has_crashed;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_FAULTS);
	__type(key, __u32);
	__type(value, struct fate);
} fates SEC(".maps");

/* The time of each fault that holds a mark. Whoever deletes one performs PTCAP_VERB_UNMARK. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_FAULTS);
	__type(key, __u64);
	__type(value, __u64);
} marks SEC(".maps");

/* A record here wakes the reader when a mark is set. Its contents do not matter. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} new_marks SEC(".maps");

static __always_inline struct fate *own_fate(void)
{
	static const struct fate nothing;
	__u32 process = current_process();

	bpf_map_update_elem(&fates, &process, &nothing, BPF_NOEXIST);
	return bpf_map_lookup_elem(&fates, &process);
}

/*
 * A signal that is sure to kill without a core dump is never dequeued. Instead
 * every thread gets SIGKILL, and the exit code names the signal. Threads get
 * the same when one of them has died of a signal, calls exit() or calls exec().
 */
static __always_inline __u32 group_exit_code(void)
{
	struct task_struct *task = current_task();

	return BPF_CORE_READ(task, signal, group_exit_code);
}

static __always_inline struct pt_regs *user_regs(void)
{
	return (void *)bpf_task_pt_regs(current_task());
}

static __always_inline struct fault *own_fault(void)
{
	__u64 id = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&faults, &id);
}

static __always_inline __u64 frame_of(const struct fault *fault)
{
	return fault->stack.start + fault->stack.size;
}

/*
 * A handler may leave by longjmp(), of which the kernel knows nothing. Then the
 * thread is above the frame, or it has come down again and written over it.
 */
static __always_inline bool is_in_handler(const struct fault *fault)
{
	struct pt_regs *regs = fault->regs;

	return !fault->returned && range_holds(&fault->stack, BPF_CORE_READ(regs, sp)) &&
	       read_user_word(frame_of(fault)) == fault->frame_words[0] &&
	       read_user_word(frame_of(fault) + FRAME_SP) == fault->frame_words[1];
}

static __always_inline void release_mark(__u64 id)
{
	if (!bpf_map_delete_elem(&marks, &id))
		ptcap_perform(PTCAP_SLOT_UNMARK);
}

/* Make @hit the current thread's last fault. */
static __always_inline struct fault *note_fault(const struct ptcap_hit *hit)
{
	static const struct fault nothing;
	__u64 id = bpf_get_current_pid_tgid();
	struct pt_regs *regs = user_regs();
	struct fault *fault;

	bpf_map_update_elem(&faults, &id, &nothing, BPF_ANY);
	fault = own_fault();
	if (!fault)
		return NULL;
	fault->record.hit = *hit;
	fault->record.hit.trigger = crash_trigger;
	fault->record.hit.time = ptcap_perform(PTCAP_SLOT_CLOCK);
	ptcap_describe_current(&fault->record.hit);
	fault->regs = regs;
	fault->sp = BPF_CORE_READ(regs, sp);
	/*
	 * The verb gives the instruction pointer before the callers, and must be read up to its
	 * 0.
	 */
	for (int i = -1; with_call_stack && i <= PTCAP_MAX_FRAMES; i++) {
		__u64 frame = ptcap_perform(PTCAP_SLOT_THREAD_FRAME);

		if (!frame)
			break;
		if (i >= 0 && i < PTCAP_MAX_FRAMES)
			fault->record.frames[i] = frame;
	}
	return fault;
}

/*
 * Notes a fault that has a handler, and sets a mark. A further fault inside the handler follows
 * from the original one, so it does not replace that.
 */
static __always_inline void remember_fault(const struct ptcap_hit *hit)
{
	__u64 id = bpf_get_current_pid_tgid();
	struct fault *fault = own_fault();

	if (fault && is_in_handler(fault))
		return;
	release_mark(id);
	fault = note_fault(hit);
	if (!fault)
		return;
	ptcap_perform(PTCAP_SLOT_MARK);
	if (bpf_map_update_elem(&marks, &id, &fault->record.hit.time, BPF_NOEXIST))
		ptcap_perform(PTCAP_SLOT_UNMARK);
	bpf_ringbuf_output(&new_marks, &id, sizeof(id), 0);
}

/*
 * The process will be gone, so its crash is reported even if another hit owns the freeze. Such
 * reports may fill only half of the ring: a hit that owns a freeze must always find room, or the
 * reader would never thaw it.
 */
static __always_inline void report_crash(struct fault *fault)
{
	struct fate *fate = own_fate();
	struct crash_hit *record = &fault->record;

	if (fate && fate->has_crashed)
		return;
	if (fate)
		fate->has_crashed = true;
	if (ptcap_pass_over(&record->hit))
		return;
	record->frozen_at = ptcap_perform(PTCAP_SLOT_CLOCK);
	record->was_passed_over = !ptcap_perform(PTCAP_SLOT_FREEZE);
	if (!record->was_passed_over || bpf_ringbuf_query(&ptcap_hits_v1, BPF_RB_AVAIL_DATA) <
					bpf_ringbuf_query(&ptcap_hits_v1, BPF_RB_RING_SIZE) / 2)
		bpf_ringbuf_output(&ptcap_hits_v1, record, sizeof(*record), BPF_RB_FORCE_WAKEUP);
}

static long find_handling_thread(void *map, __u64 *id, struct fault *fault, __u64 *found)
{
	if (*id >> 32 != current_process() || !is_in_handler(fault))
		return 0;
	*found = *id;
	return 1;
}

/* Returns the handled fault that has led to the fatal signal of @hit, or NULL. */
static __always_inline struct fault *first_cause(const struct ptcap_hit *hit, bool was_sent)
{
	struct pt_regs *regs = user_regs();
	struct fault *fault = own_fault();
	__u64 other = 0;

	if (fault && is_in_handler(fault))
		return fault;
	if (fault && fault->record.hit.signal == hit->signal &&
	    fault->record.hit.user_ip == hit->user_ip && fault->sp == BPF_CORE_READ(regs, sp) &&
	    (!hit->has_fault_address || hit->fault_address == fault->record.hit.fault_address))
		return fault;
	/* A handler may have signalled the whole process, or asked another thread to abort. */
	if (was_sent)
		bpf_for_each_map_elem(&faults, find_handling_thread, &other, 0);
	return bpf_map_lookup_elem(&faults, &other);
}

static __always_inline void crash(struct ptcap_hit *hit, bool was_sent)
{
	struct fault *cause;

	ptcap_describe_current(hit);
	cause = first_cause(hit, was_sent) ?: note_fault(hit);
	if (cause)
		report_crash(cause);
}

SEC("raw_tp/signal_deliver")
int on_signal(__u64 *arguments)
{
	__u32 delivered = arguments[0];
	struct kernel_siginfo *info = (void *)arguments[1];
	struct k_sigaction *action = (void *)arguments[2];
	void *handler = BPF_CORE_READ(action, sa.sa_handler);
	__u64 signal = delivered == SIGKILL ? group_exit_code() & SIGNAL_OF_EXIT_CODE : delivered;
	bool may_crash = crash_trigger && (SIGNAL_BIT(delivered) & CORE_SIGNALS);
	struct ptcap_hit hit = {};
	struct fate *fate;
	int code;

	/* The compiler must test the very register that indexes the array. */
	barrier_var(signal);
	if (signal > MAX_SIGNAL)
		return 0;
	hit.signal = signal;
	hit.trigger = signal_triggers[signal];
	if ((hit.trigger == NO_TRIGGER && !may_crash) || !ptcap_traced())
		return 0;
	fate = handler ? NULL : own_fate();
	if (fate && fate->signal == signal && delivered == SIGKILL)
		return 0;
	if (fate)
		fate->signal = signal;

	/* A code below 1 means that a process sent it, and SI_KERNEL that the CPU named no address. */
	code = BPF_CORE_READ(info, si_code);
	if ((SIGNAL_BIT(delivered) & FAULT_SIGNALS) && code > 0 && code < SI_KERNEL) {
		hit.has_fault_address = true;
		hit.fault_address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
	}
	if (may_crash && !handler) {
		crash(&hit, code <= 0);
		return 0;
	}
	if (may_crash && handler != SIG_IGN &&
	    ((SIGNAL_BIT(delivered) & FAULT_SIGNALS) || delivered == SIGABRT))
		remember_fault(&hit);
	if (hit.trigger != NO_TRIGGER)
		ptcap_freeze_for(&hit);
	return 0;
}

/* The kernel has pointed the thread at its handler, or has failed to for lack of stack. */
SEC("kprobe/signal_setup_done")
int on_handler_start(struct pt_regs *context)
{
	struct address_range stack = signal_stack();
	struct fault *fault = own_fault();
	struct pt_regs *regs = user_regs();
	__u64 frame = BPF_CORE_READ(regs, sp);

	if (!fault || fault->stack.size || (int)context->di)
		return 0;
	fault->stack.start = range_holds(&stack, frame) ? stack.start : 0;
	fault->stack.size = frame - fault->stack.start;
	fault->frame_words[0] = read_user_word(frame);
	fault->frame_words[1] = read_user_word(frame + FRAME_SP);
	return 0;
}

/* rt_sigreturn(2) calls this with a member of the frame that it returns through. */
SEC("kprobe/restore_altstack")
int on_handler_return(struct pt_regs *context)
{
	struct fault *fault = own_fault();

	if (fault && context->di == frame_of(fault) + FRAME_SIGNAL_STACK) {
		fault->returned = true;
		release_mark(bpf_get_current_pid_tgid());
	}
	return 0;
}

/* Every thread of a process that ends comes here, while its memory can still be read. */
SEC("kprobe/do_group_exit")
int on_group_exit(struct pt_regs *context)
{
	struct fault *fault = own_fault();
	bool others_succeeded = (int)context->di == SIGKILL && !group_exit_code();

	if (fault && !others_succeeded && is_in_handler(fault))
		report_crash(fault);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_thread_exit(void *context)
{
	__u64 id = bpf_get_current_pid_tgid();
	__u32 process = current_process();

	bpf_map_delete_elem(&faults, &id);
	if (process_has_ended())
		bpf_map_delete_elem(&fates, &process);
	return 0;
}

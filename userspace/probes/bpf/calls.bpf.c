// SPDX-License-Identifier: GPL-2.0
/*
 * Follows calls from their entry to their end, for slow:, stuck:, span: and
 * windows. User code has only ordinary probes, which change neither its stack nor
 * its registers. SEC("kprobe") serves uprobes too, and the reader itself runs
 * the programs in SEC("raw_tp").
 */
#include "kernel.bpf.h"
#include "state.bpf.h"
#include "uapi/ptcap.h"

/* A goroutine's stack moves, so its frames are counted from this made-up top. */
#define GO_STACK_TOP (1ULL << 40)
#define WAIT_NS (PTCAP_WAIT_MS * 1000000ULL)
#define TID_BITS 22

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 nr_triggers;

/* There is an entry for each trigger, and one for NO_TRIGGER in the language runtimes. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_TRIGGERS + 1);
	__type(key, __u32);
	__type(value, __u64);
} probe_hits SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} return_requests SEC(".maps");

/* It counts the calls that were not followed, since the place that they return to had no probe. */
__u64 nr_unfollowed;
/* The reader sets this for take_answer(). */
struct return_request answer;
/* find_stuck() leaves here how long it is until a call can next be overdue. */
__u64 next_scan_ns;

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

/* A caller's number must not be used again while a fiber has it, nor be a goroutine's address. */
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

static __always_inline __u64 word_size(__u64 cookie)
{
	return cookie & COOKIE_32_BIT ? sizeof(__u32) : sizeof(__u64);
}

/* Returns where the stack pointer is once the return address at it, if any, has been taken. */
static __always_inline __u64 sp_after_return(const struct pt_regs *regs, __u64 cookie)
{
	return regs->sp + (cookie & COOKIE_AT_ADDRESS ? word_size(cookie) : 0);
}

static __always_inline __u64 read_return_address(const struct pt_regs *regs, __u64 cookie)
{
	__u64 word = read_user_word(regs->sp);

	return cookie & COOKIE_32_BIT ? (__u32)word : word;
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
	key->address = sp_after_return(regs, cookie) - word_size(cookie);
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

/* Returns whether a snapshot is taken. @hit has its start time and its trigger. */
static __always_inline bool fire_if_late(struct ptcap_hit *hit)
{
	hit->time = ptcap_perform(PTCAP_SLOT_CLOCK);
	return (__s64)(hit->time - hit->start_time) > (__s64)settings_of(hit->trigger)->duration_ns &&
	       ptcap_traced() && ptcap_freeze_for(hit);
}

/*
 * A call that stuck: did not notice in time fires now. Until the return has been
 * made, the LBR has the caller's frame, so the function stands for the thread's place.
 */
static __always_inline void fire_if_slow(const struct call *call, __u32 trigger, bool has_returned)
{
	struct ptcap_hit hit = { .start_time = call->start_time, .trigger = trigger };

	if (has_returned)
		hit.function = call->function;
	else
		hit.user_ip = call->function;
	if (settings_of(trigger)->purpose == PURPOSE_SLOW || call->reported != call->start_time)
		fire_if_late(&hit);
}

static __always_inline bool is_reader(__u32 pid)
{
	const struct ptcap_reader *reader = ptcap_get_reader();

	return reader && reader->pid == pid;
}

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
	ticket = ptcap_perform(PTCAP_SLOT_WAIT);
	request->call = *key;
	request->return_address = call->return_address;
	request->time = now;
	request->ticket = ticket;
	request->pid = call->pid;
	request->tid = call->tid;
	bpf_ringbuf_submit(request, 0);
	return ticket;
}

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
	state.call.return_address = read_return_address(regs, cookie);
	state.call.caller = key.owner ?: thread->caller;
	state.call.pid = thread->pid;
	state.call.tid = thread->tid;

	/* An earlier call with this frame was left in some way that had no probe, or goes on. */
	call = (struct call *)find(&key);
	if (call && wanted->reenters && call->return_address == state.call.return_address &&
	    call->caller == state.call.caller)
		return 0;
	if (call)
		end_call(&key, call);

	if (wanted->purpose != PURPOSE_WINDOW)
		state.call.start_time = ptcap_perform(PTCAP_SLOT_CLOCK);
	if (wanted->purpose != PURPOSE_STUCK || !ptcap_perform(PTCAP_SLOT_TRACED))
		state.call.reported = state.call.start_time;
	if (begin_call(&key, &state) && (cookie & COOKIE_NO_EXITS) &&
	    !await_return_probe(&key, &state.call)) {
		end_call(&key, &state.call);
		__sync_fetch_and_add(&nr_unfollowed, 1);
	}
	if (wanted->purpose == PURPOSE_WINDOW)
		update_window(thread, key.owner, key.owner);
	return 0;
}

/* This stands on a return instruction, or in the caller just after the call. */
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
	/* At an exit of its own the frame is proof enough, and a return probe may hide the address. */
	address = cookie & COOKIE_AT_ADDRESS ? read_return_address(regs, cookie) : regs->ip;
	if ((was_left || !(cookie & COOKIE_OWN_EXIT)) &&
	    address - (cookie >> COOKIE_DISTANCE_SHIFT) != call->return_address)
		return 0;

	if (!is_window(&key))
		fire_if_slow(call, key.trigger, !(cookie & COOKIE_AT_ADDRESS));
	if (was_left)
		bpf_map_delete_elem(&loose_calls, &key);
	else
		end_call(&key, call);
	thread = is_window(&key) ? get_thread() : NULL;
	if (thread)
		update_window(thread, key.owner, key.owner);
	return 0;
}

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

/* It may yet return, if it is the call of a fiber whose switches have no probe. */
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

/* This stands at the entry of longjmp(), of the unwinder, and of what switches fibers. */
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

/* This stands where those have set the stack pointer, and where Go goes on after a panic. */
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
		unwinding.to = key.address + word_size(cookie);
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

/* This stands where Go's scheduler takes a goroutine off the thread, and where it puts one on. */
SEC("kprobe")
int on_goroutine_switch(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), goroutine = regs->ax;
	struct thread *thread = get_thread();

	if (thread)
		update_window(thread, true, cookie & COOKIE_RUNS ? goroutine : 0);
	return 0;
}

static __always_inline void end_spans(__u64 owner)
{
	struct state_key key = key_of(current_process(), STATE_SPAN, owner);

	for (__u32 trigger = 1; trigger <= nr_triggers; trigger++) {
		key.trigger = trigger;
		forget(&key);
	}
}

/* Go gives the address of a goroutine that has ended to a later one. */
SEC("kprobe")
int on_goroutine_exit(struct pt_regs *regs)
{
	begin_probe(regs);
	end_caller(regs->r14, regs->r14);
	end_spans(regs->r14);
	return 0;
}

/* A span fires once for each time that it begins. */
SEC("kprobe")
int on_span(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), goroutine = regs->r14, ip = regs->ip;
	struct state_key key = key_of(current_process(), STATE_SPAN,
				      cookie & COOKIE_GO ? goroutine : current_thread());
	struct ptcap_hit hit = { .trigger = COOKIE_TRIGGER(cookie) };
	union state *span;

	key.trigger = hit.trigger;
	span = find(&key);
	if (span && span->number && (cookie & COOKIE_TO)) {
		hit.start_time = span->number;
		hit.function = (__s64)ip < 0 ? ip : 0;
		if (fire_if_late(&hit))
			span->number = 0;
	}
	if (!(cookie & COOKIE_FROM))
		return 0;
	if (!span && ptcap_perform(PTCAP_SLOT_TRACED) && get_thread())
		span = find_or_add(&key);
	if (span)
		span->number = ptcap_perform(PTCAP_SLOT_CLOCK);
	return 0;
}

/* Kernel stacks have addresses of their own, and nothing there minds a return probe. */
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

	if (!ptcap_perform(PTCAP_SLOT_TRACED))
		return 0;
	key = kernel_key(begin_probe(regs), regs->sp);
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
	fire_if_slow(call, key.trigger, true);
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

static __always_inline void forget_process(void)
{
	__u32 process = current_process();
	struct state_key key = key_of(process, STATE_PROCESS, 0);

	if (find(&key))
		bpf_for_each_map_elem(&states, forget_if_of_process, &process, 0);
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *context)
{
	forget_process();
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
		forget_process();
	return 0;
}

struct excusing {
	__u32 process, tid;
	__u64 goroutine, waited_ns;
};

/* The fibers that the thread has suspended wait with it, but other goroutines do not. */
static long excuse_step(void *map, struct state_key *key, struct call *call,
			struct excusing *excusing)
{
	if (key->kind != STATE_CALL || key->process != excusing->process ||
	    key->owner != excusing->goroutine || (!key->owner && call->tid != excusing->tid))
		return 0;
	if (call->reported == call->start_time)
		call->reported += excusing->waited_ns;
	call->start_time += excusing->waited_ns;
	return 0;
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
		caller->excused_until = now;
		bpf_for_each_map_elem(&states, excuse_step, &excusing, 0);
	}
	/* A thread that gave up waiting may have returned unseen. */
	if (!answer.probed || gave_up) {
		end_call(&key, call);
		__sync_fetch_and_add(&nr_unfollowed, 1);
	}
	return 0;
}

struct scan {
	/* This is the call that has been overdue for longest, if it has a start time. */
	struct ptcap_hit hit;
	__s64 least_left;
	/* The hit has been reported. */
	bool fired;
};

/* One snapshot serves for all the calls of its trigger that are overdue by then. */
static long scan_step(void *map, struct state_key *key, struct call *call, struct scan *scan)
{
	const volatile struct call_settings *wanted = settings_of(key->trigger);
	__u64 start_time = call->start_time;
	__s64 left = start_time + wanted->duration_ns - scan->hit.time;

	if (key->kind != STATE_CALL || wanted->purpose != PURPOSE_STUCK ||
	    call->reported == start_time)
		return 0;
	if (scan->fired && left < 0 && key->trigger == scan->hit.trigger)
		call->reported = start_time;
	if (scan->fired || left >= scan->least_left)
		return 0;
	scan->least_left = left;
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
	scan.fired = scan.least_left < 0 && ptcap_freeze_for(&scan.hit);
	if (scan.fired)
		scan_calls(&scan);
	return 0;
}

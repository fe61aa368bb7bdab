// SPDX-License-Identifier: GPL-2.0
/*
 * The triggers that fire wherever their probe is hit, and how the target's
 * processes end. SEC("kprobe") serves uprobes too.
 */
#include "details.bpf.h"

char LICENSE[] SEC("license") = "GPL";

/* The reader enters the processes that it has attached to, and finds their wait(2) status here. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, int);
} endings SEC(".maps");

SEC("kprobe")
int on_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	struct ptcap_hit hit = { .trigger = COOKIE_TRIGGER(cookie), .function = regs->ip };
	struct detailed_hit *record;

	if (!ptcap_traced() || !ptcap_claim_freeze(&hit))
		return 0;
	record = begin_detailed_hit(&hit);
	if (record) {
		read_arguments(regs, cookie, &record->saved);
		bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	}
	return 0;
}

/* Returning 0 would hide the event from everyone else who has it open with perf. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	struct ptcap_hit hit = {};

	hit.trigger = COOKIE_TRIGGER(bpf_get_attach_cookie(context));
	if (ptcap_traced())
		ptcap_freeze_for(&hit);
	return 1;
}

/* Only a parent can ask the kernel how a process has ended. */
SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	__u32 pid = process_has_ended() ? ptcap_current_id(true) : 0;
	int *status = bpf_map_lookup_elem(&endings, &pid);

	if (status)
		*status = current_task()->exit_code;
	return 0;
}

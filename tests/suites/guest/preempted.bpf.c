// SPDX-License-Identifier: GPL-2.0
/* Runs for long enough to be preempted, and freezes if another thread has changed its stack. */
#include <ptcap.bpf.h>

#define SPINS 30000

char LICENSE[] SEC("license") = "GPL";

static long spin(__u32 step, void *unused)
{
	return 0;
}

SEC("uprobe/work")
int on_work(void *context)
{
	volatile __u64 thread = bpf_get_current_pid_tgid();

	bpf_loop(SPINS, spin, NULL, 0);
	if (thread != bpf_get_current_pid_tgid())
		ptcap_freeze_any();
	return 0;
}

SEC("uprobe/after_the_event")
int on_end(void *context)
{
	ptcap_freeze();
	return 0;
}

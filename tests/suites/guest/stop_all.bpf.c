// SPDX-License-Identifier: GPL-2.0
/* Does all that it can to stop a trace, whenever any thread calls getppid. */
#include <ptcap.bpf.h>

#define SYS_getppid 110

char LICENSE[] SEC("license") = "GPL";

SEC("raw_tp/sys_enter")
int on_system_call(__u64 *arguments)
{
	if (arguments[1] == SYS_getppid) {
		ptcap_pause();
		ptcap_freeze_any();
	}
	return 0;
}

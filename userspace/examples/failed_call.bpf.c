// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a snapshot when the target's function handle_request() returns an error.
 *
 *	clang -O2 -g -target bpf -I/usr/include/x86_64-linux-gnu -c failed_call.bpf.c
 *	ptcap snapshot --trigger bpf:failed_call.bpf.o -- ./server
 */
#include <asm/ptrace.h>
#include <ptcap.bpf.h>

char LICENSE[] SEC("license") = "GPL";

SEC("uretprobe/handle_request")
int on_return(struct pt_regs *regs)
{
	int result = regs->rax;

	if (result < 0)
		ptcap_freeze();
	return 0;
}

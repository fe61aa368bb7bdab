// SPDX-License-Identifier: GPL-2.0
/* What keeps this user, on this kernel, from loading the programs of triggers and windows. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "diagnose/rights.h"
#include "util/error.h"
#include "util/lockdown.h"

/* This is BPF_FUNC_task_pt_regs, which the headers that the tarball is built with do not have. */
#define HELPER_TASK_PT_REGS 175

int diagnose_bpf(void)
{
	int fd, err = lockdown_check("the probes that triggers and windows need");

	if (err)
		return err;
	if (!rights_capable_or_admin(CAP_BPF) || !rights_capable_or_admin(CAP_PERFMON))
		return fail(EPERM,
			    "triggers and windows need the capabilities CAP_BPF and CAP_PERFMON\n"
			    "  Run as root. Snapshots by SIGUSR2 and at exit work without them.");
	fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(int), sizeof(int), 1, NULL);
	if (fd < 0)
		return fail(errno,
			    "the kernel refuses BPF: %m\n"
			    "  It needs CONFIG_BPF_SYSCALL, and no seccomp filter or security policy against it.");
	close(fd);
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(ENOENT,
			    "triggers and windows need /sys/kernel/btf/vmlinux\n"
			    "  Use a kernel with CONFIG_DEBUG_INFO_BTF.");
	if (!libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL))
		return fail(EOPNOTSUPP,
			    "the kernel cannot run BPF programs at probes\n"
			    "  Use a kernel with CONFIG_BPF_EVENTS.");
	/* This is the newest helper that the programs call. A vendor may have backported it. */
	if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, HELPER_TASK_PT_REGS, NULL))
		return fail(EOPNOTSUPP,
			    "triggers and windows need the BPF of Linux 5.15\n"
			    "  Use a later kernel. Snapshots by SIGUSR2 and at exit work on this one.");
	return 0;
}

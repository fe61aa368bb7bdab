/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The argument of PTCAP_VERB_PROBE, which sets uprobes that run a BPF program.
 *
 * A process gets the breakpoints when a request names it, when it is forked by a process that has
 * them, and when it maps the file while the capture traces it. But a mapping gets no breakpoints
 * if the file's ctime has changed since the probe was set, or last confirmed by
 * PTCAP_PROBE_INSERT. And a process gets none if it has no address randomization, as
 * PTCAP_SKIP_UPROBES cannot then keep its [uprobes] page out of the trace.
 */
#ifndef _UAPI_PTCAP_PROBE_H
#define _UAPI_PTCAP_PROBE_H

#include <linux/types.h>

#define PTCAP_MAX_PROBE_SITES	(1 << 16)
#define PTCAP_MAX_PROBE_PIDS	(1 << 22)

enum ptcap_probe_action {
	/*
	 * Set a new probe, which lasts until the event is closed. It fails with EBUSY while a
	 * capture has a probe at one of the offsets in an overwritten build of the file.
	 */
	PTCAP_PROBE_SET,
	/* Give more processes the breakpoints of sites that the capture has set already. */
	PTCAP_PROBE_INSERT,
	/* Take the capture's breakpoints at the sites out of the processes. */
	PTCAP_PROBE_REMOVE,
	/*
	 * Take stray breakpoints out of a copy that one process has made of the file's code:
	 * wherever a site's @address holds INT3, write the file's byte there.
	 */
	PTCAP_PROBE_MEND,
};

/* The program runs when the function returns, as that of a uretprobe does. */
#define PTCAP_PROBE_ON_RETURN	(1U << 0)
/* Any process that maps the file gets the breakpoints, whether or not it is traced. */
#define PTCAP_PROBE_EVERYONE	(1U << 1)

/*
 * The result of reading the event: some process maps the file, and the file has a name. With
 * neither, its code can never run again.
 */
#define PTCAP_FILE_MAPPED	(1U << 0)
#define PTCAP_FILE_LINKED	(1U << 1)

/**
 * struct ptcap_probe_site - a place in the file
 * @offset: of the instruction
 * @semaphore: the offset of a USDT probe's semaphore, or 0
 * @cookie: what bpf_get_attach_cookie() returns there
 * @address: for PTCAP_PROBE_MEND, where the instruction is in the copy
 */
struct ptcap_probe_site {
	__u64 offset;
	__u64 semaphore;
	__u64 cookie;
	__u64 address;
};

/**
 * struct ptcap_probe_request - what attr.config1 points at
 * @action: an enum ptcap_probe_action
 * @flags: PTCAP_PROBE_ON_RETURN and PTCAP_PROBE_EVERYONE, for PTCAP_PROBE_SET
 * @file_fd: the file, open for reading
 * @program_fd: a program of BPF_PROG_TYPE_KPROBE, for PTCAP_PROBE_SET with sites
 * @nr_sites: may be 0, to learn @ctime and @inode
 * @nr_pids: how many @pids there are
 * @sites: points at struct ptcap_probe_site, which are acted on in their order
 * @pids: points at __s32 thread IDs, whose processes are acted on. Those that have ended are
 *        passed over
 * @ctime: the inode's ctime in nanoseconds. If it is 0, the module fills it in. Otherwise the
 *         request fails with ESTALE if the inode's ctime differs
 * @inode: set by the module to identify the inode that has the code. stat(2) cannot tell that on
 *         overlayfs, where a file that is copied up keeps its numbers
 */
struct ptcap_probe_request {
	__u32 action;
	__u32 flags;
	__s32 file_fd;
	__s32 program_fd;
	__u32 nr_sites;
	__u32 nr_pids;
	__u64 sites;
	__u64 pids;
	__s64 ctime;
	__u64 inode;
};

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What mappings.bpf.c shares with the reader. */
#ifndef PTCAP_BPF_MAPPINGS_H
#define PTCAP_BPF_MAPPINGS_H

#include <linux/types.h>

#define STEM_SIZE 32
#define MAX_WATCHED_STEMS 1024

/* A file's name up to its first dot, which leaves out a library's version. Zeros pad it. */
struct stem {
	char text[STEM_SIZE];
};

/* A file as it is at one moment: any write gives it another ctime. */
struct file_version {
	__u64 inode_address, inode_number;
	__u64 ctime_seconds, ctime_nanoseconds;
};

/* A process had modified code of a file here, with offset 0 at @bias, and has unmapped it. */
struct unmapped_code {
	__u64 start, end, bias;
	__u64 inode_address;
};

enum mapping_news {
	/* A member has mapped a file that may need probes. */
	NEWS_FILE_MAPPED,
	/*
	 * A member that has no address randomization, and so cannot have probes, has mapped such
	 * a file.
	 */
	NEWS_NOT_RANDOMIZED,
	/* A member has had madvise(2) drop pages of code that had breakpoints. */
	NEWS_CODE_DISCARDED,
	/* A member has put other code where it had breakpoints. */
	NEWS_CODE_REPLACED,
	/* Some process has gone to another cgroup. */
	NEWS_CGROUP_CHANGED,
	/* A member is dying of a breakpoint. */
	NEWS_TRAPPED,
};

struct mapping_request {
	__u32 news;
	/* The PID that the kernel knows, outside any namespace */
	__u32 process;
	/* These are in the reader's PID namespace. */
	__u32 pid, tid;
	__u64 time;
	/* The ticket of the thread's wait, or 0 if it is not waiting */
	__u64 ticket;
	/* For NEWS_FILE_MAPPED: the start of the mapping, and its file */
	__u64 address;
	struct file_version file;
	/* For NEWS_CODE_REPLACED */
	struct unmapped_code unmapped;
};

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the reader when the code of a member changes in a way that concerns the probes, and has
 * the thread wait until the reader has put that right.
 */
#include "kernel.bpf.h"
#include "mappings.h"

char LICENSE[] SEC("license") = "GPL";

#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_HUGETLB 0x400000
#define PF_RANDOMIZE 0x400000
#define PAGE_SHIFT 12
#define NR_MREMAP 25
#define NR_MADVISE 28
#define NR_EXECVE 59
#define NR_EXECVEAT 322
#define SIGTRAP 5
#define SI_KERNEL 0x80
/* Linux 6.13 keeps a flag above the nanoseconds of a ctime. */
#define NANOSECONDS_MASK 0x3fffffff

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

/* The ctime is i_ctime before Linux 6.6, then __i_ctime, and from 6.11 two integers. */
struct inode {
	unsigned long i_ino;
	unsigned int i_nlink;
	struct timespec64 i_ctime, __i_ctime;
	long long i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
	struct anon_vma *anon_vma;
	struct file *vm_file;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} requests SEC(".maps");

/* The reader enters the names of the files that have probes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WATCHED_STEMS);
	__type(key, struct stem);
	__type(value, __u8);
} watched_stems SEC(".maps");

/*
 * A file is settled once the reader has set any probes that it needs. The module then gives those
 * to each new mapping, so a thread that maps the file need not wait.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct file_version);
	__type(value, __u8);
} settled_files SEC(".maps");

/*
 * The probed code that each process last unmapped. The reader removes an entry if the code that
 * took its place is no copy.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct unmapped_code);
} unmapped_code SEC(".maps");

/* The processes that the user named. They need probes even in threads that -t leaves untraced. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8);
} named_processes SEC(".maps");

/* Every process is a member. */
const volatile bool is_everyone;
/* Any program that a member executes may have the functions, whatever its name. */
const volatile bool searches_programs;

/* The reader is mapping the files that it has probed, so that they count as settled. */
bool reader_settles;
/* The number of requests for which the ring had no room */
__u64 nr_lost_requests;

static __always_inline bool is_in_reader(void)
{
	const struct ptcap_reader *reader = ptcap_get_reader();

	return !reader || (__u32)ptcap_current_id(true) == reader->pid;
}

/* Whether the module will put a settled file's probes into a mapping that this thread makes */
static __always_inline bool module_gives_probes(void)
{
	return is_everyone || ptcap_perform(PTCAP_SLOT_TRACED);
}

static __always_inline bool is_member(void)
{
	__u32 pid = ptcap_current_id(true);

	return (module_gives_probes() || bpf_map_lookup_elem(&named_processes, &pid)) &&
	       !is_in_reader();
}

static __always_inline long current_syscall(void)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(current_task());
	long number;

	bpf_probe_read_kernel(&number, sizeof(number), &regs->orig_ax);
	return number;
}

/* Returns a request that describes the current thread, for the caller to submit, or NULL. */
static __always_inline struct mapping_request *begin_request(enum mapping_news news)
{
	struct mapping_request *request = bpf_ringbuf_reserve(&requests, sizeof(*request), 0);

	if (!request) {
		__sync_fetch_and_add(&nr_lost_requests, 1);
		return NULL;
	}
	*request = (struct mapping_request){ .news = news, .process = current_process() };
	request->pid = ptcap_current_id(true);
	request->tid = ptcap_current_id(false);
	request->time = ptcap_perform(PTCAP_SLOT_CLOCK);
	return request;
}

/*
 * A copy of probed code has breakpoints that no probe owns, and one would kill the thread. So the
 * thread waits, with no time limit, until the reader has taken them out.
 */
static __always_inline void ask_for_mending(const struct unmapped_code *unmapped)
{
	struct unmapped_code copy = *unmapped;
	struct mapping_request *request = begin_request(NEWS_CODE_REPLACED);

	if (!request)
		return;
	request->unmapped = copy;
	request->ticket = request->tid ? ptcap_perform(PTCAP_SLOT_WAIT_UNTIMED) : 0;
	bpf_ringbuf_submit(request, 0);
}

static __always_inline struct file_version version_of(struct inode *inode)
{
	struct file_version version = { .inode_number = inode->i_ino };

	version.inode_address = (__u64)inode;
	if (bpf_core_field_exists(inode->i_ctime_sec)) {
		version.ctime_seconds = inode->i_ctime_sec;
		version.ctime_nanoseconds = inode->i_ctime_nsec & NANOSECONDS_MASK;
	} else if (bpf_core_field_exists(inode->__i_ctime)) {
		version.ctime_seconds = inode->__i_ctime.tv_sec;
		version.ctime_nanoseconds = inode->__i_ctime.tv_nsec;
	} else {
		version.ctime_seconds = inode->i_ctime.tv_sec;
		version.ctime_nanoseconds = inode->i_ctime.tv_nsec;
	}
	return version;
}

/* The search for the dot takes a word at a time, since each step costs the verifier time. */
static __always_inline bool is_watched(struct file *file)
{
	const __u64 ones = 0x0101010101010101;
	__u64 stem[STEM_SIZE / sizeof(__u64)] = {}, found = 0;

	bpf_probe_read_kernel_str(stem, STEM_SIZE, file->f_path.dentry->d_name.name);
	for (int i = 0; i < STEM_SIZE / sizeof(__u64); i++) {
		__u64 other = stem[i] ^ ('.' * ones);
		/* The lowest bit that is set in this is the top bit of the word's first dot. */
		__u64 dots = (other - ones) & ~other & (ones << 7);

		stem[i] = found ? 0 : stem[i] & (((dots & -dots) >> 7) - 1);
		found |= dots;
	}
	return bpf_map_lookup_elem(&watched_stems, stem);
}

static __always_inline void tell(enum mapping_news news)
{
	struct mapping_request *request = begin_request(news);

	if (request)
		bpf_ringbuf_submit(request, 0);
}

static __always_inline bool is_executing(void)
{
	long syscall = current_syscall();

	return syscall == NR_EXECVE || syscall == NR_EXECVEAT;
}

static __always_inline void ask_for_probes(enum mapping_news news, struct vm_area_struct *vma)
{
	struct file_version version = version_of(vma->vm_file->f_inode);
	struct mapping_request *request = begin_request(news);

	if (!request)
		return;
	request->address = vma->vm_start;
	request->file = version;
	request->ticket = request->tid ? ptcap_perform(PTCAP_SLOT_WAIT) : 0;
	bpf_ringbuf_submit(request, 0);
}

static __always_inline void note_file(struct vm_area_struct *vma, struct file *file)
{
	struct file_version version = version_of(file->f_inode);
	bool has_watched_name = is_watched(file);

	if (!(current_task()->flags & PF_RANDOMIZE)) {
		if (has_watched_name)
			tell(NEWS_NOT_RANDOMIZED);
		return;
	}
	if ((has_watched_name || (searches_programs && is_executing())) &&
	    !(bpf_map_lookup_elem(&settled_files, &version) && module_gives_probes()))
		ask_for_probes(NEWS_FILE_MAPPED, vma);
}

static __always_inline void settle(struct file *file)
{
	struct file_version version = version_of(file->f_inode);

	bpf_map_update_elem(&settled_files, &version, &(__u8){ 0 }, BPF_ANY);
}

/* The kernel calls this for mmap(), for the segments of an exec, and for mprotect(). */
SEC("fentry/perf_event_mmap")
int on_map(__u64 *arguments)
{
	struct vm_area_struct *vma = (void *)arguments[0];
	__u32 process = current_process();
	const struct unmapped_code *unmapped;
	struct file *file = vma->vm_file;

	if (!(vma->vm_flags & VM_EXEC) || (vma->vm_flags & VM_WRITE))
		return 0;
	if (reader_settles && file && is_in_reader())
		settle(file);
	if (!is_member())
		return 0;
	if (file)
		note_file(vma, file);
	/* An ordinary file in the old place is a library that is loaded, and no copy of memory. */
	if (file && file->f_inode->i_nlink && !(vma->vm_flags & VM_HUGETLB))
		return 0;
	unmapped = bpf_map_lookup_elem(&unmapped_code, &process);
	if (unmapped && !(file && unmapped->inode_address == (__u64)file->f_inode) &&
	    unmapped->start < vma->vm_end && vma->vm_start < unmapped->end)
		ask_for_mending(unmapped);
	return 0;
}

/* The kernel calls this when a mapping of a file is unmapped, replaced, split or discarded. */
SEC("fentry/uprobe_munmap")
int on_unmap(__u64 *arguments)
{
	struct vm_area_struct *vma = (void *)arguments[0];
	struct unmapped_code unmapped = { .start = arguments[1], .end = arguments[2] };
	__u32 process = current_process();

	/* Code has private pages only where it has been written to, as a probe does. */
	if (!(vma->vm_flags & VM_EXEC) || !vma->anon_vma || !vma->vm_file)
		return 0;
	if ((current_task()->flags & PF_EXITING) || is_executing()) {
		bpf_map_delete_elem(&unmapped_code, &process);
		return 0;
	}
	if (!is_member())
		return 0;
	if (current_syscall() == NR_MADVISE) {
		ask_for_probes(NEWS_CODE_DISCARDED, vma);
		return 0;
	}
	unmapped.inode_address = (__u64)vma->vm_file->f_inode;
	unmapped.bias = vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);
	bpf_map_update_elem(&unmapped_code, &process, &unmapped, BPF_ANY);
	/* mremap() brings the new code with it, and on_map() does not see that. */
	if (current_syscall() == NR_MREMAP)
		ask_for_mending(&unmapped);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_change(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[2];
	struct mapping_request *request = begin_request(NEWS_CGROUP_CHANGED);

	if (!request)
		return 0;
	request->process = task->tgid;
	request->pid = ptcap_tid_of((void *)task->group_leader);
	request->tid = ptcap_tid_of((void *)task);
	bpf_ringbuf_submit(request, 0);
	return 0;
}

SEC("raw_tp/signal_deliver")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
	struct kernel_siginfo *info = (void *)context->args[1];
	struct k_sigaction *action = (void *)context->args[2];

	if ((int)context->args[0] == SIGTRAP && BPF_CORE_READ(info, si_code) == SI_KERNEL &&
	    !BPF_CORE_READ(action, sa.sa_handler) && is_member())
		tell(NEWS_TRAPPED);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A uprobe belongs to an inode and an offset, and the kernel asks each of its consumers which
 * processes are to have the breakpoint. perf's consumer says yes for as long as a process has an
 * event, even if the file has been overwritten and the offset now lies inside an instruction.
 * So the module is a consumer itself, and pt_site_filter() alone decides who has a breakpoint.
 *
 * Linux does not export uprobe_apply(). To insert or remove breakpoints in processes that run
 * already, a request therefore registers a temporary consumer at each site and unregisters it
 * again, which makes the kernel ask the filters anew.
 */
#include <linux/file.h>
#include <linux/llist.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "compat/uprobes.h"
#include "probe/mend.h"
#include "probe/probe.h"
#include "probe/processes.h"
#include "task/member.h"

/* The size of the longest x86 instruction */
#define PT_SITE_CODE_SIZE 15

/* One uprobe of a request. @code is what the file had at its offset when it was registered. */
struct pt_site {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	struct pt_probe *probe;
	struct ptcap_probe_site place;
	u8 code[PT_SITE_CODE_SIZE];
};

/**
 * struct pt_probe - the sites of one request
 * @capture: that of the event which owns the probe; valid only while sites are registered
 * @program: NULL if the request is no PTCAP_PROBE_SET, or has no sites
 * @flags: those of the request
 * @inode: the file that has the code; on overlayfs, the inode in the underlying layer
 * @path: keeps the file system of @inode mounted. Its dentry is NULL on NFS
 * @ctime: @inode's when the probe was set or last renewed, in nanoseconds
 * @node: in pt_probes, if it has a @program
 * @closed_node: in pt_closed_probes
 * @nr_registered: this many of @sites are consumers
 * @sites: as many as the request has
 */
struct pt_probe {
	struct pt_capture *capture;
	struct bpf_prog *program;
	u32 flags;
	struct inode *inode;
	struct path path;
	s64 ctime;
	struct list_head node;
	struct llist_node closed_node;
	u32 nr_registered;
	struct pt_site sites[];
};

/* Protects pt_probes and pt_request_now. */
static DEFINE_MUTEX(pt_probes_lock);
static LIST_HEAD(pt_probes);

/*
 * The request that is being carried out, for pt_site_filter(), to which the kernel passes no
 * context. The filter uses it only when it runs in @task. Other tasks only compare @task.
 */
static struct {
	struct task_struct *task;
	const struct pt_probe *probe;
	const struct pt_processes *processes;
	bool removes;
} pt_request_now;

static s64 pt_inode_ctime(const struct inode *inode)
{
	struct timespec64 ctime = inode_get_ctime(inode);

	return timespec64_to_ns(&ctime);
}

/*
 * Whether the current task, which is mapping the file, should get the breakpoints. The reader
 * never does: it maps files to read their code, and must see no INT3.
 */
static bool pt_probe_suits_mapping(const struct pt_probe *probe)
{
	if (!probe->program || current->mm == probe->capture->key.mm)
		return false;
	if (!(probe->flags & PTCAP_PROBE_EVERYONE) && !pt_capture_traces_current(probe->capture))
		return false;
	return (current->flags & PF_RANDOMIZE) &&
	       READ_ONCE(probe->ctime) == pt_inode_ctime(probe->inode);
}

/*
 * Return: whether @mm is to have the breakpoint. The kernel asks when a consumer is registered,
 * when @mm maps the file, and when any consumer of the uprobe is unregistered. Outside a request,
 * @mm is the current task's only for a mapping. At an unregistration, true merely keeps a
 * breakpoint that is there, so it is the answer for the processes that no request names.
 */
static bool pt_site_filter(PT_FILTER_ARGS(struct uprobe_consumer *consumer, struct mm_struct *mm))
{
	const struct pt_probe *probe = container_of(consumer, struct pt_site, consumer)->probe;

	if (READ_ONCE(pt_request_now.task) == current) {
		bool named = pt_processes_have(pt_request_now.processes, mm);

		if (probe == pt_request_now.probe)
			return named && !pt_request_now.removes;
		if (named && pt_request_now.removes && probe->capture == pt_request_now.probe->capture)
			return false;
	}
	return mm != current->mm || pt_probe_suits_mapping(probe);
}

/* This runs in the task that hit the breakpoint, and may sleep. */
static int pt_site_run(struct uprobe_consumer *consumer, struct pt_regs *regs)
{
	const struct pt_site *site = container_of(consumer, struct pt_site, consumer);
	const struct bpf_prog *program = site->probe->program;

	if (!program)
		return 0;
	/* Maps are freed by tasks-trace RCU for a program that may sleep, and by RCU otherwise. */
	migrate_disable();
	if (pt_bpf_may_sleep(program)) {
		rcu_read_lock_trace();
		pt_bpf_run(program, regs, site->place.cookie);
		rcu_read_unlock_trace();
	} else {
		rcu_read_lock();
		pt_bpf_run(program, regs, site->place.cookie);
		rcu_read_unlock();
	}
	migrate_enable();
	return 0;
}

static int pt_site_hit(struct uprobe_consumer *consumer, PT_AND_SESSION(struct pt_regs *regs))
{
	return pt_site_run(consumer, regs);
}

static int pt_site_return(struct uprobe_consumer *consumer, unsigned long function,
			  PT_AND_SESSION(struct pt_regs *regs))
{
	return pt_site_run(consumer, regs);
}

/*
 * All consumers of a uprobe share the instruction that the kernel copied when the uprobe was
 * created. Return: whether another probe has a site at this offset from before the file was
 * overwritten, so that @site would run the old build's instruction.
 */
static bool pt_site_meets_old_build(const struct pt_site *site)
{
	const struct pt_probe *probe;
	const struct pt_site *other;

	list_for_each_entry(probe, &pt_probes, node) {
		if (probe->inode != site->probe->inode || probe->ctime == site->probe->ctime)
			continue;
		for (other = probe->sites; other < probe->sites + probe->nr_registered; other++)
			if (other->place.offset == site->place.offset &&
			    memcmp(other->code, site->code, sizeof(site->code)))
				return true;
	}
	return false;
}

static int pt_probe_register(struct pt_probe *probe, struct file *file,
			     const struct ptcap_probe_request *request)
{
	const struct ptcap_probe_site __user *places = u64_to_user_ptr(request->sites);
	struct pt_site *site;
	loff_t offset;

	for (; probe->nr_registered < request->nr_sites; probe->nr_registered++) {
		site = &probe->sites[probe->nr_registered];
		if (fatal_signal_pending(current))
			return -EINTR;
		if (copy_from_user(&site->place, places + probe->nr_registered, sizeof(*places)))
			return -EFAULT;
		offset = site->place.offset;
		if (kernel_read(file, site->code, sizeof(site->code), &offset) <= 0)
			return -EINVAL;
		site->probe = probe;
		if (probe->program && pt_site_meets_old_build(site))
			return -EBUSY;

		site->consumer.filter = pt_site_filter;
		if (probe->flags & PTCAP_PROBE_ON_RETURN)
			site->consumer.ret_handler = pt_site_return;
		else
			site->consumer.handler = pt_site_hit;
		site->uprobe = pt_uprobe_register(probe->inode, site->place.offset,
						  site->place.semaphore, &site->consumer);
		if (IS_ERR(site->uprobe))
			return PTR_ERR(site->uprobe);
	}
	return 0;
}

static long pt_unregister_sites(void *argument)
{
	struct pt_probe *probe = argument;
	bool is_request = probe == READ_ONCE(pt_request_now.probe);
	struct pt_site *site;

	if (is_request)
		WRITE_ONCE(pt_request_now.task, current);
	while (probe->nr_registered) {
		site = &probe->sites[--probe->nr_registered];
		pt_uprobe_unregister(site->uprobe, probe->inode, site->place.offset,
				     &site->consumer);
	}
	if (is_request)
		WRITE_ONCE(pt_request_now.task, NULL);
	return 0;
}

/*
 * A worker does this, since a task that is being killed cannot write to the memory of other
 * processes, and would leave them their INT3s.
 */
static void pt_probe_unregister(struct pt_probe *probe)
{
	if (probe->nr_registered)
		work_on_cpu(raw_smp_processor_id(), pt_unregister_sites, probe);
}

/*
 * Gives the capture's probes in this file its present ctime, so that new mappings get them again.
 * By PTCAP_PROBE_INSERT the reader vouches that the file still has the code that it probed.
 */
static void pt_probes_renew(const struct pt_probe *newest)
{
	struct pt_probe *probe;

	list_for_each_entry(probe, &pt_probes, node)
		if (probe->capture == newest->capture && probe->inode == newest->inode)
			WRITE_ONCE(probe->ctime, newest->ctime);
}

static int pt_probe_carry_out(struct pt_probe *probe, struct file *file,
			      const struct ptcap_probe_request *request)
{
	struct pt_processes *processes;
	int err;

	processes = pt_processes_get(u64_to_user_ptr(request->pids), request->nr_pids);
	if (IS_ERR(processes))
		return PTR_ERR(processes);
	err = mutex_lock_killable(&pt_probes_lock);
	if (err)
		goto put_processes;

	WRITE_ONCE(pt_request_now.probe, probe);
	pt_request_now.processes = processes;
	pt_request_now.removes = request->action == PTCAP_PROBE_REMOVE;
	WRITE_ONCE(pt_request_now.task, current);
	err = pt_probe_register(probe, file, request);
	WRITE_ONCE(pt_request_now.task, NULL);
	if (err || !probe->program)
		pt_probe_unregister(probe);
	WRITE_ONCE(pt_request_now.probe, NULL);

	if (!err && request->action == PTCAP_PROBE_INSERT)
		pt_probes_renew(probe);
	if (!err && probe->program)
		list_add(&probe->node, &pt_probes);
	mutex_unlock(&pt_probes_lock);
put_processes:
	pt_processes_put(processes);
	return err;
}

/*
 * The probe holds the file's dentry, or 9p would make a new inode, with no uprobes, at the next
 * open. On NFS it must not: a held dentry turns an unlink into a rename, and a deploy's rmdir
 * fails.
 */
static void pt_probe_hold_file(struct pt_probe *probe, struct file *file)
{
	probe->path.mnt = mntget(file->f_path.mnt);
	if (file_inode(file)->i_sb->s_magic != NFS_SUPER_MAGIC)
		probe->path.dentry = dget(file->f_path.dentry);
	probe->inode = d_real_inode(file->f_path.dentry);
	ihold(probe->inode);
	probe->ctime = pt_inode_ctime(probe->inode);
}

static int pt_probe_get_program(struct pt_probe *probe, int fd)
{
	struct bpf_prog *program = bpf_prog_get_type(fd, BPF_PROG_TYPE_KPROBE);

	if (IS_ERR(program))
		return PTR_ERR(program);
	probe->program = program;
	/* Programs of other attach types expect another context, and an override needs a kprobe. */
	return program->expected_attach_type || program->kprobe_override ? -EINVAL : 0;
}

/* These rights suffice to set the same probes through tracefs' uprobe_events. */
static bool pt_may_probe(void)
{
	return perfmon_capable() && bpf_capable() &&
	       (uid_eq(current_fsuid(), GLOBAL_ROOT_UID) || capable(CAP_DAC_OVERRIDE));
}

static bool pt_request_is_valid(const struct ptcap_probe_request *request)
{
	u32 flags = PTCAP_PROBE_ON_RETURN | PTCAP_PROBE_EVERYONE;

	return request->action <= PTCAP_PROBE_MEND &&
	       !(request->flags & ~(request->action == PTCAP_PROBE_SET ? flags : 0)) &&
	       request->nr_sites <= PTCAP_MAX_PROBE_SITES && request->nr_pids <= PTCAP_MAX_PROBE_PIDS;
}

static int pt_probe_act(struct pt_probe *probe, struct file *file,
			const struct ptcap_probe_request *request,
			struct ptcap_probe_request __user *answer)
{
	int err = 0;

	if (!(file->f_mode & FMODE_READ) || !d_is_reg(file->f_path.dentry))
		return -EINVAL;
	pt_probe_hold_file(probe, file);
	if (request->ctime && request->ctime != probe->ctime)
		return -ESTALE;
	if (put_user(probe->ctime, &answer->ctime) ||
	    put_user(probe->inode->i_ino ^ (u64)probe->inode->i_sb->s_dev << 32, &answer->inode))
		return -EFAULT;

	if (request->action == PTCAP_PROBE_MEND)
		return pt_mend_copy(file, request);
	if (request->action == PTCAP_PROBE_SET && request->nr_sites)
		err = pt_probe_get_program(probe, request->program_fd);
	return err ? err : pt_probe_carry_out(probe, file, request);
}

struct pt_probe *pt_probe_open(struct pt_capture *capture,
			       struct ptcap_probe_request __user *user_request)
{
	struct ptcap_probe_request request;
	struct pt_probe *probe;
	struct file *file;
	int err = -EBADF;

	if (!PT_CAN_PROBE)
		return ERR_PTR(-EOPNOTSUPP);
	if (!pt_may_probe())
		return ERR_PTR(-EACCES);
	if (copy_from_user(&request, user_request, sizeof(request)))
		return ERR_PTR(-EFAULT);
	if (!pt_request_is_valid(&request))
		return ERR_PTR(-EINVAL);

	probe = kvzalloc(struct_size(probe, sites, request.nr_sites), GFP_KERNEL_ACCOUNT);
	if (!probe)
		return ERR_PTR(-ENOMEM);
	probe->capture = capture;
	probe->flags = request.flags;
	INIT_LIST_HEAD(&probe->node);

	file = fget(request.file_fd);
	if (file) {
		err = pt_probe_act(probe, file, &request, user_request);
		fput(file);
	}
	if (err) {
		pt_probe_close(probe);
		return ERR_PTR(err);
	}
	return probe;
}

u64 pt_probe_file_state(const struct pt_probe *probe)
{
	return (mapping_mapped(probe->inode->i_mapping) ? PTCAP_FILE_MAPPED : 0) |
	       (probe->inode->i_nlink ? PTCAP_FILE_LINKED : 0);
}

static LLIST_HEAD(pt_closed_probes);

/*
 * The handlers of a closed probe may still be running. Waiting for them is slow, so a work item
 * does it once for all the probes that a reader closes as it ends.
 */
static void pt_free_closed_probes(struct work_struct *work)
{
	struct llist_node *closed = llist_del_all(&pt_closed_probes);
	struct pt_probe *probe, *next;

	uprobe_unregister_sync();
	llist_for_each_entry_safe(probe, next, closed, closed_node) {
		if (probe->program)
			bpf_prog_put(probe->program);
		iput(probe->inode);
		path_put(&probe->path);
		kvfree(probe);
	}
}

static DECLARE_WORK(pt_free_work, pt_free_closed_probes);

void pt_probe_close(struct pt_probe *probe)
{
	/* pt_site_meets_old_build() must find the probe for as long as any site is registered. */
	if (probe->program) {
		mutex_lock(&pt_probes_lock);
		pt_probe_unregister(probe);
		list_del(&probe->node);
		mutex_unlock(&pt_probes_lock);
	}
	llist_add(&probe->closed_node, &pt_closed_probes);
	schedule_work(&pt_free_work);
}

void pt_probe_exit(void)
{
	flush_work(&pt_free_work);
}

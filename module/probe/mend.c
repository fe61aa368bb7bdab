// SPDX-License-Identifier: GPL-2.0
/*
 * uprobes cannot remove a breakpoint from memory that is no mapping of their file, and newer
 * kernels let only a debugger write to another process's code through /proc/PID/mem.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "probe/mend.h"

static int pt_mend_site(struct task_struct *task, struct file *file,
			const struct ptcap_probe_site *site)
{
	loff_t offset = site->offset;
	u8 byte;

	if (access_process_vm(task, site->address, &byte, 1, FOLL_FORCE) != 1)
		return -EFAULT;
	if (byte != INT3_INSN_OPCODE)
		return 0;
	if (kernel_read(file, &byte, 1, &offset) != 1)
		return -EIO;
	if (access_process_vm(task, site->address, &byte, 1, FOLL_FORCE | FOLL_WRITE) != 1)
		return -EFAULT;
	return 0;
}

static int pt_mend_sites(struct task_struct *task, const struct ptcap_probe_request *request)
{
	const struct ptcap_probe_site __user *sites = u64_to_user_ptr(request->sites);
	struct file *file = fget(request->file_fd);
	struct ptcap_probe_site site;
	int err = 0;
	u32 i;

	if (!file)
		return -EBADF;
	if (!(file->f_mode & FMODE_READ) || !d_is_reg(file->f_path.dentry))
		err = -EINVAL;
	for (i = 0; !err && i < request->nr_sites; i++) {
		if (copy_from_user(&site, sites + i, sizeof(site)))
			err = -EFAULT;
		else
			err = pt_mend_site(task, file, &site);
	}
	fput(file);
	return err;
}

int pt_mend_copy(const struct ptcap_probe_request *request)
{
	struct task_struct *task;
	s32 tid;
	int err;

	if (request->nr_pids != 1)
		return -EINVAL;
	if (get_user(tid, (const s32 __user *)u64_to_user_ptr(request->pids)))
		return -EFAULT;
	rcu_read_lock();
	task = get_pid_task(find_vpid(tid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;
	err = pt_mend_sites(task, request);
	put_task_struct(task);
	return err;
}

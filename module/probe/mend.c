// SPDX-License-Identifier: GPL-2.0
/*
 * The module writes the bytes itself. uprobes cannot remove a breakpoint from memory that does
 * not map their file, and newer kernels let only a debugger write code through /proc/PID/mem.
 */
#include <linux/fs.h>
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "compat/uprobes.h"
#include "probe/mend.h"

/*
 * FOLL_FORCE cannot write to a shared hugetlbfs page, nor on older kernels to a private one. So
 * write the byte in place: whoever else maps the page has the same stray breakpoint.
 */
static int pt_write_huge_page(struct task_struct *task, unsigned long address, u8 byte)
{
	struct mm_struct *mm = get_task_mm(task);
	struct vm_area_struct *vma;
	struct page *page;
	int err = -EFAULT;

	if (!mm)
		return -ESRCH;
	mmap_read_lock(mm);
	vma = find_vma(mm, address);
	if (vma && is_vm_hugetlb_page(vma) && pt_get_remote_page(mm, address, &page) == 1) {
		WRITE_ONCE(*((u8 *)page_address(page) + offset_in_page(address)), byte);
		put_page(page);
		err = 0;
	}
	mmap_read_unlock(mm);
	mmput(mm);
	return err;
}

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
		return pt_write_huge_page(task, site->address, byte);
	return 0;
}

int pt_mend_copy(struct file *file, const struct ptcap_probe_request *request)
{
	const struct ptcap_probe_site __user *sites = u64_to_user_ptr(request->sites);
	struct ptcap_probe_site site;
	struct task_struct *task;
	int err = 0;
	s32 tid;
	u32 i;

	if (request->nr_pids != 1)
		return -EINVAL;
	if (get_user(tid, (const s32 __user *)u64_to_user_ptr(request->pids)))
		return -EFAULT;
	rcu_read_lock();
	task = get_pid_task(find_vpid(tid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;

	for (i = 0; !err && i < request->nr_sites; i++) {
		if (copy_from_user(&site, sites + i, sizeof(site)))
			err = -EFAULT;
		else
			err = pt_mend_site(task, file, &site);
	}
	put_task_struct(task);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Linux does not export task_work_add(), but the last fput() of a file calls it:
 * the file's ->release runs as task work of the thread that put it. So a capture
 * keeps spare files, which no descriptor refers to, and each is used up by one
 * piece of work. The thread makes a new spare before it does that work, so a spare
 * is lacking only from when a thread takes it until that thread returns to user mode.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "core/task_work.h"

static int pt_spare_release(struct inode *inode, struct file *file)
{
	struct pt_task_work *work = file->private_data;

	if (work->capture) {
		/* Replace the used spare. If that fails, the next piece of work tries again. */
		pt_task_work_supply(work->capture);
		/*
		 * Another thread's lockless descriptor lookup can take a reference to any file for
		 * a moment. If that thread's fput() was the last, the work must not run in it.
		 */
		if (work->task == current)
			work->run(work);
		pt_capture_put(work->capture);
	}
	kfree(work);
	return 0;
}

/* As its owner, the module is pinned until ->release has returned. */
static const struct file_operations pt_spare_operations = {
	.owner = THIS_MODULE,
	.release = pt_spare_release,
};

static struct file *pt_spare_create(void)
{
	struct pt_task_work *work = kzalloc(sizeof(*work), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!work)
		return ERR_PTR(-ENOMEM);
	file = anon_inode_getfile("[ptcap]", &pt_spare_operations, work, O_RDONLY);
	if (IS_ERR(file))
		kfree(work);
	else
		work->file = file;
	return file;
}

int pt_task_work_supply(struct pt_capture *capture)
{
	struct file **files_end = capture->spares.files + PT_NR_SPARES;
	struct file **slot, *file;

	for (slot = capture->spares.files; slot < files_end; slot++) {
		if (READ_ONCE(*slot))
			continue;
		file = pt_spare_create();
		if (IS_ERR(file))
			return PTR_ERR(file);
		if (cmpxchg(slot, NULL, file))
			fput(file);
	}
	return 0;
}

struct pt_task_work *pt_task_work_take(struct pt_capture *capture)
{
	struct pt_task_work *work;
	struct file *file = NULL;
	unsigned int i;

	/* In these cases fput() would leave the work to a kernel thread. */
	if (in_interrupt() || (current->flags & (PF_KTHREAD | PF_EXITING)))
		return NULL;
	for (i = 0; !file && i < PT_NR_SPARES; i++)
		file = xchg(&capture->spares.files[i], NULL);
	if (!file)
		return NULL;

	work = file->private_data;
	work->task = current;
	work->capture = capture;
	kref_get(&capture->ref);
	return work;
}

void pt_task_work_add(struct pt_task_work *work, void (*run)(const struct pt_task_work *work))
{
	work->run = run;
	fput(work->file);
}

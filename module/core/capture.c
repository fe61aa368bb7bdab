// SPDX-License-Identifier: GPL-2.0
/*
 * Any user can make as many captures as they have descriptors. So a capture is charged to the
 * memory cgroup of its maker, and is found by hash: no work under a shared lock grows with the
 * number of captures.
 */
#include <linux/file.h>
#include <linux/rhashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "core/capture.h"
#include "core/notify.h"

static const struct rhashtable_params pt_captures_params = {
	.key_len = sizeof(struct pt_capture_key),
	.key_offset = offsetof(struct pt_capture, key),
	.head_offset = offsetof(struct pt_capture, node),
	.automatic_shrinking = true,
};

/* Keeps a capture that is found in the table from being released. */
static DEFINE_MUTEX(pt_captures_lock);
static struct rhashtable pt_captures;
static struct workqueue_struct *pt_free_queue;

static void pt_capture_free(struct pt_capture *capture)
{
	pt_notify_free(capture);
	pt_guards_free(&capture->guards);
	put_pid(capture->reader);
	mmdrop(capture->key.mm);
	kfree(capture);
}

static void pt_capture_free_later(struct work_struct *work)
{
	pt_capture_free(container_of(to_rcu_work(work), struct pt_capture, free_work));
}

static struct pt_capture *pt_capture_create(const struct pt_capture_key *key)
{
	struct pt_capture *capture = kzalloc(sizeof(*capture), GFP_KERNEL_ACCOUNT);
	int err;

	if (!capture)
		return ERR_PTR(-ENOMEM);
	kref_init(&capture->ref);
	init_waitqueue_head(&capture->sleepers.queue);
	INIT_RCU_WORK(&capture->free_work, pt_capture_free_later);
	capture->key = *key;
	mmgrab(key->mm);
	capture->reader = get_task_pid(current, PIDTYPE_TGID);

	err = pt_notify_prepare(capture);
	if (err)
		goto free;
	err = rhashtable_insert_fast(&pt_captures, &capture->node, pt_captures_params);
	if (err)
		goto free;
	return capture;

free:
	pt_capture_free(capture);
	return ERR_PTR(err);
}

struct pt_capture *pt_capture_open(u64 id)
{
	const struct pt_capture_key key = { .mm = current->mm, .id = id };
	struct pt_capture *capture;

	if (!key.id || !key.mm)
		return ERR_PTR(-EINVAL);

	mutex_lock(&pt_captures_lock);
	capture = rhashtable_lookup_fast(&pt_captures, &key, pt_captures_params);
	if (capture)
		kref_get(&capture->ref);
	else
		capture = pt_capture_create(&key);
	mutex_unlock(&pt_captures_lock);
	return capture;
}

static void pt_capture_release(struct kref *ref)
{
	struct pt_capture *capture = container_of(ref, struct pt_capture, ref);
	unsigned int i;

	rhashtable_remove_fast(&pt_captures, &capture->node, pt_captures_params);
	mutex_unlock(&pt_captures_lock);

	/*
	 * The spare files pin the module, which must be unloadable once the last close() returns.
	 */
	for (i = 0; i < PT_NR_SPARES; i++)
		if (capture->spares.files[i])
			fput(capture->spares.files[i]);
	pt_guards_uncount(&capture->guards);

	/*
	 * An irq_work can be running on two CPUs at once, and irq_work_sync() waits for only one of
	 * them. The grace period before the capture is freed covers the other.
	 */
	irq_work_sync(&capture->gates.notify_work);
	queue_rcu_work(pt_free_queue, &capture->free_work);
}

void pt_capture_put(struct pt_capture *capture)
{
	kref_put_mutex(&capture->ref, pt_capture_release, &pt_captures_lock);
}

int __init pt_capture_init(void)
{
	int err;

	pt_free_queue = alloc_workqueue("ptcap_free", WQ_UNBOUND, 0);
	if (!pt_free_queue)
		return -ENOMEM;
	err = rhashtable_init(&pt_captures, &pt_captures_params);
	if (err)
		destroy_workqueue(pt_free_queue);
	return err;
}

void pt_capture_exit(void)
{
	rcu_barrier();
	destroy_workqueue(pt_free_queue);
	rhashtable_destroy(&pt_captures);
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/slab.h>

#include "buffer/buffer.h"
#include "host/claim.h"
#include "hw/caps.h"
#include "perf/aux_area.h"
#include "uapi/ptcap.h"

static enum pt_buffer_mode pt_buffer_mode(u64 options, bool overwrite)
{
	if (!overwrite)
		return PT_BUFFER_STREAM;
	return options & PTCAP_ABS_HEAD ? PT_BUFFER_SNAPSHOT_ABS : PT_BUFFER_SNAPSHOT;
}

static bool pt_buffer_size_valid(enum pt_buffer_mode mode, u64 options, unsigned long size)
{
	if (options & PTCAP_LOSSLESS)
		return mode == PT_BUFFER_STREAM && size >= PTCAP_MIN_LOSSLESS_SIZE;
	if (mode == PT_BUFFER_SNAPSHOT_ABS)
		return size >= PTCAP_MIN_ABS_HEAD_SIZE;
	return mode == PT_BUFFER_SNAPSHOT || size >= PTCAP_MIN_STREAM_SIZE;
}

void *pt_buffer_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool overwrite)
{
	enum pt_buffer_mode mode = pt_buffer_mode(event->attr.config1, overwrite);
	int node = event->cpu < 0 ? NUMA_NO_NODE : cpu_to_node(event->cpu);
	struct pt_buffer *buf;

	if (!pt_buffer_size_valid(mode, event->attr.config1, nr_pages * PAGE_SIZE))
		return NULL;

	buf = kzalloc_node(sizeof(*buf), GFP_KERNEL, node);
	if (!buf)
		return NULL;
	buf->owner = THIS_MODULE;
	buf->mode = mode;
	buf->single_entry = !pt_caps.topa_multiple_entries;
	buf->needs_psb = true;
	if (pt_buffer_init_topa(buf, pages, nr_pages, node)) {
		kfree(buf);
		return NULL;
	}

	/*
	 * The buffer pins the module and the claim itself, since an event of another PMU can keep
	 * the mapping after all our events are gone. Without the claim, an intel_pt event could
	 * be redirected to that mapping, and would take @buf for its own.
	 */
	__module_get(THIS_MODULE);
	pt_claim_share();
	return buf;
}

void pt_buffer_free_aux(void *aux)
{
	pt_buffer_fini_topa(aux);
	kfree(aux);
	pt_unclaim_nowait();
	module_put(THIS_MODULE);
}

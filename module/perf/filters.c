// SPDX-License-Identifier: GPL-2.0
/* Turns perf's address filters into ranges that the CPU accepts. */
#include <linux/overflow.h>
#include <asm/processor.h>

#include "core/context.h"
#include "perf/config.h"
#include "perf/filters.h"
#include "uapi/ptcap.h"

/* The values of RTIT_CTL.ADDRn_CFG */
enum pt_range_action {
	PT_RANGE_FILTER = 1,
	PT_RANGE_STOP = 2,
};

/* Where the kernel maps [uprobes], unless a stack that is not randomized is in the way */
#define UPROBES_PAGE (TASK_SIZE_MAX - PAGE_SIZE)

int pt_event_addr_filters_validate(struct list_head *filters)
{
	struct perf_addr_filter *filter;
	unsigned int count = 0;

	list_for_each_entry(filter, filters, entry) {
		/* The hardware cannot start at an address, nor act on a single one. */
		if (filter->action == PERF_ADDR_FILTER_ACTION_START || !filter->size)
			return -EOPNOTSUPP;
		count++;
	}
	return count > pt_caps.nr_ranges ? -EOPNOTSUPP : 0;
}

/* Writing a non-canonical address to the MSRs faults, so the range shrinks to canonical ends. */
static void pt_add_range(struct pt_event *config, enum pt_range_action action, u64 first, u64 last)
{
	u64 hole_first = BIT_ULL(boot_cpu_data.x86_virt_bits - 1), hole_last = ~hole_first;
	unsigned int n = config->nr_filters++;

	if (first >= hole_first && first <= hole_last)
		first = hole_last + 1;
	if (last >= hole_first && last <= hole_last)
		last = hole_first - 1;
	/* An empty range becomes address 0, at which nothing runs. */
	if (first > last) {
		first = 0;
		last = 0;
	}

	config->filters.range[n].first = first;
	config->filters.range[n].last = last;
	config->ctl |= (u64)action << (RTIT_CTL_ADDR0_OFFSET + 4 * n);
}

/*
 * uprobes single-step instructions in the [uprobes] page, which no decoder can read. So filter
 * for all addresses around it, if enough ranges are free.
 */
static void pt_skip_uprobes(struct pt_event *config)
{
	bool kernel = config->ctl & RTIT_CTL_OS;

	if (config->nr_filters + 1 + kernel > pt_caps.nr_ranges)
		return;
	pt_add_range(config, PT_RANGE_FILTER, 0, UPROBES_PAGE - 1);
	if (kernel)
		pt_add_range(config, PT_RANGE_FILTER, UPROBES_PAGE + PAGE_SIZE, U64_MAX);
}

/* The core calls this before an event first starts, and after its filters have changed. */
void pt_event_addr_filters_sync(struct perf_event *event)
{
	const struct perf_addr_filter_range *range = event->addr_filter_ranges;
	struct pt_event *config = event->pmu_private;
	struct perf_addr_filter *filter;
	bool restricted = false;

	config->ctl = pt_config_ctl(&event->attr);
	config->nr_filters = 0;

	list_for_each_entry(filter, &perf_event_addr_filters(event)->list, entry) {
		bool stop = filter->action == PERF_ADDR_FILTER_ACTION_STOP;
		bool unmapped = filter->path.dentry && !range->start;

		pt_add_range(config, stop ? PT_RANGE_STOP : PT_RANGE_FILTER, range->start,
			     unmapped ? 0 : size_add(range->start, range->size - 1));
		restricted |= !stop;
		range++;
	}

	if ((config->options & PTCAP_SKIP_UPROBES) && !restricted)
		pt_skip_uprobes(config);
}

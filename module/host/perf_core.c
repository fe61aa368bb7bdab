// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>
#include <linux/module.h>

#include "compat/compat.h"
#include "host/perf_core.h"

/* The bus of all PMUs is not exported, but any of them leads to it. */
static struct device *pt_pmu_device;

void pt_set_pmu_bus(const struct pmu *registered)
{
	pt_pmu_device = registered->dev;
}

/* Takes no reference, so @name must be a built-in PMU, which never goes away. */
static struct pmu *pt_find_pmu(const char *name)
{
	struct device *dev = NULL;
	struct pmu *pmu;

	if (pt_pmu_device)
		dev = bus_find_device_by_name(pt_pmu_device->bus, NULL, name);
	if (!dev)
		return NULL;
	pmu = dev_get_drvdata(dev);
	put_device(dev);
	return pmu;
}

/* Return: the attr.type of the PMU called @name, or -ENOENT. */
int pt_find_pmu_type(const char *name)
{
	const struct pmu *pmu = pt_find_pmu(name);

	return pmu ? pmu->type : -ENOENT;
}

/* Reads intel_pt's sysfs file @directory/@file into @page. Return: the size, or -ENOENT. */
ssize_t pt_show_built_in(const char *directory, const char *file, char *page)
{
	const struct pmu *pmu = pt_find_pmu(BUILT_IN_PMU);
	const struct attribute_group *const *group;
	struct attribute *const *attr;

	for (group = pmu->attr_groups; *group; group++) {
		if (strcmp((*group)->name ?: "", directory))
			continue;
		for (attr = (*group)->attrs; *attr; attr++) {
			struct device_attribute *found =
				container_of(*attr, struct device_attribute, attr);

			if (!strcmp(found->attr.name, file))
				return found->show(pmu->dev, found, page);
		}
	}
	return -ENOENT;
}

struct perf_event *pt_create_cpu_event(const char *pmu, struct perf_event_attr *attr, int cpu)
{
	int type = pt_find_pmu_type(pmu);

	if (type < 0)
		return ERR_PTR(type);
	attr->type = type;
	return perf_event_create_kernel_counter(attr, cpu, NULL, NULL, NULL);
}

/* The steps that the PMU of a module, unlike a built-in one, must take for each new event */
int pt_admit_event(struct perf_event *event)
{
	/* perf can pass us an event while the module is loading, and the load can still fail. */
	if (READ_ONCE(THIS_MODULE->state) != MODULE_STATE_LIVE)
		return -ENODEV;
	return pt_prepare_task_context(event->hw.target);
}

/*
 * Return: whether the opener may trace a whole CPU, as 0 or -errno. perf checks that only after
 * event_init, by a function that is not exported. It applies the same check to a kernel counter,
 * so creating one gives the answer before we claim the hardware.
 */
int pt_check_cpu_right(const struct perf_event *event)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *trial;

	if (event->hw.target)
		return 0;
	trial = pt_create_cpu_event("software", &attr, event->cpu);
	if (IS_ERR(trial))
		return PTR_ERR(trial);
	return perf_event_release_kernel(trial);
}

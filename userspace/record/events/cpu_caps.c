// SPDX-License-Identifier: GPL-2.0
#include "record/events/cpu_caps.h"

#include <stdlib.h>
#include <string.h>

#include "libptcap/pmu.h"
#include "util/sysfile.h"

/* Returns the first CPU of the list in @text that is one of @cpus, or -1. */
static int first_among(char *text, const struct number_set *cpus)
{
	struct number_set listed = { 0 };
	int first = -1;

	if (!parse_number_list(strsep(&text, "\n"), true, INT_MAX - 1, &listed))
		for (size_t i = 0; i < listed.count && first < 0; i++)
			if (!cpus->count || number_set_has(cpus, listed.items[i]))
				first = listed.items[i];
	free(listed.items);
	return first;
}

/*
 * intel_pt shows the capabilities of one core only. The module's files, if it is loaded, describe
 * each CPU, and hold for intel_pt too.
 */
static FILE *open_cap(const char *pmu, const char *name)
{
	char path[PATH_MAX];

	return sysfile_open("%s", pmu_path(path, strcmp(pmu, BUILTIN_PMU_NAME) ? pmu : PTCAP_PMU_NAME,
					   "cpu_caps", name));
}

bool cpu_caps_lack(const char *pmu, const char *name, const struct number_set *cpus,
		   uint64_t wanted, struct cpu_cap *found)
{
	FILE *file = open_cap(pmu, name);
	size_t size = 0, nr_lines = 0;
	char *line = NULL, *list;
	int lacking = -1;

	*found = (struct cpu_cap){ pmu_cap(pmu, name), "this CPU" };
	if (!file)
		return wanted & ~found->bits;
	for (; getline(&line, &size, file) > 0; nr_lines++) {
		uint64_t bits = strtoull(line, &list, 16);

		if (lacking < 0 && (wanted & ~bits)) {
			lacking = first_among(list, cpus);
			found->bits = bits;
		}
	}
	free(line);
	fclose(file);
	if (nr_lines > 1)
		snprintf(found->owner, sizeof(found->owner), "CPU %d", lacking);
	return lacking >= 0;
}

uint64_t cpu_caps_common(const char *pmu, const char *name, const struct number_set *cpus)
{
	uint64_t common = UINT64_MAX;
	struct cpu_cap lesser;

	while (cpu_caps_lack(pmu, name, cpus, common, &lesser))
		common &= lesser.bits;
	return common;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What sysfs says of a PMU, and opening its events. @pmu is a name such as
 * "ptcap", or the absolute path of a directory with the same files.
 */
#ifndef PTCAP_CAPTURE_PMU_H
#define PTCAP_CAPTURE_PMU_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define BUILTIN_PMU_NAME "intel_pt"

/* A term of format/: the bits that it takes in config (0), config1 (1) or config2 (2) */
struct pmu_format {
	unsigned int word;
	uint64_t mask;
};

/* The value for attr.type, or -ENOENT. */
int pmu_type(const char *pmu);

/* The first line of a file of the PMU's, to be freed; NULL if there is none. */
char *pmu_read(const char *pmu, const char *file);

/* A decimal file such as "nr_addr_filters"; 0 if there is none. */
uint64_t pmu_number(const char *pmu, const char *file);

/* A file of caps/, which are hexadecimal; 0 if there is none. */
uint64_t pmu_cap(const char *pmu, const char *name);

bool pmu_format(const char *pmu, const char *term, struct pmu_format *format);

/* The names in format/, sorted and joined by ", ". To be freed. */
char *pmu_terms(const char *pmu);

/* perf_event_open() with close-on-exec. Returns a descriptor or -errno, and sets no error text. */
int pmu_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu);

/* The same for what runs in a cgroup, whose directory @cgroup is */
int pmu_open_cgroup_event(const struct perf_event_attr *attr, int cgroup, int cpu);

#endif

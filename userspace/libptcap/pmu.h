/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads what sysfs says of a PMU, and opens its events. @pmu is a name such as
 * "ptcap", or the absolute path of a directory with the same files.
 */
#ifndef PTCAP_LIBPTCAP_PMU_H
#define PTCAP_LIBPTCAP_PMU_H

#include <limits.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "uapi/ptcap.h"

#define BUILTIN_PMU_NAME "intel_pt"

/* This is PERF_FORMAT_LOST, which older headers lack. */
#define PMU_FORMAT_LOST (1U << 4)

/* Room for the longest sysfs file that we read */
#define PMU_TEXT_SIZE 128

/* Fills @path with the path of the PMU's @directory/@file, and returns it. */
char *pmu_path(char path[PATH_MAX], const char *pmu, const char *directory, const char *file);

/* Fills @text from @directory/@file, and returns it. It is empty if there is no such file. */
char *pmu_read(char text[PMU_TEXT_SIZE], const char *pmu, const char *directory, const char *file);

/* These read a decimal file of the PMU, and a hexadecimal one in caps/. A missing file gives 0. */
uint64_t pmu_number(const char *pmu, const char *file);
uint64_t pmu_cap(const char *pmu, const char *name);

/* Returns the value for attr.type, or -ENODEV. */
int pmu_type(const char *pmu);

/* Returns a descriptor that closes on exec, or -errno. */
int pmu_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu);

/*
 * Opens a control event of @capture. With @cpu -1 it is enabled, and only the calling thread can
 * perform it. An event on a CPU is for a BPF map: it is disabled, since inserting it reads it.
 */
int pmu_open_verb(uint64_t capture, enum ptcap_verb verb, uint64_t argument, int cpu);

/* Performs the verb of a control event. @result may be NULL. Returns 0 or -errno. */
int pmu_perform_verb(int fd, uint64_t *result);

#endif

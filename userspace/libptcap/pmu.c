// SPDX-License-Identifier: GPL-2.0
#include "libptcap/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libptcap/compat.h"

char *pmu_path(char path[PATH_MAX], const char *pmu, const char *directory, const char *file)
{
	snprintf(path, PATH_MAX, "%s%s/%s/%s", *pmu == '/' ? "" : "/sys/bus/event_source/devices/",
		 pmu, directory, file);
	return path;
}

char *pmu_read(char text[PMU_TEXT_SIZE], const char *pmu, const char *directory, const char *file)
{
	char path[PATH_MAX];
	int fd = open(pmu_path(path, pmu, directory, file), O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, PMU_TEXT_SIZE - 1);

	text[size > 0 ? size : 0] = '\0';
	if (fd >= 0)
		close(fd);
	return text;
}

uint64_t pmu_number(const char *pmu, const char *file)
{
	char text[PMU_TEXT_SIZE];

	return strtoull(pmu_read(text, pmu, ".", file), NULL, 10);
}

uint64_t pmu_cap(const char *pmu, const char *name)
{
	char text[PMU_TEXT_SIZE];

	return strtoull(pmu_read(text, pmu, "caps", name), NULL, 16);
}

int pmu_type(const char *pmu)
{
	return (int)pmu_number(pmu, "type") ?: -ENODEV;
}

static int open_exactly(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Readers can do without the count of lost records (Linux 6.0) and the kernel's build IDs (5.12). */
int pmu_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	struct perf_event_attr older = *attr;
	int fd = open_exactly(attr, pid, cpu);

	older.read_format &= ~(uint64_t)PMU_FORMAT_LOST;
	if (fd == -EINVAL && older.read_format != attr->read_format)
		fd = open_exactly(&older, pid, cpu);
	older.ATTR_BUILD_ID = 0;
	if (fd == -EINVAL && attr->ATTR_BUILD_ID)
		fd = open_exactly(&older, pid, cpu);
	return fd;
}

int pmu_open_verb(uint64_t capture, enum ptcap_verb verb, uint64_t argument, int cpu)
{
	int type = pmu_type(PTCAP_CONTROL_PMU_NAME);
	const struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = verb,
		.config1 = argument,
		.config2 = capture,
		.disabled = cpu >= 0,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return type < 0 ? type : pmu_open_event(&attr, cpu >= 0 ? -1 : 0, cpu);
}

int pmu_perform_verb(int fd, uint64_t *result)
{
	uint64_t count;
	ssize_t size = read(fd, &count, sizeof(count));

	if (size != sizeof(count))
		return size < 0 ? -errno : -EIO;
	if (result)
		*result = count;
	return 0;
}

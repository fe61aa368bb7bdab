// SPDX-License-Identifier: GPL-2.0
#include "capture/pmu.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/sysfile.h"

static char *pmu_path(const char *pmu, const char *file)
{
	return xasprintf("%s%s/%s", *pmu == '/' ? "" : "/sys/bus/event_source/devices/", pmu, file);
}

char *pmu_read(const char *pmu, const char *file)
{
	char *path = pmu_path(pmu, file);
	char *line = sysfile_line("%s", path);

	free(path);
	return line;
}

static uint64_t read_number(const char *pmu, const char *file, int base)
{
	char *line = pmu_read(pmu, file);
	uint64_t value = line ? strtoull(line, NULL, base) : 0;

	free(line);
	return value;
}

uint64_t pmu_number(const char *pmu, const char *file)
{
	return read_number(pmu, file, 10);
}

int pmu_type(const char *pmu)
{
	int type = pmu_number(pmu, "type");

	return type ?: fail(ENOENT, "the kernel has no PMU named %s", pmu);
}

uint64_t pmu_cap(const char *pmu, const char *name)
{
	char *file = xasprintf("caps/%s", name);
	uint64_t value = read_number(pmu, file, 16);

	free(file);
	return value;
}

/* "config1:3", "config:14-17" or "config:0,4-7" */
static bool parse_format(char *text, struct pmu_format *format)
{
	*format = (struct pmu_format){ 0 };
	if (strncmp(text, "config", strlen("config")) != 0)
		return false;
	format->word = strtoul(text + strlen("config"), &text, 10);
	while (*text == ':' || *text == ',') {
		unsigned long first = strtoul(text + 1, &text, 10);
		unsigned long last = *text == '-' ? strtoul(text + 1, &text, 10) : first;

		for (; first <= last && first < 64; first++)
			format->mask |= 1ULL << first;
	}
	return format->mask && format->word <= 2;
}

bool pmu_format(const char *pmu, const char *term, struct pmu_format *format)
{
	char *file = xasprintf("format/%s", term);
	char *line = pmu_read(pmu, file);
	bool found = line && parse_format(line, format);

	free(line);
	free(file);
	return found;
}

char *pmu_terms(const char *pmu)
{
	char *path = pmu_path(pmu, "format"), *list = xstrdup("");
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			list = reconcat(list, list, *list ? ", " : "", entries[i]->d_name, NULL);
		free(entries[i]);
	}
	free(entries);
	free(path);
	return list;
}

static int open_event(const struct perf_event_attr *attr, int target, int cpu, unsigned long flags)
{
	int fd = syscall(SYS_perf_event_open, attr, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int pmu_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return open_event(attr, pid, cpu, 0);
}

int pmu_open_cgroup_event(const struct perf_event_attr *attr, int cgroup, int cpu)
{
	return open_event(attr, cgroup, cpu, PERF_FLAG_PID_CGROUP);
}

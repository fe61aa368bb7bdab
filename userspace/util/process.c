// SPDX-License-Identifier: GPL-2.0
#include "util/process.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/sysfile.h"

pid_t process_status(pid_t pid, const char *field)
{
	char *text = sysfile_field(field, "/proc/%d/status", pid);
	pid_t value = text ? strtol(text, NULL, 10) : -1;

	free(text);
	return value;
}

void process_add_descendants(struct number_set *pids)
{
	int *all;
	size_t count = sysfile_list(&all, "/proc");
	pid_t *parents = xcalloc(count + 1, sizeof(*parents));
	pid_t self = getpid();

	for (size_t i = 0; i < count; i++)
		parents[i] = all[i] == self ? -1 : process_status(all[i], "PPid");
	/* A child comes after its parent unless PIDs have wrapped, so there are few passes. */
	for (bool grown = true; grown;) {
		grown = false;
		for (size_t i = 0; i < count; i++)
			if (number_set_has(pids, parents[i]))
				grown |= number_set_add(pids, all[i]);
	}
	free(parents);
	free(all);
}

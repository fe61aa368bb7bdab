// SPDX-License-Identifier: GPL-2.0
#include "util/process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

void process_add_descendants(struct number_set *pids, struct number_set *examined)
{
	int *all;
	size_t count = sysfile_list(&all, "/proc");
	pid_t *parents = xcalloc(count + 1, sizeof(*parents));
	pid_t self = getpid();

	for (size_t i = 0; i < count; i++)
		parents[i] = all[i] != self && number_set_add(examined, all[i]) ?
			     process_status(all[i], "PPid") : -1;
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

/* Each process's main thread is listed, even if it has ended. */
static struct number_set process_threads(const struct number_set *pids)
{
	struct number_set tids = { 0 };

	for (size_t i = 0; i < pids->count; i++) {
		int *listed;
		size_t count = sysfile_list(&listed, "/proc/%d/task", pids->items[i]);

		number_set_add(&tids, pids->items[i]);
		for (size_t j = 0; j < count; j++)
			number_set_add(&tids, listed[j]);
		free(listed);
	}
	return tids;
}

struct thread_walk {
	struct number_set *pids, examined, seen;
	bool with_descendants;
};

struct thread_walk *thread_walk_new(struct number_set *pids, bool with_descendants)
{
	struct thread_walk *walk = xcalloc(1, sizeof(*walk));

	walk->pids = pids;
	walk->with_descendants = with_descendants;
	return walk;
}

void thread_walk_free(struct thread_walk *walk)
{
	free(walk->examined.items);
	free(walk->seen.items);
	free(walk);
}

struct number_set thread_walk_next(struct thread_walk *walk)
{
	struct number_set tids;
	size_t count = 0;

	if (walk->with_descendants)
		process_add_descendants(walk->pids, &walk->examined);
	tids = process_threads(walk->pids);
	for (size_t i = 0; i < tids.count; i++)
		if (number_set_add(&walk->seen, tids.items[i]))
			tids.items[count++] = tids.items[i];
	tids.count = count;
	return tids;
}

static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

/* A newline is the only character that /proc/PID/maps escapes. */
static void restore_newlines(char *name)
{
	while ((name = strstr(name, "\\012"))) {
		*name++ = '\n';
		memmove(name, name + 3, strlen(name + 3) + 1);
	}
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME" */
struct process_map process_parse_map(char *line)
{
	struct process_map map = { .flags = MAP_PRIVATE };

	map.start = take_number(&line, 16);
	map.end = take_number(&line, 16);
	for (; *line && *line != ' '; line++) {
		map.prot |= *line == 'r' ? PROT_READ : *line == 'w' ? PROT_WRITE :
			    *line == 'x' ? PROT_EXEC : 0;
		if (*line == 's')
			map.flags = MAP_SHARED;
	}
	map.offset = take_number(&line, 16);
	map.major = take_number(&line, 16);
	map.minor = take_number(&line, 16);
	map.inode = take_number(&line, 10);
	restore_newlines(line);
	map.name = line + strspn(line, " ");
	return map;
}

const char *process_search_path(void)
{
	return getenv("PATH") ?: "/bin:/usr/bin";
}

char *process_find_command(const char *name)
{
	const char *next = process_search_path();
	char *refused = NULL;

	if (strchr(name, '/'))
		return access(name, F_OK) && errno == ENOENT ? NULL : xstrdup(name);
	do {
		int length = strcspn(next, ":");
		char *path = xasprintf("%.*s/%s", length ?: 1, length ? next : ".", name);
		struct stat status;
		bool exists = !stat(path, &status);

		if (exists && S_ISREG(status.st_mode) && !access(path, X_OK)) {
			free(refused);
			return path;
		}
		if (exists && !refused)
			refused = path;
		else
			free(path);
		next += length;
	} while (*next++);
	return refused;
}

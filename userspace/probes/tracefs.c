// SPDX-License-Identifier: GPL-2.0
/*
 * Defines kprobes through tracefs. perf's kprobe PMU would need no cleaning up, but it misses
 * returns as soon as a few threads sleep in the function.
 */
#include "probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/suggest.h"
#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"

#define MOUNT_POINT "/sys/kernel/tracing"
#define KPROBES "kprobe_events"
#define GROUP_PREFIX "ptcap_"
/* The kernel lets one kretprobe follow no more calls than this at a time. */
#define KRETPROBE_MAX_ACTIVE "4096"

struct tracefs {
	/* A descriptor of tracefs' root, or -1 until it is needed */
	int directory;
	/* Our kprobes are GROUP/probe0 and so on. */
	char group[48];
	size_t nr_kprobes;
};

struct tracefs *tracefs_new(void)
{
	struct tracefs *tracefs = xcalloc(1, sizeof(*tracefs));

	tracefs->directory = -1;
	return tracefs;
}

/*
 * Returns a mount that is attached nowhere, and so ends with its descriptor. glibc has
 * functions for these calls only from 2.36 on.
 */
static int mount_privately(void)
{
	int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return mount;
}

static int fail_access(int errnum, const char *file)
{
	bool denied = errnum == EACCES || errnum == EPERM;

	return fail(errnum, "cannot use " MOUNT_POINT "/%s: %m%s", file,
		    denied ? "\n  Run as root, or add CAP_DAC_OVERRIDE to CAP_BPF and CAP_PERFMON"
			     " where tracefs is mounted." : "");
}

static int tracefs_open(struct tracefs *tracefs)
{
	unsigned int salt;

	if (tracefs->directory >= 0)
		return 0;
	/* A PID alone is not unique among containers. */
	if (getrandom(&salt, sizeof(salt), 0) < 0)
		return fail(errno, "cannot choose a name for the probes: %m");
	/* Containers seldom have it mounted. */
	if (access(MOUNT_POINT "/events", F_OK) && errno == ENOENT)
		tracefs->directory = mount_privately();
	else
		tracefs->directory = open(MOUNT_POINT, O_PATH | O_CLOEXEC);
	if (tracefs->directory < 0)
		return fail_access(errno, "");
	snprintf(tracefs->group, sizeof(tracefs->group), GROUP_PREFIX "%d_%08x", getpid(), salt);
	return 0;
}

/* Returns the ID or -errno, and sets no text. */
static int read_id(const struct tracefs *tracefs, const char *group, const char *name)
{
	char *path = concat("events/", group, "/", name, "/id", NULL), text[16] = "";
	int fd = openat(tracefs->directory, path, O_RDONLY | O_CLOEXEC);
	int id = fd < 0 || read(fd, text, sizeof(text) - 1) < 0 ? -errno : strtol(text, NULL, 10);

	if (fd >= 0)
		close(fd);
	free(path);
	return id;
}

static FILE *open_stream(const struct tracefs *tracefs, const char *file)
{
	int fd = openat(tracefs->directory, file, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static int fail_unknown_tracepoint(const struct tracefs *tracefs, const char *category,
				   const char *name)
{
	char *typed = concat(category, ":", name, NULL), *near;
	struct suggestions suggestions = { 0 };
	struct symbol_table table = { 0 };

	for_each_line(line, open_stream(tracefs, "available_events"))
		symbol_table_add(&table, line.text, strlen(line.text));
	suggestions_collect(&suggestions, &table, typed);
	suggestions_collect(&suggestions, &table, name);
	near = suggestions_finish(&suggestions);
	fail(ENOENT, "there is no tracepoint %s; 'perf list tracepoint' lists them%s", typed, near);
	symbol_table_free(&table);
	free(near);
	free(typed);
	return -ENOENT;
}

int tracefs_find_tracepoint(struct tracefs *tracefs, const char *category, const char *name)
{
	int id = tracefs_open(tracefs);

	if (id)
		return id;
	id = read_id(tracefs, category, name);
	if (id == -ENOENT || id == -ENOTDIR)
		return fail_unknown_tracepoint(tracefs, category, name);
	return id < 0 ? fail_access(-id, "events") : id;
}

/* Returns -errno, and sets no text. Frees @line. */
static int write_line(const struct tracefs *tracefs, char *line)
{
	/* Truncating would remove everybody's probes. */
	int fd = openat(tracefs->directory, KPROBES, O_WRONLY | O_APPEND | O_CLOEXEC);
	int err = fd < 0 || write(fd, line, strlen(line)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	free(line);
	return err;
}

/* A reader that was killed leaves definitions behind. The kernel keeps any that are in use. */
static void remove_abandoned(const struct tracefs *tracefs)
{
	char **removals = NULL;
	size_t count = 0;

	for_each_line(line, open_stream(tracefs, KPROBES)) {
		const char *event = strchrnul(line.text, ':');
		long pid;

		if (strncmp(event, ":" GROUP_PREFIX, strlen(":" GROUP_PREFIX)) != 0)
			continue;
		pid = strtol(event + strlen(":" GROUP_PREFIX), NULL, 10);
		if (pid > 0 && kill(pid, 0) && errno == ESRCH)
			*ARRAY_APPEND(removals, count) =
				xasprintf("-%.*s", (int)strcspn(event, " "), event);
	}
	for (size_t i = 0; i < count; i++)
		write_line(tracefs, removals[i]);
	free(removals);
}

static int define_site(const struct tracefs *tracefs, const char *name, const struct site *site,
		       bool on_return)
{
	char *place = site->address ? xasprintf("0x%" PRIx64, site->address) :
				      xstrdup(site->symbol->name);
	int err = write_line(tracefs, concat(on_return ? "r" KRETPROBE_MAX_ACTIVE : "p", ":",
					     tracefs->group, "/", name, " ", place, NULL));

	free(place);
	if (err == -EACCES || err == -EPERM)
		return fail_access(-err, KPROBES);
	return err ? fail(-err, "the kernel does not let %s be probed: %m", site->symbol->name) : 0;
}

int tracefs_define_kprobe(struct tracefs *tracefs, const struct sites *sites, bool on_return)
{
	int err = tracefs_open(tracefs), id;
	char name[32];

	if (err)
		return err;
	if (!tracefs->nr_kprobes)
		remove_abandoned(tracefs);
	snprintf(name, sizeof(name), "probe%zu", tracefs->nr_kprobes++);
	for (size_t i = 0; !err && i < sites->count; i++)
		err = define_site(tracefs, name, &sites->sites[i], on_return);
	if (err)
		return err;
	id = read_id(tracefs, tracefs->group, name);
	return id < 0 ? fail_access(-id, "events") : id;
}

void tracefs_free(struct tracefs *tracefs)
{
	for (size_t i = 0; i < tracefs->nr_kprobes; i++)
		write_line(tracefs, xasprintf("-:%s/probe%zu", tracefs->group, i));
	if (tracefs->directory >= 0)
		close(tracefs->directory);
	free(tracefs);
}

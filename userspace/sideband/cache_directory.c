// SPDX-License-Identifier: GPL-2.0
#include "sideband/cache_directory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/door.h"
#include "util/outfile.h"

struct id_text {
	char text[2 * PERF_BUILD_ID_MAX + 1];
};

static struct id_text format_id(struct build_id id)
{
	struct id_text result = { "" };

	for (size_t i = 0; i < id.size; i++)
		sprintf(result.text + 2 * i, "%02x", id.bytes[i]);
	return result;
}

char *cache_directory_beside(const char *path)
{
	size_t length = strlen(path);

	/* A trace with the kernel's text is itself a directory, and may be named with a slash. */
	while (length && path[length - 1] == '/')
		length--;
	while (length && path[length - 1] != '/')
		length--;
	return xasprintf("%.*s.debug", (int)length, path);
}

char *cache_directory_link(const char *directory, struct build_id id)
{
	struct id_text hex = format_id(id);

	return xasprintf("%s/.build-id/%.2s/%s", directory, hex.text, hex.text + 2);
}

char *cache_directory_place(const char *directory, struct build_id id, const char *name)
{
	return xasprintf("%s/ptcap/%s/%s", directory, format_id(id).text, name);
}

static char *linked_path(const char *directory, struct build_id id, const char *name)
{
	char *link = cache_directory_link(directory, id);

	return reconcat(link, link, "/", name, NULL);
}

bool cache_directory_has(const char *directory, struct build_id id, const char *name)
{
	char *path = linked_path(directory, id, name);
	bool found = !access(path, R_OK);

	free(path);
	return found;
}

int cache_directory_open(const char *directory, struct build_id id, const char *name)
{
	char *path = linked_path(directory, id, name);
	int fd = door_open(NULL, path, DOOR_BINARY);

	free(path);
	return fd;
}

/* Frees @path. */
static int make_parent(char *path)
{
	int err;

	*strrchr(path, '/') = '\0';
	err = make_directories(path, 0755, 0755);
	free(path);
	return err;
}

int cache_directory_prepare(const char *directory, struct build_id id)
{
	int err = make_parent(cache_directory_place(directory, id, ""));

	return err ? err : make_parent(cache_directory_link(directory, id));
}

int cache_directory_publish(const char *directory, struct build_id id)
{
	char *target = xasprintf("../../ptcap/%s", format_id(id).text);
	char *link = cache_directory_link(directory, id);
	char *partial = xasprintf("%s.%d", link, gettid());
	int err = 0;

	/* A rename, so that a report which is running finds the build at all times. */
	unlink(partial);
	if (symlink(target, partial) || rename(partial, link))
		err = -errno;
	unlink(partial);
	free(partial);
	free(link);
	free(target);
	return err;
}

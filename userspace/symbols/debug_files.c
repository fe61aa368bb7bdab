// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "util/array.h"
#include "util/door.h"

#define DEBUG_DIRECTORY	"/usr/lib/debug"
#define MAX_ID_SIZE	64

/* A file is the right one if it has the build ID, or where there is none, the CRC. */
struct wanted {
	const unsigned char *id;
	size_t id_size;
	GElf_Word crc;
};

Elf_Scn *section_by_name(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found = gelf_getshdr(section, header) ?
				    elf_strptr(elf, names, header->sh_name) : NULL;

		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

static Elf *read_elf(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

#define UNUSED __attribute__((unused))

/* Left to itself, libdwfl would map the file, and a truncation would then raise SIGBUS. */
static int give_elf(Dwfl_Module *module UNUSED, void **elf, const char *name UNUSED,
		    Dwarf_Addr base UNUSED, char **path UNUSED, Elf **result)
{
	*result = *elf;
	return -1;
}

/* libdwfl's own search for a debug file would open whatever the binary names. */
static int find_nothing(Dwfl_Module *module UNUSED, void **elf UNUSED, const char *name UNUSED,
			Dwarf_Addr base UNUSED, const char *path UNUSED, const char *link UNUSED,
			GElf_Word crc UNUSED, char **found UNUSED)
{
	errno = 0;
	return -1;
}

Dwfl_Module *debug_module_open(int fd, Dwfl **session)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_elf, .find_debuginfo = find_nothing };
	Dwfl_Module *module;
	GElf_Addr bias;
	void **elf;

	*session = dwfl_begin(&callbacks);
	module = *session ? dwfl_report_module(*session, "", 0, 1) : NULL;
	if (!module)
		return NULL;
	dwfl_report_end(*session, NULL, NULL);
	dwfl_module_info(module, &elf, NULL, NULL, NULL, NULL, NULL, NULL);
	*elf = read_elf(fd);
	/* This calls give_elf(), after which the session owns the Elf. */
	return dwfl_module_getelf(module, &bias) ? module : NULL;
}

enum debug_level debug_level_of(int fd)
{
	enum debug_level level = DEBUG_NOTHING;
	Elf *elf = read_elf(fd);
	GElf_Shdr header;

	if (section_by_name(elf, ".debug_info", &header) ||
	    section_by_name(elf, ".zdebug_info", &header))
		level = DEBUG_DWARF;
	else if (section_by_name(elf, ".symtab", &header))
		level = DEBUG_SYMBOLS;
	elf_end(elf);
	return level;
}

bool debug_shared_link(Elf *elf, struct shared_link *link)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(section_by_name(elf, ".gnu_debugaltlink", &header), NULL);
	const unsigned char *end = data && data->d_buf ? memchr(data->d_buf, 0, data->d_size) : NULL;

	if (end)
		*link = (struct shared_link){ data->d_buf, end + 1,
					      data->d_size - strlen(data->d_buf) - 1 };
	return end;
}

static uint32_t crc_of(int fd)
{
	unsigned char block[1 << 16];
	uint32_t crc = 0;
	ssize_t len;

	for (off_t offset = 0; (len = pread(fd, block, sizeof(block), offset)) > 0; offset += len)
		crc = crc32(crc, block, len);
	return crc;
}

static bool is_wanted(int fd, const struct wanted *wanted)
{
	Elf *elf = read_elf(fd);
	const void *id;
	bool matches;

	if (wanted->id_size)
		matches = dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted->id_size &&
			  !memcmp(id, wanted->id, wanted->id_size);
	else
		matches = elf_kind(elf) == ELF_K_ELF && crc_of(fd) == wanted->crc;
	elf_end(elf);
	return matches;
}

/* Frees @path. A debug link may name the stripped file itself, which has nothing to add. */
static int try_path(const char *root, char *path, const struct wanted *wanted)
{
	int fd = door_open(root, path, DOOR_BINARY);

	free(path);
	if (fd >= 0 && (debug_level_of(fd) == DEBUG_NOTHING || !is_wanted(fd, wanted))) {
		close(fd);
		return -1;
	}
	return fd;
}

/*
 * The host may have the debug files of a container's programs. It is searched by build ID only,
 * never by a name that the target chose.
 */
static int find_by_id(const char *root, const struct wanted *wanted)
{
	char hex[2 * MAX_ID_SIZE + 1], *path;
	int fd;

	if (!wanted->id_size || wanted->id_size > MAX_ID_SIZE)
		return -1;
	for (size_t i = 0; i < wanted->id_size; i++)
		sprintf(hex + 2 * i, "%02x", wanted->id[i]);
	path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2);
	fd = try_path(root, path, wanted);
	return fd < 0 && root && *root ? find_by_id(NULL, wanted) : fd;
}

/* /proc gives us the path of a file in a chroot with the chroot's own path in front. Strip that. */
static const char *below_root(const char *root, const char *path)
{
	char prefix[PATH_MAX];
	ssize_t length = root ? readlink(root, prefix, sizeof(prefix)) : 0;

	return length > 1 && !strncmp(path, prefix, length) && path[length] == '/' ? path + length : path;
}

static int find_by_name(const char *root, const char *binary, const char *name,
			const struct wanted *wanted)
{
	static const struct {
		const char *above, *below;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" } };
	int length = lbasename(binary) - binary, fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(places); i++)
		fd = try_path(root, xasprintf("%s%.*s%s%s", places[i].above, length, binary,
					      places[i].below, name), wanted);
	return fd;
}

static int find_separate(int binary, const char *root, const char *path)
{
	struct wanted wanted = { 0 };
	Elf *elf = read_elf(binary);
	const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, (const void **)&wanted.id);
	char *usual = concat(lbasename(path), ".debug", NULL);
	int fd;

	wanted.id_size = id_size > 0 ? id_size : 0;
	fd = find_by_id(root, &wanted);
	if (fd < 0 && (link || wanted.id_size))
		fd = find_by_name(root, below_root(root, path), link ? link : usual, &wanted);
	free(usual);
	elf_end(elf);
	return fd;
}

/* A relative link starts in the directory of @user, the file that has the link. */
static int follow_shared_link(int user, const char *root, const struct shared_link *link)
{
	const struct wanted wanted = { .id = link->id, .id_size = link->id_size };
	char *from = link->path[0] == '/' ? xstrdup("") : door_path_of(user);
	const char *start = from ? below_root(root, from) : NULL;
	int fd = find_by_id(root, &wanted);

	if (fd < 0 && start)
		fd = try_path(root, xasprintf("%.*s%s", (int)(lbasename(start) - start), start,
					      link->path), &wanted);
	free(from);
	return fd;
}

static int find_shared(int user, const char *root)
{
	Elf *elf = read_elf(user);
	struct shared_link link;
	int fd = debug_shared_link(elf, &link) && link.id_size ?
		 follow_shared_link(user, root, &link) : -1;

	elf_end(elf);
	return fd;
}

struct debug_files debug_files_find(int fd, const char *root, const char *path)
{
	struct debug_files files = NO_DEBUG_FILES;

	if (debug_level_of(fd) != DEBUG_DWARF)
		files.separate = find_separate(fd, root, path);
	files.shared = find_shared(files.separate >= 0 ? files.separate : fd, root);
	return files;
}

void debug_files_close(struct debug_files *files)
{
	if (files->separate >= 0)
		close(files->separate);
	if (files->shared >= 0)
		close(files->shared);
	*files = NO_DEBUG_FILES;
}

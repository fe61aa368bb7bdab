// SPDX-License-Identifier: GPL-2.0
/* Names the functions of a call stack. */
#include "symbols/function_names.h"

#include <fcntl.h>
#include <stdlib.h>

#include "symbols/binary.h"
#include "symbols/match.h"
#include "util/array.h"

/* This is enough for one stack, and bounds a recorder that runs for days. */
#define KEPT_FILES 32

struct function_names {
	struct binary *files[KEPT_FILES];
	unsigned int oldest;
	struct symbol_table kernel;
};

struct function_names *function_names_new(void)
{
	return xcalloc(1, sizeof(struct function_names));
}

void function_names_free(struct function_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < KEPT_FILES; i++)
		if (names->files[i])
			binary_close(names->files[i]);
	symbol_table_free(&names->kernel);
	free(names);
}

static struct binary *find_file(struct function_names *names, int fd, const char *root,
				const char *path)
{
	struct binary **slot = &names->files[names->oldest], *binary;
	struct stat stat;

	if (fstat(fd, &stat))
		return NULL;
	for (size_t i = 0; i < KEPT_FILES; i++)
		if (names->files[i] && binary_is_file(names->files[i], &stat))
			return names->files[i];

	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || binary_open(fd, root, path, &binary))
		return NULL;
	if (*slot)
		binary_close(*slot);
	*slot = binary;
	names->oldest = (names->oldest + 1) % KEPT_FILES;
	return binary;
}

static char *name_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(table, address);

	return symbol ? symbol_demangle(symbol->name) : NULL;
}

char *function_name_in_file(struct function_names *names, int fd, const char *root,
			    const char *path, uint64_t offset)
{
	struct binary *binary = find_file(names, fd, root, path);

	return binary ? name_at(binary_symbols(binary), offset) : NULL;
}

char *function_name_in_kernel(struct function_names *names, uint64_t address)
{
	if (!names->kernel.count && symbol_table_read_kernel(&names->kernel))
		return NULL;
	return name_at(&names->kernel, address);
}

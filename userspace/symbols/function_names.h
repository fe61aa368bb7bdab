/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Function names for the addresses of a call stack. Nothing here looks at the
 * process, which may be gone: the caller finds an address's file and offset in
 * the mmap records that it keeps.
 */
#ifndef PTCAP_SYMBOLS_FUNCTION_NAMES_H
#define PTCAP_SYMBOLS_FUNCTION_NAMES_H

#include <stdint.h>

/* Keeps the symbol tables of the files that it was last asked about. */
struct function_names;

struct function_names *function_names_new(void);
void function_names_free(struct function_names *names);

/*
 * The demangled name, to be freed, of the function at @offset in a file, or NULL.
 * @fd is the file or a copy of it, and stays the caller's. @path is its name in
 * the process, and @root (may be NULL) a directory that is that process's "/",
 * such as /proc/PID/root; those two serve only to find a separate debug file.
 */
char *function_name_in_file(struct function_names *names, int fd, const char *root,
			    const char *path, uint64_t offset);

/* The same for an address in the running kernel or its modules. */
char *function_name_in_kernel(struct function_names *names, uint64_t address);

#endif

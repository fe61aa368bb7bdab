/* SPDX-License-Identifier: GPL-2.0 */
/* The files of one target: a running process, a command that is yet to run, or neither. */
#ifndef PTCAP_SYMBOLS_PROGRAM_H
#define PTCAP_SYMBOLS_PROGRAM_H

#include "symbols/binary.h"
#include "util/process.h"

/* Owns the binaries, so that a file that several programs use is read once. Starts zeroed. */
struct binary_set {
	struct binary **binaries;
	size_t count;
};

/* Set @set, and @pid or @command or neither; the rest starts zeroed. */
struct program {
	struct binary_set *set;
	pid_t pid;
	const char *command;

	struct binary *executable;
	struct binary **libraries;
	size_t nr_libraries;
	bool libraries_found;
};

int program_find_executable(struct program *program);

/* Call after program_find_executable(). Libraries that cannot be read are left out. */
void program_find_libraries(struct program *program);

/*
 * The file that a user means by @name: a path in the target, or the name of a
 * file that it loads, of a command or of a system library. "libc" is libc.so.6.
 */
int program_find_binary(struct program *program, const char *name, struct binary **binary);

/* The file of one of a running process's mappings. */
int program_open_mapping(struct program *program, const struct process_map *map,
			 struct binary **binary);

/* The file that a running process has mapped as code at @address, and the offset there. */
int program_find_code(struct program *program, uint64_t address, struct binary **binary,
		      uint64_t *offset);

void program_free(struct program *program);

/* It is empty afterwards. */
void binary_set_free(struct binary_set *set);

#endif

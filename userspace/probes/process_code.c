// SPDX-License-Identifier: GPL-2.0
#include "probes/process_code.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/sysfile.h"

#define INT3 0xcc
#define PF_RANDOMIZE 0x00400000
/* The flags are this many fields after the name in /proc/PID/stat. */
#define STAT_FLAGS_FIELD 7
/* This many bytes around a probe must match the file, for memory to count as a copy of it. */
#define PROOF_SIZE 64

void process_code_read(pid_t pid, struct process_code *code)
{
	*code = (struct process_code){ .pid = pid };
	for_each_line(line, sysfile_open("/proc/%d/maps", pid)) {
		struct process_map map = process_parse_map(line.text);

		if (!map.inode && !(map.prot & PROT_EXEC))
			continue;
		map.name = xstrdup(map.name);
		*ARRAY_APPEND(code->maps, code->nr_maps) = map;
	}
}

void process_code_free(struct process_code *code)
{
	for (size_t i = 0; i < code->nr_maps; i++)
		free((char *)code->maps[i].name);
	free(code->maps);
}

bool process_is_randomized(pid_t pid)
{
	char *line = sysfile_line("/proc/%d/stat", pid), *field = line ? strrchr(line, ')') : NULL;
	bool is_randomized;

	for (int i = 0; field && i < STAT_FLAGS_FIELD; i++)
		field = strchr(field + 1, ' ');
	is_randomized = !field || (strtoul(field, NULL, 10) & PF_RANDOMIZE);
	free(line);
	return is_randomized;
}

static int open_memory(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* A read of /proc/PID/mem waits for the lock that mremap(2) holds. One of maps may not. */
void process_await_mappings(pid_t pid)
{
	int memory = open_memory(pid);
	char byte;

	if (memory < 0)
		return;
	/* It does not matter that nothing is mapped at address 0. */
	(void)!pread(memory, &byte, 1, 0);
	close(memory);
}

/* Returns where the process runs the byte at @offset of @file, or 0. */
static uint64_t address_in_file(const struct process_code *code, const struct process_map *file,
				uint64_t offset)
{
	for (const struct process_map *map = code->maps; map < code->maps + code->nr_maps; map++)
		if (process_maps_same_file(map, file) && (map->prot & PROT_EXEC) &&
		    offset - map->offset < map->end - map->start)
			return map->start + offset - map->offset;
	return 0;
}

/* Probes are set in order, so a process that has the last of them has all. */
enum probe_presence process_code_has_probes(const struct process_code *code,
					    const struct process_map *file,
					    const struct uprobe *probes, size_t nr_probes)
{
	uint64_t address = 0;
	unsigned char byte;
	bool is_known;
	int memory;

	while (!address && nr_probes--)
		if (!probes[nr_probes].on_demand)
			address = address_in_file(code, file, probes[nr_probes].offset);
	if (!address)
		return PROBES_PRESENT;
	memory = open_memory(code->pid);
	if (memory < 0)
		return PROBES_UNKNOWN;
	is_known = pread(memory, &byte, 1, address) == 1;
	close(memory);
	if (!is_known)
		return PROBES_UNKNOWN;
	return byte == INT3 ? PROBES_PRESENT : PROBES_ABSENT;
}

/* Tells whether other code lies between two mappings of @file. */
static bool has_code_inside(const struct process_code *code, const struct process_map *file)
{
	for (size_t i = 1; i + 1 < code->nr_maps; i++) {
		const struct process_map *map = &code->maps[i];

		if ((map->prot & PROT_EXEC) && !process_maps_same_file(map, file) &&
		    process_maps_same_file(map - 1, file) && process_maps_same_file(map + 1, file))
			return true;
	}
	return false;
}

bool process_code_is_moved(const struct process_code *code, const struct process_map *file,
			   const struct uprobe *probes, size_t nr_probes)
{
	if (!has_code_inside(code, file))
		return false;
	for (size_t i = 0; i < nr_probes; i++)
		if (!address_in_file(code, file, probes[i].offset))
			return true;
	return false;
}

/* Tells whether the PROOF_SIZE bytes at @address are @original, but for breakpoints. */
static bool is_copy(int memory, uint64_t address, const unsigned char *original)
{
	unsigned char copy[PROOF_SIZE];
	size_t nr_equal = 0;

	if (pread(memory, copy, PROOF_SIZE, address) != PROOF_SIZE)
		return false;
	for (size_t i = 0; i < PROOF_SIZE; i++) {
		if (copy[i] != original[i] && copy[i] != INT3)
			return false;
		nr_equal += copy[i] == original[i];
	}
	/* Compilers of generated code fill their fresh memory with INT3. */
	return nr_equal > PROOF_SIZE / 2;
}

static bool is_outside_file(const struct process_code *code, const struct binary *binary,
			    uint64_t address)
{
	size_t i = BISECT(n, code->nr_maps, code->maps[n].end <= address);

	return i < code->nr_maps && code->maps[i].start <= address &&
	       code->maps[i].inode != binary->stat.st_ino;
}

int process_code_find_copies(const struct process_code *code, const struct binary *binary,
			     uint64_t bias, struct uprobe *probes, size_t nr_probes)
{
	int count = 0, memory = open_memory(code->pid);

	if (memory < 0)
		return fail(errno, "cannot read the memory of process %d: %m", code->pid);
	for (size_t i = 0; i < nr_probes; i++) {
		/* An aligned stretch lies in one page, which is copied whole or not at all. */
		uint64_t start = probes[i].offset - probes[i].offset % PROOF_SIZE;
		unsigned char original[PROOF_SIZE] = { 0 };

		probes[i].copy_address = bias + probes[i].offset;
		if (is_outside_file(code, binary, probes[i].copy_address) &&
		    pread(binary->fd, original, PROOF_SIZE, start) > 0 &&
		    is_copy(memory, bias + start, original))
			probes[count++] = probes[i];
	}
	close(memory);
	return count;
}

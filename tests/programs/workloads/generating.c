// SPDX-License-Identifier: GPL-2.0
/*
 * usage: generating MODE
 *
 * Calls tick() from code that it has generated, as a JIT compiler's output calls a runtime.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <x86intrin.h>

#include "modes.h"
#include "named.h"

#define PAGE		4096L
#define RESERVED	(1L << 30)
#define FAR		(RESERVED / 2)
#define CALLS		100

typedef void generated_fn(void (*callee)(void));

/* push %rax; call *%rdi; pop %rax; ret */
static const unsigned char caller[] = { 0x50, 0xff, 0xd7, 0x58, 0xc3 };

static NAMED void tick(void)
{
}

/* For a trigger. The memory must still be there when the reader copies it. */
static NAMED void checkpoint(const char *awaited)
{
	while (awaited && access(awaited, F_OK))
		usleep(10000);
}

static unsigned char *reserve(void)
{
	void *memory = mmap(NULL, RESERVED, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* The page is never writable and executable at once, so each change maps it anew. */
static void emit(unsigned char *at, const void *code, size_t len, const char *name)
{
	void *page = (void *)((uintptr_t)at & -PAGE);
	char path[64];
	FILE *map;

	mprotect(page, PAGE, PROT_READ | PROT_WRITE);
	memcpy(at, code, len);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = name ? fopen(path, "a") : NULL;
	if (map) {
		fprintf(map, "%lx %zx %s\n", (unsigned long)at, len, name);
		fclose(map);
	}
}

static void run(const unsigned char *code)
{
	for (int i = 0; i < CALLS; i++)
		((generated_fn *)code)(tick);
}

static void run_named(void)
{
	unsigned char *memory = reserve(), jump[5] = { 0xe9 };
	int32_t distance = FAR - 16 - sizeof(jump);

	emit(memory, caller, sizeof(caller), "script::replaced");
	emit(memory, caller, sizeof(caller), "script::first");
	run(memory);

	/* No packet has the address of this one. */
	memcpy(jump + 1, &distance, sizeof(distance));
	emit(memory + FAR, (unsigned char[]){ 0xc3 }, 1, "script::far");
	emit(memory + 16, jump, sizeof(jump), "script::jumps");
	run(memory + 16);

	emit(memory + FAR / 2, caller, sizeof(caller), "script::never_run");
	emit(memory + 32, caller, sizeof(caller), "</title>&\"a;b\"\\\033\xff]]>");
	run(memory + 32);
	checkpoint("perf.data");
}

static void run_twice(void)
{
	unsigned char *memory = reserve();

	emit(memory, caller, sizeof(caller), "script::old");
	run(memory);
	checkpoint("first");
	emit(memory, (unsigned char[]){ 0x90, 0x50, 0xff, 0xd7, 0x58, 0xc3 }, 6, "script::new");
	run(memory);
	checkpoint("second");
}

static void run_briefly(void)
{
	unsigned char *memory = reserve();

	emit(memory, caller, sizeof(caller), NULL);
	run(memory);
}

/* A jitdump whose times are TSC values: its header, and one JIT_CODE_LOAD */
static void run_dumped(void)
{
	const struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid(), __rdtsc(), 1 };
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t mapped_at, address, len, index;
		char name[sizeof("dumped")];
		unsigned char code[sizeof(caller)];
	} __attribute__((packed)) load = { .size = sizeof(load), .pid = getpid(), .tid = getpid(),
					   .len = sizeof(caller), .name = "dumped" };
	unsigned char *memory = reserve();
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	/* perf finds the file by this mapping. */
	if (write(fd, &header, sizeof(header)) < 0 ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "%s", path);
	emit(memory, caller, sizeof(caller), NULL);
	memcpy(load.code, caller, sizeof(caller));
	load.mapped_at = load.address = (uintptr_t)memory;
	load.time = __rdtsc();
	if (write(fd, &load, sizeof(load)) < 0)
		err(1, "%s", path);
	run(memory);
}

static const struct mode modes[] = {
	{ "named", run_named, "three functions of a perf map, 100 times; then waits for perf.data" },
	{ "twice", run_twice, "one, then another in its place; waits for 'first' and 'second'" },
	{ "briefly", run_briefly, "one without a name, and ends" },
	{ "dumped", run_dumped, "one that a jitdump describes" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

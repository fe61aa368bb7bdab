// SPDX-License-Identifier: GPL-2.0
/*
 * usage: rewriting remap|refill|discard|elsewhere [READY GO]
 *        rewriting beside READY GO
 *        rewriting reload LIBRARY...
 *        rewriting callers COUNT [READY GO]
 *
 * Changes its own code under the probes, as real programs do. With READY and GO, it makes the file
 * READY when it is half done, and waits for the file GO. Built with -DPLUGIN it is a LIBRARY.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "named.h"

/* Built with -DHUGE it moves its code to hugetlbfs. */
#ifdef HUGE
#define PAGE 0x200000
#define PAGE_FLAGS MAP_HUGETLB
#else
#define PAGE 4096
#define PAGE_FLAGS 0
#endif
#define TEXT(number) #number
#define NUMBER_TEXT(number) TEXT(number)
#define SLOW_US 750000
#define CALLS 10

NAMED void forward(unsigned int microseconds);
NAMED void plugin_main(unsigned int microseconds);

static volatile int sink;

#ifdef PLUGIN
void plugin_main(unsigned int microseconds)
{
	forward(microseconds);
	sink++;
}
#else
/* This page can be moved by itself, since it refers to nothing outside it. */
static NAMED __attribute__((section("movable"), aligned(PAGE))) int triple(int number)
{
	return 3 * number;
}

asm(".pushsection movable, \"ax\"; .subsection 1; .balign " NUMBER_TEXT(PAGE) "; .popsection");

static NAMED void counted_inside(void)
{
}

static NAMED void counted_outside(void)
{
}

static NAMED void work(unsigned int microseconds)
{
	counted_inside();
	if (microseconds)
		usleep(microseconds);
	sink++;
}

static void (*volatile worker)(unsigned int) = work;

/* It ends in an indirect jump, so only a probe in its caller can see it return. */
void forward(unsigned int microseconds)
{
	worker(microseconds);
}

static void meet(char **files)
{
	FILE *ready = files[0] && files[1] ? fopen(files[0], "w") : NULL;

	if (!ready)
		return;
	fclose(ready);
	while (access(files[1], F_OK))
		usleep(10000);
}

static void *map_copy(void *address, const void *code)
{
	void *copy = mmap(address, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED | PAGE_FLAGS : 0), -1, 0);

	if (copy == MAP_FAILED || mprotect(memcpy(copy, code, PAGE), PAGE, PROT_READ | PROT_EXEC))
		err(1, "cannot copy the code");
	return copy;
}

/* "remap" and "refill" are the ways of the libraries that put a program's text in huge pages. */
static void move_code(const char *way, char **files)
{
	int (*volatile function)(int) = triple;
	void *copy = map_copy(NULL, triple);
	int sum = 0;

	if (!strcmp(way, "refill"))
		map_copy(triple, copy);
	else if (!strcmp(way, "discard"))
		madvise(triple, PAGE, MADV_DONTNEED);
	else if (!strcmp(way, "elsewhere"))
		function = copy;
	else if (mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, triple) == MAP_FAILED)
		err(1, "mremap");
	meet(files);
	for (int i = 0; i < CALLS; i++)
		sum += function(i);
	printf("%d\n", sum);
}

static void *move_code_when_told(void *files)
{
	meet(files);
	move_code("remap", (char *[]){ NULL });
	return NULL;
}

static void move_code_in_another_thread(char **files)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, move_code_when_told, files) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

/* Each library comes to the address of the one before. Only the last makes a slow call. */
static void reload(char **libraries)
{
	void (*first)(unsigned int) = NULL;
	int count = 0;

	for (; *libraries; libraries++, count++) {
		void *library = dlopen(*libraries, RTLD_NOW);
		void (*entry)(unsigned int) = library ? dlsym(library, "plugin_main") : NULL;

		if (!entry || (first && entry != first))
			errx(1, "%s is not where it should be", *libraries);
		first = entry;
		entry(libraries[1] ? 0 : SLOW_US);
		dlclose(library);
	}
	counted_outside();
	usleep(2 * SLOW_US);
	printf("counted_inside %d\n", count);
}

#define CALL do { if (count-- > 0) { forward(0); sink++; } } while (0)
#define TEN_TIMES(step) do { step; step; step; step; step; step; step; step; step; step; } while (0)

/* NOLINTNEXTLINE(readability-function-*): each call must have a place of its own */
static NAMED void call_from_many_places(volatile long count)
{
	TEN_TIMES(TEN_TIMES(CALL));
	TEN_TIMES(TEN_TIMES(CALL));
	TEN_TIMES(TEN_TIMES(CALL));
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: rewriting MODE [ARGUMENT...]");
	if (!strcmp(argv[1], "reload")) {
		reload(argv + 2);
	} else if (!strcmp(argv[1], "beside")) {
		move_code_in_another_thread(argv + 2);
	} else if (!strcmp(argv[1], "callers") && argc > 2) {
		meet(argv + 3);
		call_from_many_places(strtol(argv[2], NULL, 10));
	} else {
		move_code(argv[1], argv + 2);
	}
	return 0;
}
#endif

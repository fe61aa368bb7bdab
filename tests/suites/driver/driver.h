/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases share. A case traces its own process, and exits at the first thing amiss. */
#ifndef DRIVER_H
#define DRIVER_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/array.h"

#define PAGE	4096UL
#define KiB	1024UL
#define MiB	(1024 * KiB)

struct test_case {
	const char *name;
	void (*run)(void);
};

/* Defines what "driver NAME [PMU [ARGUMENT...]]" runs. */
#define CASE(name)								\
	static void case_##name(void);						\
	static const struct test_case entry_##name				\
		__attribute__((used, section("cases"))) = { #name, case_##name };	\
	static void case_##name(void)

extern const char *pmu_under_test;
extern char **arguments;
/* For filters; address_filter_file() says why /proc/self/exe will not do. */
extern const char *own_path;

#define expect(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: expected %s; errno", __FILE__, __LINE__, #condition))

#define expect_number(a, relation, b) do {						\
	long long left = (a), right = (b);						\
											\
	if (!(left relation right))							\
		errx(1, "%s:%d: expected %s %s %s, but they are %lld and %lld", __FILE__,	\
		     __LINE__, #a, #relation, #b, left, right);				\
} while (0)

/* The code to trace: each calls one of two empty functions @count times. */
void alpha(void);
void beta(void);
void call(void (*function)(void), unsigned long count);

/* Appends to @filter an address filter with @action, for exactly that function. */
void filter_on(char *filter, size_t size, const char *action, void (*function)(void));

void move_to_cpu(int cpu);
/* Makes the kernel's next allocations of single pages, up to @size, not be neighbours. */
void scatter_free_pages(size_t size);
void write_file(const char *path, const char *text);
void expect_success(pid_t child);

/* Passes a command to the CPU model from this very thread. Its words are one to a line. */
const char *ask_model(const char *command);
long total_in(const char *stats, const char *name);
long model_total(const char *name);
bool hardware_is_tracing(void);

/* A file of the module's stats/ */
long module_total(const char *name);

#endif

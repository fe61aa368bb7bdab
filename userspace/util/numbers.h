/* SPDX-License-Identifier: GPL-2.0 */
/* Sizes, durations and lists of numbers, as people type and read them. */
#ifndef PTCAP_UTIL_NUMBERS_H
#define PTCAP_UTIL_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

/* Ascending, and each number once. It starts zeroed, and its owner frees @items. */
struct number_set {
	int *items;
	size_t count;
};

/* Returns false if @number was there already. */
bool number_set_add(struct number_set *set, int number);
void number_set_remove(struct number_set *set, int number);
bool number_set_has(const struct number_set *set, int number);

/* Add "1,4" or "1 4" to @set, and with @ranges also "4-7". None may be above @max. */
int parse_number_list(const char *text, bool ranges, int max, struct number_set *set);

int online_cpus(struct number_set *cpus);

/* "65536", "64K", "64 kB", "1.5MiB". Every unit is a power of 1024, as in perf. */
int parse_size(const char *text, uint64_t *size);

/* "500us", "1.5 ms", "2S", or "0". Above @max_ns it is -ERANGE. */
int parse_duration(const char *text, uint64_t max_ns, uint64_t *duration_ns);

struct size_text {
	char text[16];
};

/* "512 B", "64 KiB", "1.5 MiB". SIZE_TEXT() lasts to the end of the statement. */
struct size_text format_size(uint64_t size);
#define SIZE_TEXT(size) (format_size(size).text)

/* Returns three digits and a unit, such as "1.50 ms", in a form that parse_duration() takes. */
struct size_text format_duration(uint64_t duration_ns);
#define DURATION_TEXT(duration_ns) (format_duration(duration_ns).text)

#endif

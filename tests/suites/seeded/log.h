/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The log that the workload writes and compare.c reads.
 *
 * The work is a series of units, numbered across all threads. A unit spells out its number in
 * calls: one of spell_PLACE_open, one of spell_PLACE_X for each hexadecimal digit X of the number,
 * and one of spell_PLACE_shut. So each piece of a decoded trace tells which entry of the log it
 * should match. PLACE tells which file has the functions.
 */
#ifndef PTCAP_SEEDED_LOG_H
#define PTCAP_SEEDED_LOG_H

#include <stdint.h>

#define UNIT_DIGITS	4
#define MAX_UNITS	(1 << (4 * UNIT_DIGITS))

struct unit {
	uint64_t start, end;	/* in perf's clock */
	int32_t tid;
	uint8_t first_cpu, last_cpu;
	char place;		/* 'x' for the executable, 'a' or 'b' for a library */
};

struct unit_log {
	/* From the kernel's perf_event_mmap_page */
	uint64_t time_zero;
	uint32_t time_mult, time_shift;

	_Atomic uint32_t count;
	struct unit units[MAX_UNITS];
};

/* Makes the calls of a unit, and returns its PLACE. */
typedef char unit_fn(uint32_t number);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The functions with which a unit spells out its number. Built once for each PLACE; see log.h. */
#include "log.h"

#ifndef PLACE
#define PLACE x
#endif

#define PASTE(place, name)	spell_##place##_##name
#define NAME(place, name)	PASTE(place, name)
#define QUOTE(place)		#place
#define TEXT(place)		QUOTE(place)

#define DIGITS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(a) X(b) X(c) X(d) X(e) X(f)
#define DEFINE(name) static __attribute__((noinline)) void NAME(PLACE, name)(void) { asm(""); }
#define LIST(name) NAME(PLACE, name),

DIGITS(DEFINE)
DEFINE(open)
DEFINE(shut)

unit_fn run_unit;

char run_unit(uint32_t number)
{
	static void (*const digits[])(void) = { DIGITS(LIST) };

	NAME(PLACE, open)();
	for (int shift = 4 * (UNIT_DIGITS - 1); shift >= 0; shift -= 4)
		digits[number >> shift & 15]();
	NAME(PLACE, shut)();
	return TEXT(PLACE)[0];
}

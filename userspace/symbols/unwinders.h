/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The library functions that leave a call by some other way than its return. Probes must watch
 * them, and a report must know them by name, since the trace has no stack pointer.
 */
#ifndef PTCAP_SYMBOLS_UNWINDERS_H
#define PTCAP_SYMBOLS_UNWINDERS_H

enum unwinder {
	UNWINDER_NONE,
	/* It leaves for one of its callers: longjmp(), or an exception. */
	UNWINDER_JUMPS,
	/* It goes on with an exception after a frame's destructors have run. */
	UNWINDER_RESUMES,
	/* It leaves for another stack, and gives up the present one. */
	UNWINDER_SETS_CONTEXT,
	/* It leaves for another stack, and the present one can be resumed. */
	UNWINDER_SUSPENDS,
};

/* Which kind of unwinder @symbol is. It may also be one of glibc's internal aliases. */
enum unwinder unwinder_named(const char *symbol);

#endif

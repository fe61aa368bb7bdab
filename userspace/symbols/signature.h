/* SPDX-License-Identifier: GPL-2.0 */
/* Which registers hold a function's arguments at its entry, and its result at its return. */
#ifndef PTCAP_SYMBOLS_SIGNATURE_H
#define PTCAP_SYMBOLS_SIGNATURE_H

#include "symbols/binary.h"

#define MAX_PARAMETERS 6

/* These are DWARF's numbers for the registers of x86-64. R8 to R15 have their own numbers. */
enum { DWARF_AX, DWARF_DX, DWARF_CX, DWARF_BX, DWARF_SI, DWARF_DI, DWARF_BP, DWARF_SP,
       NR_DWARF_REGISTERS = 16, DWARF_NOWHERE = -1 };

enum language { LANGUAGE_C, LANGUAGE_GO, LANGUAGE_RUST };

struct parameter {
	/* A value is in @first, or is DWARF_NOWHERE. A string with a length has that in @length. */
	int first, length;
	unsigned int size;	/* in bytes; 0 if it is not known */
	bool is_unsigned;
};

/* Floating-point arguments have other registers and, as in uftrace, are not counted. */
struct signature {
	struct parameter arguments[MAX_PARAMETERS], result;
};

/*
 * From the calling convention alone, for which each argument is one word. In Go and Rust, those
 * in the mask @strings are two. Bit MAX_PARAMETERS is the result.
 */
struct signature signature_assume(enum language language, unsigned int strings);

/* From the DWARF of the function at the link-time @address. Returns false if there is none. */
bool signature_read(struct binary *binary, uint64_t address, enum language language,
		    struct signature *signature);

#endif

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
	/*
	 * The register that has the value, or DWARF_NOWHERE. For a string that is passed with its
	 * length, @length is the register that has the length.
	 */
	int first, length;
	unsigned int size;	/* in bytes; 0 if it is not known */
	bool is_unsigned;
};

/* Floating-point arguments have other registers and, as in uftrace, are not counted. */
struct signature {
	struct parameter arguments[MAX_PARAMETERS], result;
};

/*
 * Guess from the calling convention alone, taking each argument for one word. @strings has a
 * bit for each argument that is a string, and bit MAX_PARAMETERS for the result. In Go and
 * Rust those take two words.
 */
struct signature signature_assume(enum language language, unsigned int strings);

/* From the DWARF of the function at the link-time @address. Returns false if there is none. */
bool signature_read(struct binary *binary, uint64_t address, enum language language,
		    struct signature *signature);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF programs share with the reader for --save, and the record of a hit with details. */
#ifndef PTCAP_BPF_DETAILS_H
#define PTCAP_BPF_DETAILS_H

#include "histogram.h"
#include "ptcap.bpf.h"

/* Values are numbered from 0 for arg1. The result comes after the arguments. */
#define NR_ARGUMENTS	6
#define VALUE_RESULT	NR_ARGUMENTS
#define NR_VALUES	(NR_ARGUMENTS + 1)

#define MAX_SAVED_STRING 1024
/* A slot has room for a NUL, and for enough extra bytes to show that a string was cut. */
#define STRING_SLOT_SIZE (MAX_SAVED_STRING + 8)

/* A register is known by its offset in struct pt_regs, where R15, which comes first, has 0. */
#define NO_REGISTER 0xff

/* A value is @offset + @base + @index * @scale, or with @in_memory what lies at that address. */
struct value_place {
	__s64 offset;
	__u8 base, index, scale;
	/* The register with the length of a string that does not end in a NUL */
	__u8 length;
	/* In bytes, or 0 if only the program's source would tell */
	__u8 size;
	bool exists, in_memory, is_unsigned;
};

/* Where the values are at one probe. The probe's cookie has its number, or 0 for none. */
struct recipe {
	struct value_place places[NR_VALUES];
};

/* What --save asks for. It is constant, so that the verifier removes the code for the rest. */
struct wanted_values {
	bool is_wanted[NR_VALUES], is_string[NR_VALUES];
	__u8 slot[NR_VALUES];
	/* The part of struct saved that arguments take, or 0 if none is wanted */
	__u32 arguments_size;
};

enum value_state { VALUE_NOT_KEPT, VALUE_KEPT, VALUE_UNREADABLE, STRING_UNREADABLE };

struct raw_value {
	__u64 number;
	/* A string's length. At most MAX_SAVED_STRING bytes of it were copied. */
	__u64 length;
	__u32 state, recipe;
};

struct saved {
	struct raw_value values[NR_VALUES];
	char strings[NR_VALUES][STRING_SLOT_SIZE];
};

/* A record of ptcap_hits_v1, which is told from the others by its size. */
struct detailed_hit {
	struct ptcap_hit hit;
	struct saved saved;
	/* @threshold_ns and @histogram are valid if the hit has a start time. */
	__u64 threshold_ns;
	struct histogram histogram;
};

#endif

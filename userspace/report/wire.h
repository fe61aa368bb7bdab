/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the dlfilter sends to ptcap. A dlfilter is given samples only, and perf prints
 * context switches and decoder errors as text. So these records go to perf's stdout too,
 * which keeps all in one order. Each begins with a NUL, as no line of text does.
 */
#ifndef PTCAP_REPORT_WIRE_H
#define PTCAP_REPORT_WIRE_H

#include <stdint.h>

#define WIRE_MAX_TEXT	4096
#define WIRE_ID_SIZE	20
#define WIRE_NR_SLOTS	32768

enum wire_kind { WIRE_BRANCH, WIRE_PLACE, WIRE_SYMBOL, WIRE_COMM };

struct wire_header {
	uint8_t zero, kind;
	uint16_t size;		/* of the whole record */
};

/* wire_branch.flags has perf's PERF_DLFILTER_FLAG_ bits, and ours above them. */
#define WIRE_PERF_FLAGS		0xffffU
#define WIRE_AT_RETURN		(1U << 16)	/* what was interrupted is a RET */
#define WIRE_AFTER_CALL		(1U << 17)	/* a CALL precedes where the thread goes on */
#define WIRE_TICK		(1U << 18)	/* it stays in its function; @from may be 0 */
#define WIRE_AT_JUMP		(1U << 19)	/* what was interrupted is an indirect JMP */
#define WIRE_AFTER_SYSCALL	(1U << 20)	/* a SYSCALL precedes where the thread goes on */
#define WIRE_DIRECT		(1U << 21)	/* the CALL's target is in the code, and in no packet */

/*
 * An address. Branches refer to it by its slot, until another place takes the
 * slot. Slot 0 means no place.
 */
struct wire_place {
	struct wire_header header;
	uint32_t slot;
	uint64_t address;
	uint32_t symbol;	/* counts the WIRE_SYMBOL records from 1; 0 if nothing is mapped */
	uint32_t symbol_offset;
	uint64_t file_offset;
};

struct wire_branch {
	struct wire_header header;
	uint32_t flags;
	uint64_t time;
	int32_t pid, tid;
	int16_t cpu;
	int16_t syscall;	/* its number, if the code tells; otherwise -1 */
	uint16_t weight;	/* the branches since the last record, sent or not */
	uint16_t length;	/* of a CALL or SYSCALL; for a tick, of the straight code before it */
	uint32_t from, to;	/* slots */
};

/* Two strings follow: the file, and the symbol's name, which is empty if there is none. */
struct wire_symbol {
	struct wire_header header;
	uint8_t id_size, id[WIRE_ID_SIZE];
};

struct wire_comm {
	struct wire_header header;
	int32_t pid, tid;
	char comm[16];
};

#endif

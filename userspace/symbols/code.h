/* SPDX-License-Identifier: GPL-2.0 */
/* The machine code of one function, and what probes need to know of its instructions. */
#ifndef PTCAP_SYMBOLS_CODE_H
#define PTCAP_SYMBOLS_CODE_H

#include "symbols/binary.h"

/* Addresses here are link-time ones, which branches count in, and not offsets in the file. */
struct code {
	struct binary *binary;
	uint64_t start, size;
	unsigned char *bytes;
	/* This is its entry in Go's table of functions, or NULL. */
	const struct symbol *go;
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	/* It jumps or goes on, by a condition. */
	FLOW_BRANCH,
	FLOW_RETURN,
	/* It traps, and marks a place that is not to be reached. */
	FLOW_STOP,
};

struct instruction {
	uint64_t address, next;
	enum flow flow;
	/* A call, jump or branch leads here. It is 0 if that is known only when it runs. */
	uint64_t target;
	/* It puts this address or number into a register, or this is 0. */
	uint64_t constant;
	bool changes_sp;
	/* It gives the stack pointer a value that is not the function's own frame. */
	bool switches_stack;
	/* It compares with the limit of a goroutine's stack. */
	bool checks_go_stack;
	bool is_padding;
	/* The kernel takes a probe here, and runs the instruction as the CPU would have. */
	bool can_be_probed;
};

/* Read the function that holds @address. Returns false if the file does not tell its bounds. */
bool code_read_function(struct binary *binary, uint64_t address, struct code *code);

/* Read the few instructions from @address on, which is known to begin one. */
void code_read_from(struct binary *binary, uint64_t address, struct code *code);

void code_free(struct code *code);

static inline bool code_holds(const struct code *code, uint64_t address)
{
	return address - code->start < code->size;
}

/* Returns false if no valid instruction lies wholly in @code there. */
bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction);

/* This goes in the order of addresses, up to the end or to the first instruction that is not valid. */
#define for_each_instruction(each, code)                        \
	for (struct instruction each = { .next = (code)->start }; \
	     code_decode(code, (each).next, &(each));)

#endif

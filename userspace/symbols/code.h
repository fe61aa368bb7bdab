/* SPDX-License-Identifier: GPL-2.0 */
/* The machine code of one function, and what probes need to know of its instructions. */
#ifndef PTCAP_SYMBOLS_CODE_H
#define PTCAP_SYMBOLS_CODE_H

#include "symbols/binary.h"

/* Addresses here are link-time ones, which branches count in, and not offsets in the file. */
struct bounds {
	/* The union of what the symbols, the unwind tables and Go's table take for the function. */
	uint64_t start, size;
	/* This is the latest start that any of the tables gives. */
	uint64_t inner_start;
	/* This is its entry in Go's table of functions, or NULL. */
	const struct symbol *go;
	/* It is a whole section of the linker's stubs for calls to other files. */
	bool is_plt;
};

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
	/* It traps. Compilers put it where execution must not arrive. */
	FLOW_STOP,
};

struct instruction {
	uint64_t address, next;
	enum flow flow;
	/* A call, jump or branch leads here. It is 0 if that is known only when it runs. */
	uint64_t target;
	/* It puts this address or number into a register, or this is 0. */
	uint64_t constant;
	/* It reads or writes this address, which it gives relative to itself, or this is 0. */
	uint64_t memory;
	bool changes_sp;
	/* It writes to a register in which C passes an integer argument. */
	bool changes_argument;
	/* It gives the stack pointer a value that is not the function's own frame. */
	bool switches_stack;
	/* It compares with the limit of a goroutine's stack. */
	bool checks_go_stack;
	bool is_padding;
	/*
	 * It is in code.c's list of instructions that the kernel runs correctly under a uprobe.
	 * place_check() accepts no others.
	 */
	bool is_listed;
};

/* Find the function that holds @address. Returns false if the file does not tell its bounds. */
bool code_find_bounds(struct binary *binary, uint64_t address, struct bounds *bounds);

/* @code is shorter than @bounds if the file is. */
void code_read(struct binary *binary, const struct bounds *bounds, struct code *code);

/* code_find_bounds() and then code_read(). @code is empty if this returns false. */
bool code_read_function(struct binary *binary, uint64_t address, struct code *code);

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

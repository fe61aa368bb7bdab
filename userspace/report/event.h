/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What happens to a thread, as far as its call stack is concerned. Nothing here
 * depends on perf's formats.
 */
#ifndef PTCAP_REPORT_EVENT_H
#define PTCAP_REPORT_EVENT_H

#include "report/functions.h"
#include "report/time_span.h"

#define MAX_INSTRUCTION	15
#define COMM_LEN	16

enum event_kind {
	/* Branches. With @stops, the trace does not follow them. */
	EVENT_CALL,
	EVENT_RETURN,
	EVENT_JUMP,
	EVENT_ABORT,		/* of a TSX transaction, which undoes its calls and returns */
	EVENT_SYSCALL,
	EVENT_INTERRUPT,	/* an interrupt, a fault or a probe */
	EVENT_RESUME,		/* the trace goes on, at @to */
	EVENT_TICK,		/* a branch that tells only the time, and perhaps @from */

	EVENT_SLEEP,
	EVENT_PREEMPT,
	EVENT_WAKE,
	EVENT_ERROR,		/* of the decoder, in the code that the thread last entered */
	EVENT_OVERFLOW,		/* the CPU's trace breaks off here */
	EVENT_GAP,		/* the thread's trace breaks off, as @gap tells */
	EVENT_NAME,
	EVENT_BIRTH,
	EVENT_EXEC,
	EVENT_EXIT,
};

struct place {
	uint64_t address;
	struct function *function;	/* never NULL if @address is not 0 */
	uint32_t offset;		/* from its start; UINT32_MAX if that is not known */
	uint32_t spot;			/* see spots.h */
};

struct event {
	uint64_t time;
	enum event_kind kind;
	int32_t pid, tid, cpu;
	uint16_t weight;	/* the branches that it stands for */
	uint8_t length;		/* of a CALL or SYSCALL */
	int16_t syscall;	/* the number of a SYSCALL, or -1 */
	bool stops;
	bool wild;		/* no code is mapped at its target, which may be address 0 */
	bool at_return;		/* what was interrupted is a RET */
	bool at_jump;		/* what was interrupted is an indirect JMP */
	bool after_call;	/* it goes on in user mode, at a return address */
	bool after_syscall;	/* it goes on in user mode, after a SYSCALL */
	union {
		struct {
			struct place from, to;
		};
		struct {
			const struct function *label;
			uint64_t until;		/* at the latest */
			/* The gap ends where an overwritten ring's trace begins. */
			bool before_trace;
		} gap;
		char comm[COMM_LEN];
	};
	/* This is the thread's next event, if that is known yet. */
	struct event *next;
};

static inline bool event_is_branch(const struct event *event)
{
	return event->kind <= EVENT_TICK;
}

static inline bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

/* Tells whether @address is of the instruction at @start, or may be of the next. */
static inline bool is_at_or_after(uint64_t address, uint64_t start)
{
	return address - start <= MAX_INSTRUCTION;
}

/*
 * Tells whether a probe displaced a branch at @stop, and @resume is that branch's target. The
 * kernel single-steps such a branch, so the thread traps again before it has run anything else.
 */
static inline bool steps_over_branch(const struct event *stop, const struct event *resume)
{
	const struct event *next = resume->next;

	while (next && next->kind == EVENT_TICK)
		next = next->next;
	return (stop->at_return || stop->at_jump) && resume->to.address != stop->from.address &&
	       next && next->kind == EVENT_INTERRUPT && next->from.address == resume->to.address;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * A return that goes unseen would leave a call open. So the search follows the
 * branches from the entry, and gives up at the first doubt.
 *
 * No branch leads to the cases of a switch or to the code that catches an
 * exception. They fill the holes that the walk leaves in a function, but so may
 * data. So the holes are followed too, and place_check() must clear every return.
 */
#include "probes/exits.h"

#include <stdlib.h>

#include "symbols/code.h"
#include "symbols/place.h"
#include "symbols/unwind.h"
#include "util/array.h"

/* The search gives up past this many functions, whose returns many other calls would hit too. */
#define MAX_PARTS 32

enum byte_state { BYTE_UNSEEN, BYTE_FIRST, BYTE_INSIDE };

/* A part is the function itself, which comes first, or one that it jumps to. */
struct part {
	struct code code;
	unsigned char *states;
};

struct walk {
	struct binary *binary;
	struct exits *exits;
	struct part parts[MAX_PARTS];
	size_t nr_parts;
	/* How many of the targets in @exits have been followed */
	size_t nr_followed;
	/* The walk has moved on to the holes. */
	bool guessing;
};

static struct part *part_at(struct walk *walk, uint64_t address)
{
	struct part *part = walk->parts;

	for (; part < walk->parts + walk->nr_parts; part++)
		if (code_holds(&part->code, address))
			return part;
	if (walk->nr_parts == MAX_PARTS || !code_read_function(walk->binary, address, &part->code))
		return NULL;
	part->states = xcalloc(part->code.size, 1);
	walk->nr_parts++;
	return part->code.go && part->code.go->assembly ? NULL : part;
}

/* Returns false if @instruction overlaps another. */
static bool claim_bytes(struct part *part, const struct instruction *instruction)
{
	for (uint64_t at = instruction->address; at < instruction->next; at++) {
		unsigned char *state = &part->states[at - part->code.start];

		if (*state != BYTE_UNSEEN)
			return false;
		*state = at == instruction->address ? BYTE_FIRST : BYTE_INSIDE;
	}
	return true;
}

static bool take_return(struct walk *walk, const struct part *part, uint64_t address)
{
	struct exits *exits = walk->exits;

	*ARRAY_APPEND(exits->returns, exits->nr_returns) =
		(struct exit){ address, part != walk->parts };
	if (place_check(walk->binary, binary_offset_of(walk->binary, address, PF_X)))
		return false;
	/* A return with a frame still in place is really a jump to an address that was pushed. */
	return part->code.go || unwind_frame_at(walk->binary, address) != FRAME_SET_UP;
}

/*
 * A tail call takes down the frame first, so an indirect jump that keeps it is a
 * switch. Older compilers describe no epilogue in the tables, which is why the
 * instructions before the jump are asked too. Go has no indirect tail calls.
 */
static bool stays_inside(struct walk *walk, const struct part *part, uint64_t jump, bool moved_sp)
{
	return part->code.go || (!moved_sp && unwind_frame_at(walk->binary, jump) == FRAME_SET_UP);
}

static void add_target(struct walk *walk, uint64_t address)
{
	*ARRAY_APPEND(walk->exits->targets, walk->exits->nr_targets) = address;
}

/* A retpoline calls into itself, and then returns to somewhere else. */
static bool is_plain_call(const struct part *part, const struct instruction *call)
{
	return call->target == part->code.start || !code_holds(&part->code, call->target);
}

/* Follow the instructions from @address for as long as one leads to the next. */
static bool follow(struct walk *walk, uint64_t address)
{
	struct part *part = part_at(walk, address);
	struct instruction at = { .next = address };
	bool certain, moved_sp = false;

	if (!part)
		return false;
	certain = !walk->guessing || address == part->code.start;
	while (code_holds(&part->code, at.next)) {
		if (part->states[at.next - part->code.start] == BYTE_FIRST)
			return true;
		if (!code_decode(&part->code, at.next, &at) || !claim_bytes(part, &at))
			return false;
		if (at.target && at.flow != FLOW_CALL)
			add_target(walk, at.target);
		switch (at.flow) {
		case FLOW_RETURN:
			return take_return(walk, part, at.address);
		case FLOW_JUMP:
			return at.target || stays_inside(walk, part, at.address, moved_sp);
		case FLOW_STOP:
			return true;
		case FLOW_CALL:
			if (!is_plain_call(part, &at))
				return false;
			break;
		default:
			break;
		}
		moved_sp = at.flow == FLOW_NEXT && (moved_sp || at.changes_sp);
	}
	/* A function may end with a call that never returns. Assembly code may run on into the next. */
	if (at.flow != FLOW_CALL && !(at.is_padding && (!certain || part->code.go)))
		add_target(walk, at.next);
	return true;
}

static bool follow_targets(struct walk *walk)
{
	while (walk->nr_followed < walk->exits->nr_targets)
		if (!follow(walk, walk->exits->targets[walk->nr_followed++]))
			return false;
	return true;
}

static bool follow_holes(struct walk *walk)
{
	walk->guessing = true;
	for (const struct part *part = walk->parts; part < walk->parts + walk->nr_parts; part++)
		for (uint64_t i = 0; i < part->code.size; i++)
			if (part->states[i] == BYTE_UNSEEN &&
			    !(follow(walk, part->code.start + i) && follow_targets(walk)))
				return false;
	return true;
}

bool exits_find(struct binary *binary, uint64_t entry, struct exits *exits)
{
	struct walk walk = { .binary = binary, .exits = exits };
	bool found;

	*exits = (struct exits){ 0 };
	found = follow(&walk, entry) && follow_targets(&walk) && follow_holes(&walk);
	for (size_t i = 0; i < walk.nr_parts; i++) {
		code_free(&walk.parts[i].code);
		free(walk.parts[i].states);
	}
	return found;
}

void exits_free(struct exits *exits)
{
	free(exits->returns);
	free(exits->targets);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mark is a moment whose trace must not be overwritten. The capture goes on tracing, and
 * freezes itself before it would lose that moment. All of this is safe in NMI.
 */
#ifndef PTCAP_MARK_H
#define PTCAP_MARK_H

#include "buffer/buffer.h"
#include "core/gates.h"

/**
 * struct pt_mark - the mark of a capture
 * @depth: how many PTCAP_VERB_MARK have not been undone
 * @epoch: counts the moments that were marked, so that a ring can tell a new one
 * @stopped_at: when the mark froze the capture, or 0
 */
struct pt_mark {
	atomic_t depth;
	atomic_t epoch;
	u64 stopped_at;
};

/* A freeze that has an owner (PT_GATE_TAKEN) counts as a mark, until its thaw. */
static inline bool pt_mark_stands(const struct pt_mark *mark, const struct pt_gates *gates)
{
	return atomic_read(&mark->depth) || pt_gates_taken(gates);
}

void pt_mark_add(struct pt_mark *mark, struct pt_gates *gates);
/* Return: false if there was none to remove. */
bool pt_mark_remove(struct pt_mark *mark);
/* Sets PT_GATE_TAKEN without freezing. Return: false if it was set already. */
bool pt_mark_take(struct pt_mark *mark, struct pt_gates *gates);
/* Moves the mark to the present. */
void pt_mark_renew(struct pt_mark *mark);
/* Freezes the capture, because the marked moment is about to be overwritten. */
void pt_mark_stop(struct pt_mark *mark, struct pt_gates *gates);

/* pt_request() calls this while the mark stands, as a transaction on @buf begins. */
void pt_mark_check(struct pt_mark *mark, struct pt_gates *gates, struct pt_buffer *buf);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Marks: a capture that overwrites goes on tracing, but stops before it loses a chosen moment. */
#ifndef PTCAP_MARK_H
#define PTCAP_MARK_H

#include "buffer/buffer.h"
#include "core/capture.h"

static inline bool pt_capture_marked(const struct pt_capture *capture)
{
	return atomic_read(&capture->marks) || (pt_capture_epoch(capture) & PT_CAPTURE_TAKEN);
}

/* The verbs call these, which are safe in NMI. */
u64 pt_mark_add(struct pt_capture *capture);
u64 pt_mark_remove(struct pt_capture *capture);
/* Set PT_CAPTURE_TAKEN, which is a mark until the thaw. Return: false if it was set. */
bool pt_mark_take(struct pt_capture *capture);

/* pt_request() calls this for a marked capture, as a transaction on @buf begins. */
void pt_mark_check(struct pt_capture *capture, struct pt_buffer *buf);

#endif

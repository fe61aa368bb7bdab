/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of one snapshot besides its trace: why it was taken, and where the threads were. */
#ifndef PTCAP_RECORD_SNAPSHOT_H
#define PTCAP_RECORD_SNAPSHOT_H

#include "perfdata/format.h"
#include "probes/triggers.h"

#define TRIGGER_SIGUSR2		"sigusr2"
#define TRIGGER_CONTROL		"control"
#define TRIGGER_EXIT		"exit"
#define TRIGGER_INTERRUPT	"interrupt"

struct call_stack {
	int32_t pid, tid;
	char thread_name[16];
	/* The innermost frame comes first. */
	uint64_t frames[MAX_CALL_STACK];
	char *names[MAX_CALL_STACK];
	size_t nr_frames;
};

struct snapshot {
	struct ptcap_note_snapshot note;
	const char *trigger;
	uint64_t ip;
	/* --call-stack keeps the stack of the note's thread, and of all if no one thread caused it. */
	struct call_stack stack, *threads;
	size_t nr_threads;
	/*
	 * If a slow call is not complete, a buffer of this size would have held it.
	 * Otherwise it is 0.
	 */
	uint64_t suggested_buffer;
};

#endif

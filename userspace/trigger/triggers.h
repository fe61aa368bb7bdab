/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The triggers and windows of one capture. Add them while parsing the command
 * line, attach them once the trace events are open, then poll and read.
 */
#ifndef PTCAP_TRIGGER_TRIGGERS_H
#define PTCAP_TRIGGER_TRIGGERS_H

#include <stdbool.h>
#include <stdint.h>

#include "symbols/scope.h"

#define TRIGGER_MAX_FRAMES 2

struct triggers;

struct trigger_target {
	/* Where functions are looked up: the PIDs of -p, and COMMAND's argv[0] */
	struct symbol_scope scope;
	/*
	 * The processes that are traced, with their threads and descendants: those
	 * of -p, or the forked COMMAND before its exec. None with -a or -C.
	 */
	const pid_t *pids;
	size_t nr_pids;
};

/* A trigger has frozen the capture. It stays frozen until the reader thaws it. */
struct trigger_hit {
	/* As the user typed it; valid until triggers_free() */
	const char *spec;
	/* In the reader's PID namespace; 0 for a thread outside it */
	pid_t pid, tid;
	unsigned int cpu;
	/* In perf's clock, as is @start_time */
	uint64_t time;
	/* For slow:, when the call began and how long it took. Otherwise 0. */
	uint64_t start_time, duration_ns;
	/* For crash and signal:, the signal. Otherwise 0. */
	int signal;
	bool has_fault_address;
	uint64_t fault_address;
	/* Where the thread is in user space; 0 for a kernel thread */
	uint64_t user_ip;
	/*
	 * The innermost frames of its call stack, which PTCAP_VERB_NEXT_FRAME
	 * continues: the probed function unless @user_ip is in it, then @user_ip.
	 * The first may be a kernel address.
	 */
	uint64_t frames[TRIGGER_MAX_FRAMES];
	unsigned int nr_frames;
};

struct triggers *triggers_new(void);

/* Detaches too. Takes NULL. */
void triggers_free(struct triggers *triggers);

/* Add a --trigger SPEC or a --window FUNC. These check the syntax, and need no privilege. */
int triggers_add(struct triggers *triggers, const char *spec);
int triggers_add_window(struct triggers *triggers, const char *function);

/* Whether the trace events need PTCAP_SKIP_UPROBES, and PTCAP_WINDOWED */
bool triggers_use_uprobes(const struct triggers *triggers);
bool triggers_have_windows(const struct triggers *triggers);

/*
 * Find the functions, load the BPF programs, open their control events and set
 * the probes. With nothing added it does nothing, and needs no privilege.
 */
int triggers_attach(struct triggers *triggers, const struct trigger_target *target);

/*
 * Becomes readable when triggers_read() has work to do, which is so with windows
 * alone too. -1 if nothing was added.
 */
int triggers_fd(const struct triggers *triggers);

/* Returns 1 and the next hit, 0 if there is none, or an error. Never blocks. */
int triggers_read(struct triggers *triggers, struct trigger_hit *hit);

#endif

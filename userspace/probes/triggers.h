/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The triggers and windows of one capture. Add them while parsing the command
 * line, attach them once the trace events are open, then poll and read.
 */
#ifndef PTCAP_PROBES_TRIGGERS_H
#define PTCAP_PROBES_TRIGGERS_H

#include <stdbool.h>
#include <stdint.h>

#include "perfdata/details.h"
#include "perfdata/ledger.h"
#include "probes/members.h"
#include "symbols/scope.h"
#include "uapi/ptcap.h"
#include "util/numbers.h"

/* A stack has the probed function and the thread's place, then the callers from the LBR. */
#define MAX_CALL_STACK (2 + PTCAP_MAX_FRAMES)

struct timing;
struct triggers;

struct trigger_target {
	/* Functions are looked up in the processes of -p or -G, and in COMMAND's argv[0]. */
	struct symbol_scope scope;
	/* The processes that get the probes */
	struct members members;
	/* Takes the gaps of windows whose calls were not followed. It must outlive the triggers. */
	struct ledger *ledger;
	/* --call-stack and --after set these. */
	bool with_call_stack, freeze_later;
};

/* A trigger has frozen the capture. It stays frozen until the reader thaws it. */
struct trigger_hit {
	/* As the user typed it; valid until triggers_free() */
	const char *spec;
	/* Triggers and windows are numbered from 1, in the order in which they were added. */
	unsigned int trigger;
	/* These are in the reader's PID namespace, and 0 for a thread outside it. */
	pid_t pid, tid;
	/*
	 * The CPU of the hit, or -1 if stuck: has found the thread, whose call is then still
	 * running
	 */
	int cpu;
	/* This is in perf's clock, as is @start_time. */
	uint64_t time;
	/* For slow:, stuck: and span:, when it began and how long it took. Otherwise 0. */
	uint64_t start_time, duration_ns;
	/*
	 * With --after, these tell for how long the trace went on, and whether a full ring
	 * ended that.
	 */
	uint64_t after_ns;
	bool stopped_early;
	/* For crash and signal:, the signal. Otherwise 0. */
	int signal;
	bool has_fault_address;
	uint64_t fault_address;
	/*
	 * For a crash, @frames is the whole stack at @time, since a handler may have run after
	 * that.
	 */
	bool is_crash;
	/* The earliest time at which the trace can have been frozen for this hit */
	uint64_t frozen_at;
	/* The hit met another's freeze, and owns none. Only a crash is reported in that case. */
	bool was_passed_over;
	/* Where the thread is in user space, or 0 for a kernel thread */
	uint64_t user_ip;
	/*
	 * The innermost frames of the thread's call stack, which PTCAP_VERB_NEXT_FRAME continues:
	 * the probed function unless @user_ip is in it, then @user_ip. frames[0] may be a kernel
	 * address.
	 */
	uint64_t frames[MAX_CALL_STACK];
	unsigned int nr_frames;
	/* The caller fills in the wall time. The strings last until another hit has values. */
	struct snapshot_details details;
};

struct triggers *triggers_new(void);

/* Detaches too. Takes NULL. */
void triggers_free(struct triggers *triggers);

/* Add a --trigger SPEC or a --window FUNC. These check the syntax, and need no privilege. */
int triggers_add(struct triggers *triggers, const char *spec);
int triggers_add_window(struct triggers *triggers, const char *function);

/* Add a --save VALUE. Once all is added, triggers_check() fails if no trigger has such a value. */
int triggers_save(struct triggers *triggers, const char *value);
int triggers_check(const struct triggers *triggers);

/* @listener hears when a percentile is armed, and when its threshold has moved far. */
void triggers_on_threshold(struct triggers *triggers,
			   void (*listener)(const struct timing *timing, bool is_first));

/* Pass the timing of each slow:, stuck: and span: trigger to @listener. */
void triggers_list_timings(const struct triggers *triggers, void (*listener)(const struct timing *timing));

/* These tell whether the trace events need PTCAP_SKIP_UPROBES, and PTCAP_WINDOWED. */
bool triggers_use_uprobes(const struct triggers *triggers);
bool triggers_have_windows(const struct triggers *triggers);

/*
 * Find the functions, load the BPF programs, open their control events and set
 * the probes. With nothing added it does nothing, and needs no privilege.
 */
int triggers_attach(struct triggers *triggers, const struct trigger_target *target);

/* The trace began at @time, in perf's clock. Older calls and spans do not fire when they end. */
void triggers_note_start(struct triggers *triggers, uint64_t time);

/* Returns what connects the attached triggers to the module, or NULL if nothing was added. */
struct loader *triggers_loader(struct triggers *triggers);

/*
 * Becomes readable when triggers_read() has work to do, which is so with windows
 * alone too. -1 if nothing was added.
 */
int triggers_fd(const struct triggers *triggers);

enum trigger_news {
	TRIGGER_NOTHING,
	TRIGGER_FIRED,
	/*
	 * A fault's handler is taking long. Copy the rings in case it ends in a crash,
	 * and then call triggers_copied().
	 */
	TRIGGER_MAY_FIRE,
};

/*
 * Returns the news, with @hit set unless there is none, or an error. Never blocks.
 * Without @may_fire a hit would be passed over now, so stuck: waits.
 */
int triggers_read(struct triggers *triggers, struct trigger_hit *hit, bool may_fire);
int triggers_copied(struct triggers *triggers);

/* Check every member's probes again, as members may have run untraced, as in a new cgroup. */
void triggers_follow(struct triggers *triggers);

/* Returns the wait(2) status of a process of -p that has ended, or -1 if it is not known. */
int triggers_ending(const struct triggers *triggers, pid_t pid);

/*
 * Call this as soon as triggers_read() is no longer called, whatever has ended the capture. It
 * takes the probes out of the target, and reports what the triggers and windows have missed.
 */
void triggers_finish(struct triggers *triggers);

#endif

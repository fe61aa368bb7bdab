/* SPDX-License-Identifier: GPL-2.0 */
/* The processes on whose end a capture ends: the COMMAND, and those of -p or -t. */
#ifndef PTCAP_RECORD_TARGET_H
#define PTCAP_RECORD_TARGET_H

#include "perfdata/records.h"
#include "record/events/options.h"

struct target;

struct target_status {
	/* The capture is over, because the target or a COMMAND that sets the duration has ended. */
	bool is_over;
	/* It was the target that ended, with this status from wait(2), or -1 if that is unknown. */
	bool has_ended;
	int wait_status;
	/* The COMMAND's, as a shell reports it */
	int exit_status;
	bool is_unrunnable;
};

struct target *target_new(const struct capture_options *options);
void target_free(struct target *target);

/* Fork the COMMAND, which waits for target_release(), and watch the processes of -p. */
int target_open(struct target *target);

/* Returns when the COMMAND, if any, has been executed. */
int target_release(struct target *target);

/* Returns the COMMAND's PID, or 0 if there is none or it has ended. */
pid_t target_command(const struct target *target);

/* Becomes readable when a process of -p has ended. Then call target_check_processes(). */
int target_fd(const struct target *target);
void target_check_processes(struct target *target);

/* Look in these tracking records for the exits of the threads of -t. */
void target_note_records(struct target *target, const struct records *records);

/* Returns whether the COMMAND has ended. One that was not released ends at once. */
bool target_reap(struct target *target);

struct target_status target_status(const struct target *target);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What record and snapshot tell the user, during a capture and after it. */
#ifndef PTCAP_CLI_PROGRESS_H
#define PTCAP_CLI_PROGRESS_H

#include "record/session.h"

extern const struct capture_hooks progress_hooks;

/* Take the line with size and rate off the terminal. */
void progress_clear_meter(void);

/* For warning_set_handler() */
void progress_warning(const char *text);

/* Says what went less well than it might, and what to do about it. */
void progress_advice(const struct capture_status *status);

/* Prints the last line: bytes, gaps and their remedies, and the command that decodes the file. */
void progress_summary(const struct capture_status *status);

#endif

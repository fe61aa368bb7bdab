/* SPDX-License-Identifier: GPL-2.0 */
/* What record and snapshot tell the user, during a capture and after it. */
#ifndef PTCAP_CLI_REPORT_H
#define PTCAP_CLI_REPORT_H

#include "record/session.h"

extern const struct session_hooks report_hooks;

/* Take the line with size and rate off the terminal. */
void report_clear_meter(void);

/* For warning_set_handler() */
void report_warning(const char *text);

/* Says what went less well than it might, and what to do about it. */
void report_advice(const struct capture_status *status);

/* Prints the last line: bytes, gaps and their remedies, and the command that decodes the file. */
void report_summary(const struct capture_status *status);

#endif

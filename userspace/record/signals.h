/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a capture, ask for a snapshot, or tell that the command has ended. */
#ifndef PTCAP_RECORD_SIGNALS_H
#define PTCAP_RECORD_SIGNALS_H

#include <signal.h>

/* Block these signals, and set *@fd to a signalfd for them. Fork the command before this. */
int signals_take(int *fd);

/* Returns the next signal, or 0. Those that end a program are passed on to @command, if any. */
int signals_next(int fd, pid_t command);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drops capabilities for the commands that parse a target's binaries. Root often runs them, but
 * they need little of its power.
 */
#ifndef PTCAP_UTIL_PRIVILEGES_H
#define PTCAP_UTIL_PRIVILEGES_H

/*
 * Give up all capabilities for good, except those for reading any file and the kernel's
 * symbols. The programs that this process starts are limited likewise. If @output is not NULL
 * and cannot be replaced otherwise, this process also keeps the capabilities for that. Call
 * it before starting threads.
 */
int privileges_drop(const char *output);

#endif

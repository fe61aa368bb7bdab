/* SPDX-License-Identifier: GPL-2.0 */
/* Commands that parse a target's binaries are often run by root, and need little of its power. */
#ifndef PTCAP_UTIL_PRIVILEGES_H
#define PTCAP_UTIL_PRIVILEGES_H

/*
 * Give up for good, also for the programs that this process starts, all capabilities but those to
 * read any file and the kernel's symbols. The process alone keeps those that it takes to replace
 * the file @output, if that is not NULL and it cannot do without. Call it before starting threads.
 */
int privileges_drop(const char *output);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* "ptcap report" for a directory or several files: their snapshots, grouped by cause. */
#ifndef PTCAP_CLI_GROUPS_H
#define PTCAP_CLI_GROUPS_H

#include <stdbool.h>
#include <stddef.h>

/* With @full, the text has every group, and every snapshot of each. */
int groups_report(char *const *paths, size_t nr_paths, bool json, bool full);

#endif

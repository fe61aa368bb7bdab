/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of the files in which probes have been set. Another file of such a name may be a new
 * build. A release may have a directory and a version of its own, so only the stem counts: the
 * file's name up to its first dot.
 */
#ifndef PTCAP_PROBES_STEMS_H
#define PTCAP_PROBES_STEMS_H

#include <stdbool.h>

#define ANY_TRIGGER (-1)

struct stems;

struct stems *stems_new(void);
void stems_free(struct stems *stems);

/* @trigger is the number of the trigger whose probe it is, or NO_TRIGGER in a language's runtime. */
void stems_add(struct stems *stems, const char *path, int trigger);

/* With a NULL @path, tells whether @trigger has probes in any file. */
bool stems_have(const struct stems *stems, const char *path, int trigger);

/* Enter them all in a BPF map whose keys are struct stem. */
void stems_export(const struct stems *stems, int map_fd);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notices when the files that have probes are replaced. A uprobe belongs to an inode
 * and an offset: a new file has none, and in one that is overwritten it would cut
 * an instruction in two. It is for captures whose probes are in every process.
 */
#ifndef PTCAP_PROBES_REDEPLOY_H
#define PTCAP_PROBES_REDEPLOY_H

#include "symbols/resolver.h"

struct redeploy;

/* It takes SIGIO, so call it before any thread is started. Free it also on failure. */
int redeploy_open(struct redeploy **redeploy);
void redeploy_free(struct redeploy *redeploy);

/* Have @epoll_fd become readable when there is news. */
int redeploy_poll(const struct redeploy *redeploy, int epoll_fd);

/* Whether the names must be looked up again, and from when on at the latest. These take NULL. */
bool redeploy_is_due(struct redeploy *redeploy, uint64_t now);
uint64_t redeploy_due(const struct redeploy *redeploy);

/* Process @pid has mapped @path. Returns whether that may be a new build. */
bool redeploy_note_mapping(struct redeploy *redeploy, pid_t pid, const char *path);

/* @binary is about to get a probe. From now on, whoever would write to it waits for us. */
int redeploy_guard(struct redeploy *redeploy, const struct binary *binary);

/*
 * Find a guarded file that is being overwritten or is not in @in_use. If that is NULL,
 * it is one that was removed long ago. Remove its probes, and then release it.
 */
bool redeploy_find_stale(const struct redeploy *redeploy, const struct binary_set *in_use,
			 struct stat *file);
void redeploy_release(struct redeploy *redeploy, const struct stat *file);

/*
 * These frame a new search for the names. The first adds to @scope where they were
 * found before, and returns false if the search must wait for a writer. The second
 * takes the text of the last fail(). The third also ends the first search.
 */
bool redeploy_begin(struct redeploy *redeploy, struct symbol_scope *scope);
void redeploy_note_failure(struct redeploy *redeploy);
void redeploy_end(struct redeploy *redeploy, const struct binary_set *searched);

#endif

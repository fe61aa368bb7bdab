/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a file of NAME=VALUE lines, in the syntax of systemd or the shell,
 * also with a BOM or CRLFs.
 */
#ifndef PTCAP_CLI_SETTINGS_H
#define PTCAP_CLI_SETTINGS_H

/* Takes one setting. If it calls fail(), the error is reported for that line. */
typedef int setting_fn(void *context, const char *name, const char *value, unsigned int line);

/* Pass each setting of the file at @path to @take. An error names the file and the line. */
int settings_read(const char *path, setting_fn *take, void *context);

#endif

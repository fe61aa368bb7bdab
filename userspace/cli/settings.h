/* SPDX-License-Identifier: GPL-2.0 */
/* A file of NAME=VALUE lines, as systemd and the shell take it, and as editors save it. */
#ifndef PTCAP_CLI_SETTINGS_H
#define PTCAP_CLI_SETTINGS_H

/* It may fail(), and is then blamed on that line. */
typedef int setting_fn(void *context, const char *name, const char *value, unsigned int line);

/* Pass each setting of the file at @path to @take. An error names the file and the line. */
int settings_read(const char *path, setting_fn *take, void *context);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The commands. Each takes "ptcap NAME" as argv[0], and returns the exit status. */
#ifndef PTCAP_CLI_COMMANDS_H
#define PTCAP_CLI_COMMANDS_H

#define EXIT_USAGE 2

int check_command(int argc, char **argv);
int list_command(int argc, char **argv);
int record_command(int argc, char **argv);
int snapshot_command(int argc, char **argv);
int service_command(int argc, char **argv);
int trim_command(int argc, char **argv);
int info_command(int argc, char **argv);
int extract_command(int argc, char **argv);
int report_command(int argc, char **argv);
int timeline_command(int argc, char **argv);

#endif

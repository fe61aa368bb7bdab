/* SPDX-License-Identifier: GPL-2.0 */
/* Putting text that may come from a user, a file or a traced process on a terminal. */
#ifndef PTCAP_CLI_PRINT_H
#define PTCAP_CLI_PRINT_H

#include <stdint.h>
#include <stdio.h>

/* A copy of @text, to be freed, with control characters and bytes that are not UTF-8 as \xNN. */
char *printable(const char *text);

/* Returns a name such as "SIGSEGV", which the caller frees. */
char *signal_name(int signal);

/* Writes @text as one word of a shell's command, with nothing that a terminal would act on. */
void put_quoted(FILE *out, const char *text);

/* Returns an error if anything that was printed on stdout is lost. */
int flush_result(void);

/* Print "ptcap: " and error_text() on stderr. */
void print_error(void);

void print_warning(const char *text);

/* Prints the last line of trim and extract. */
void print_trimmed(uint64_t kept, uint64_t removed, uint64_t gaps);

#endif

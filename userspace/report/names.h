/* SPDX-License-Identifier: GPL-2.0 */
/* The names under which functions are shown. */
#ifndef PTCAP_REPORT_NAMES_H
#define PTCAP_REPORT_NAMES_H

#include "report/functions.h"

/*
 * Set each function's name and short_name. Namesakes in one binary get their parameters or their
 * place, and the short names differ between binaries too.
 */
void names_assign(struct functions *functions);

/* @name as it fits on a line, to be freed. It loses its template arguments before anything else. */
char *name_shortened(const char *name);

#endif

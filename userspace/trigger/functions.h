/* SPDX-License-Identifier: GPL-2.0 */
/* Where a probe may go without harm to the target. */
#ifndef PTCAP_TRIGGER_FUNCTIONS_H
#define PTCAP_TRIGGER_FUNCTIONS_H

#include "symbols/resolver.h"

/* resolve_function(), which also refuses or warns if a probe there could break the program. */
int find_probe_sites(struct resolver *resolver, const char *name, const char *binary,
		     bool on_return, struct sites *sites);

#endif

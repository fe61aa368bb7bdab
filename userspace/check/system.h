/* SPDX-License-Identifier: GPL-2.0 */
/* What a bug report needs to say of the machine. */
#ifndef PTCAP_CHECK_SYSTEM_H
#define PTCAP_CHECK_SYSTEM_H

enum system_fact {
	SYSTEM_CPU,
	SYSTEM_PT,
	SYSTEM_KERNEL,
	SYSTEM_VERSIONS,
	NR_SYSTEM_FACTS
};

/* One line, to be freed. */
char *system_describe(enum system_fact fact);

#endif

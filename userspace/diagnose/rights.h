/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel lets this process do. */
#ifndef PTCAP_DIAGNOSE_RIGHTS_H
#define PTCAP_DIAGNOSE_RIGHTS_H

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* As the kernel's capable(): a capability in a container's user namespace does not count. */
bool rights_capable(int capability);

/* As the kernel's perfmon_capable() and bpf_capable(), to which CAP_SYS_ADMIN will do too. */
bool rights_capable_or_admin(int capability);

long rights_paranoid_level(void);

/* fail() with the rule that refused an event with EACCES or EPERM. */
int rights_explain(int errnum, const struct perf_event_attr *attr, pid_t pid);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The headers of the tracepoints that the module hooks. */
#ifndef PTCAP_COMPAT_TRACEPOINTS_H
#define PTCAP_COMPAT_TRACEPOINTS_H

#include <linux/mm_types.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat/compat.h"

#ifdef CONFIG_CGROUPS
#include <trace/events/cgroup.h>
#endif

/* 6.16 moved the tracepoints of page faults out of x86. */
#ifdef HAVE_GENERIC_EXCEPTIONS_H
#include <trace/events/exceptions.h>
#else
#include <asm/trace/exceptions.h>
#endif

#endif

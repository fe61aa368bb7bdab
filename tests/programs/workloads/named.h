/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_WORKLOADS_NAMED_H
#define PTCAP_WORKLOADS_NAMED_H

/* Tests look for such a function by name, so it is not inlined, cloned or merged with another. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What other processes do with perf and KVM, as far as /proc shows it to this user. */
#ifndef PTCAP_DIAGNOSE_USERS_H
#define PTCAP_DIAGNOSE_USERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The bytes of perf rings that @pid has mapped. */
uint64_t users_mapped_bytes(pid_t pid);

bool users_maps_aux(pid_t pid);
bool users_has_event(pid_t pid);
bool users_has_vm(pid_t pid);

/* "perf (PID 12), gdb (PID 34)": the other processes that pass @test. To be freed; NULL if none. */
char *users_list(bool (*test)(pid_t pid));

#endif

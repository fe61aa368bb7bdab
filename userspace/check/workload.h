/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the self-test traces. Each of its numbered steps calls one of eight leaf
 * functions, in an order that never repeats, so a run of calls tells where in
 * the workload it came from.
 */
#ifndef PTCAP_CHECK_WORKLOAD_H
#define PTCAP_CHECK_WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>

struct code_range {
	uint64_t start, end;
};

void workload_run(uint32_t first_step, uint32_t steps);

/* Calls workload_run(). The stages set their probes on this function. */
void workload_probed(uint32_t first_step, uint32_t steps);

/* Makes a system call. workload_kernel_return() then gives the address that it returned to. */
void workload_enter_kernel(void);
uint64_t workload_kernel_return(void);

/*
 * Calls @bottom through WORKLOAD_DEPTH nested functions, and lists their return addresses in
 * @returns, innermost first.
 */
#define WORKLOAD_DEPTH 4
void workload_descend(void (*bottom)(void *), void *context, uintptr_t returns[WORKLOAD_DEPTH]);

/* The number of the leaf that @step calls. */
uint8_t workload_leaf_of(uint32_t step);

/* The number of the leaf that begins at @ip, or -1. */
int workload_leaf_at(uint64_t ip);

/* Whether the leaf is called through a pointer, which puts its address in the trace */
bool workload_is_indirect(uint8_t leaf);

/* Half of the leaves lie together, with no other code among them, for a filter to select. */
struct code_range workload_selected_range(void);
bool workload_is_selected(uint8_t leaf);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "check/workload.h"

#include <sys/syscall.h>

#include "util/array.h"

#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif
#define SELECTED __attribute__((section("ptcap_selected")))

/* The linker defines these. */
extern const char __start_ptcap_selected[], __stop_ptcap_selected[];

/* Storing its number keeps each leaf apart from the others. */
static volatile int last_leaf;

#define LEAF(number, ...)						\
	static WHOLE __VA_ARGS__ void leaf##number(void)		\
	{								\
		last_leaf = (number);					\
	}

LEAF(0)
LEAF(1, SELECTED)
LEAF(2)
LEAF(3, SELECTED)
LEAF(4)
LEAF(5, SELECTED)
LEAF(6)
LEAF(7, SELECTED)

static void (*const leaves[])(void) = { leaf0, leaf1, leaf2, leaf3, leaf4, leaf5, leaf6, leaf7 };

uint8_t workload_leaf_of(uint32_t step)
{
	uint64_t mixed = (step + 1ULL) * 0x9e3779b97f4a7c15;

	return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 61;
}

bool workload_is_indirect(uint8_t leaf)
{
	return leaf > 1;
}

/* A direct call shows only in the TNT bits before it, and an indirect one has a TIP. */
WHOLE void workload_run(uint32_t first_step, uint32_t steps)
{
	for (uint32_t step = first_step; step != first_step + steps; step++) {
		uint8_t leaf = workload_leaf_of(step);

		if (workload_is_indirect(leaf))
			leaves[leaf]();
		else if (leaf)
			leaf1();
		else
			leaf0();
	}
}

/* Here and below, the store after a call keeps the compiler from making it a jump. */
WHOLE void workload_probed(uint32_t first_step, uint32_t steps)
{
	workload_run(first_step, steps);
	last_leaf = -1;
}

static uint64_t kernel_return;

/* SYSCALL leaves the address of the next instruction in RCX. */
void workload_enter_kernel(void)
{
	long number = SYS_getppid;

	asm volatile("syscall" : "+a"(number), "=c"(kernel_return) : : "r11", "memory");
}

uint64_t workload_kernel_return(void)
{
	return kernel_return;
}

#define LEVEL(name, index, call)							\
	WHOLE void name(void (*bottom)(void *), void *context,				\
			uintptr_t returns[WORKLOAD_DEPTH])				\
	{										\
		call;									\
		returns[index] = (uintptr_t)__builtin_return_address(0);		\
	}

static LEVEL(level0, 0, bottom(context))
static LEVEL(level1, 1, level0(bottom, context, returns))
static LEVEL(level2, 2, level1(bottom, context, returns))
LEVEL(workload_descend, 3, level2(bottom, context, returns))

int workload_leaf_at(uint64_t ip)
{
	for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
		if (ip == (uintptr_t)leaves[i])
			return i;
	return -1;
}

struct code_range workload_selected_range(void)
{
	return (struct code_range){ (uintptr_t)__start_ptcap_selected,
				    (uintptr_t)__stop_ptcap_selected };
}

bool workload_is_selected(uint8_t leaf)
{
	return leaf & 1;
}

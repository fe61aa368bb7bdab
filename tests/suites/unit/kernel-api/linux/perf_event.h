/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as module/buffer/ needs to compile into a host test. */
#ifndef PTCAP_TESTS_KERNEL_API_H
#define PTCAP_TESTS_KERNEL_API_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef uint64_t phys_addr_t;

#define PAGE_SHIFT	12
#define PAGE_SIZE	(1UL << PAGE_SHIFT)
#define PAGE_MASK	(~(PAGE_SIZE - 1))
#define GFP_KERNEL	0
#define __GFP_ZERO	1

#define BIT_ULL(n)		(1ULL << (n))
#define min(a, b)		((a) < (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define clamp(value, low, high)	min((value) < (low) ? (low) : (value), (high))
#define __ffs(word)		((unsigned long)__builtin_ctzl(word))
#define rounddown_pow_of_two(n)	(1UL << (63 - __builtin_clzl(n)))
#define array_size(a, b)	((size_t)(a) * (b))
#define page_address(page)	((void *)(page))
#define noinline

struct page;

struct perf_output_handle {
	unsigned long wakeup;
	unsigned long size;
};

static inline void memset32(u32 *words, u32 value, size_t count)
{
	while (count--)
		words[count] = value;
}

/* The test provides these. */
phys_addr_t virt_to_phys(const void *address);
struct page *alloc_pages_node(int node, int gfp, unsigned int order);
void free_page(unsigned long address);
void *kvzalloc_node(size_t size, int gfp, int node);
void kvfree(void *memory);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for arrays, and libiberty's xmalloc() family, which ends the program if memory runs out.
 */
#ifndef PTCAP_UTIL_ARRAY_H
#define PTCAP_UTIL_ARRAY_H

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>
#include <string.h>

/* -1, 0 or 1, as qsort() wants it. Chain keys with ?:. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The first index @i below @count for which @is_before is false, or else @count; by bisection. */
#define BISECT(i, count, is_before) ({				\
	size_t low_ = 0, high_ = (count);			\
								\
	while (low_ < high_) {					\
		size_t i = low_ + (high_ - low_) / 2;		\
								\
		if (is_before)					\
			low_ = i + 1;				\
		else						\
			high_ = i;				\
	}							\
	low_;							\
})

/*
 * Add one zeroed element to a heap array that began as NULL, and yield its
 * address. The capacity is the count rounded up to a power of two.
 */
#define ARRAY_APPEND(array, count)                                          \
	((array) = array_make_room((array), (count), sizeof((array)[0])), \
	 &(array)[(count)++])

static inline void *array_make_room(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = xrealloc(array, (count ? 2 * count : 1) * size);
	memset((char *)array + count * size, 0, size);
	return array;
}

#endif

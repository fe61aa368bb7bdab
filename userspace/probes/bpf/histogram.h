/* SPDX-License-Identifier: GPL-2.0 */
/* The durations of one trigger's calls, as the BPF programs count them and the reader reads them. */
#ifndef PTCAP_BPF_HISTOGRAM_H
#define PTCAP_BPF_HISTOGRAM_H

#include <linux/types.h>

/* Each power of two has 32 buckets, so none is wider than 3.2% of the durations in it. */
#define BUCKET_BITS 5
#define BUCKETS_PER_DOUBLING (1 << BUCKET_BITS)
/* The last bucket also takes all that is longer than 2^42 ns, or 73 minutes. */
#define DURATION_BITS 42
#define NR_BUCKETS ((DURATION_BITS - BUCKET_BITS + 1) * BUCKETS_PER_DOUBLING)

struct histogram {
	__u64 max_ns;
	__u64 buckets[NR_BUCKETS];
};

/* A bucket's number is like a float: an exponent, then the duration's top BUCKET_BITS bits. */
static inline __attribute__((always_inline)) __u64 bucket_of(__u64 duration_ns)
{
	__u64 shift = 0;

	if (duration_ns >> DURATION_BITS)
		return NR_BUCKETS - 1;
	/* BPF cannot count leading zeros, and with branches the verifier would walk 64 paths. */
	for (int step = BUCKET_BITS; step >= 0; step--) {
		__u64 negated = -(duration_ns >> (shift + (1 << step) + BUCKET_BITS));

		__asm__("" : "+r"(negated));
		shift += negated >> 63 << step;
	}
	return shift * BUCKETS_PER_DOUBLING + (duration_ns >> shift);
}

/* The shortest duration in @bucket, which may be NR_BUCKETS. */
static inline __u64 bucket_start(unsigned int bucket)
{
	unsigned int shift = bucket < BUCKETS_PER_DOUBLING ? 0 : bucket / BUCKETS_PER_DOUBLING - 1;

	return (__u64)(bucket - shift * BUCKETS_PER_DOUBLING) << shift;
}

#endif

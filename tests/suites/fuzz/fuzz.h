/* SPDX-License-Identifier: GPL-2.0 */
/* What the libFuzzer targets share. */
#ifndef PTCAP_TESTS_FUZZ_H
#define PTCAP_TESTS_FUZZ_H

#include "libptcap/join.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct counting_sink {
	struct pt_sink sink;
	size_t bytes;
	unsigned char ends;
};

static inline int count_bytes(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	/* Have ASan check both ends. */
	if (len)
		((struct counting_sink *)sink)->ends = buf[0] ^ buf[len - 1];
	((struct counting_sink *)sink)->bytes += len;
	return 0;
}

static inline int ignore_gap(struct pt_sink *sink)
{
	(void)sink;
	return 0;
}

#define COUNTING_SINK { .sink = { count_bytes, ignore_gap } }

#endif

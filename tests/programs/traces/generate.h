/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded PT streams for tests, and libipt's opinion of any stream. */
#ifndef PTCAP_TESTS_GENERATE_H
#define PTCAP_TESTS_GENERATE_H

#include <intel-pt.h>
#include <stdbool.h>

struct generator {
	uint64_t seed;
	size_t period;		/* from one PSB to the next is a little more than this */
	unsigned int shapes;	/* how many blocks differ, TSCs aside; 0 for all */
	bool overflows;		/* write OVF packets too */
	bool has_tsc;
	uint64_t tsc;		/* of the next PSB+ */
	int64_t tsc_step;
};

/* Fill @buf with whole packets from a PSB on, and return how many bytes they take. */
size_t generate_trace(struct generator *generator, unsigned char *buf, size_t len);

uint64_t next_random(uint64_t *state);

static inline size_t random_below(uint64_t *state, size_t limit)
{
	return next_random(state) % limit;
}

typedef void packet_fn(void *context, const struct pt_packet *packet, size_t offset);

/* Visit the packets from offset 0 on. Returns the offset past the last whole and good one. */
size_t for_each_packet(const unsigned char *buf, size_t len, packet_fn *visit, void *context);

#endif

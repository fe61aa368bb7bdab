/* SPDX-License-Identifier: GPL-2.0 */
/* A path from a thread's outermost frame to where its time went, and the frames on it that matter. */
#ifndef PTCAP_REPORT_TRAIL_H
#define PTCAP_REPORT_TRAIL_H

#include "report/profile.h"
#include "report/standing.h"

struct trail_frame {
	const struct function *function;
	uint32_t spot;		/* where in @function the trail goes on */
	enum standing standing;
	uint64_t total_ns;
	bool unusual;		/* ordinary calls do not come here, or far less often */
};

struct trail {
	struct trail_frame *frames;	/* of code, outermost first */
	size_t count;

	/* What follows the code: a visit to the kernel, a wait or a gap. Each may be NULL. */
	const struct function *kernel, *label;
	struct call longest;		/* the longest call of the trail's last node */
	uint64_t calls, duration_ns;	/* of all the calls of that node */
};

/* The trail to @node. Free it with trail_free(). */
struct trail trail_to_node(const struct profile *profile, uint32_t node);
struct trail trail_of_backtrace(const struct backtrace *backtrace);
void trail_free(struct trail *trail);

/*
 * Follow the time that @profile has beyond what is usual, for as long as most of it takes one path.
 * Returns the node at which that ends, or TREE_ROOT if the time is spread.
 */
uint32_t trail_follow_time(const struct profile *profile);

/* The innermost frame of the program's own code, or of its script; NULL if there is none. */
const struct trail_frame *trail_own_frame(const struct trail *trail);

/* The function by which the trail leaves trail_own_frame() for a library, or NULL. */
const struct trail_frame *trail_library_frame(const struct trail *trail);

#endif

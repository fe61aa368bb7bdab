// SPDX-License-Identifier: GPL-2.0
#include "record/after.h"

#include <sys/param.h>

#include "util/clock.h"
#include "util/control.h"

/* The module cannot wake the reader when it stops the trace early, so it is asked this often. */
#define CHECK_INTERVAL_MS 20

static int read_times(uint64_t *now, uint64_t *stopped_at)
{
	return control_perform_once(PTCAP_VERB_CLOCK, now) ?:
	       control_perform_once(PTCAP_VERB_STOPPED_AT, stopped_at);
}

int after_wait_ms(const struct trigger_hit *hit, uint64_t after_ns)
{
	uint64_t now, stopped_at, end = hit->time + after_ns;
	int err = read_times(&now, &stopped_at);

	if (err || stopped_at || now >= end)
		return err;
	return MIN(howmany(end - now, NS_PER_MS), CHECK_INTERVAL_MS);
}

int after_end(struct trigger_hit *hit, uint64_t after_ns)
{
	uint64_t now, stopped_at;
	int err = control_perform_once(PTCAP_VERB_FREEZE, NULL) ?: read_times(&now, &stopped_at);

	if (err)
		return err;
	hit->after_ns = MAX(stopped_at ?: now, hit->time) - hit->time;
	hit->stopped_early = stopped_at && hit->after_ns < after_ns;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "probes/timings.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "probes/bpf/cookie.h"
#include "util/array.h"
#include "util/clock.h"

#define UPDATE_INTERVAL_NS	(100 * NS_PER_MS)
/* A threshold is news again once it has doubled or halved, but not more often than this. */
#define NEWS_INTERVAL_NS	(10ULL * NS_PER_SECOND)

struct timed_trigger {
	const struct spec *spec;
	uint32_t number;
	struct call_settings *settings;
	struct threshold *threshold;	/* NULL if the user has given a duration */
	uint64_t told_ns, told_at;
};

struct timings {
	struct timed_trigger *triggers;
	size_t count;
	const struct bpf_map *histograms;
	void (*on_threshold)(const struct timing *timing, bool is_first);
	uint64_t due;
};

struct timings *timings_new(void)
{
	struct timings *timings = xcalloc(1, sizeof(*timings));

	timings->due = UINT64_MAX;
	return timings;
}

void timings_free(struct timings *timings)
{
	if (!timings)
		return;
	while (timings->count)
		threshold_free(timings->triggers[--timings->count].threshold);
	free(timings->triggers);
	free(timings);
}

void timings_listen(struct timings *timings,
		    void (*on_threshold)(const struct timing *timing, bool is_first))
{
	timings->on_threshold = on_threshold;
}

void timings_add(struct timings *timings, const struct spec *spec, unsigned int number,
		 struct call_settings *settings, struct bpf_map *histograms)
{
	struct timed_trigger *trigger = ARRAY_APPEND(timings->triggers, timings->count);

	*trigger = (struct timed_trigger){ .spec = spec, .number = number, .settings = settings };
	timings->histograms = histograms;
	bpf_map__set_max_entries(histograms, number + 1);
	settings->duration_ns = spec->percentile ? MAX_DURATION_NS : spec->duration_ns;
	if (spec->percentile) {
		trigger->threshold = threshold_new(spec->percentile);
		timings->due = 0;
	}
}

/* Returns false if the programs were never loaded. */
static bool read_timing(const struct timings *timings, const struct timed_trigger *trigger,
			struct timing *timing)
{
	int map = bpf_map__fd(timings->histograms);

	*timing = (struct timing){ .spec = trigger->spec, .has_begun = trigger->settings->has_begun };
	if (trigger->settings->duration_ns != MAX_DURATION_NS)
		timing->threshold_ns = trigger->settings->duration_ns;
	return map >= 0 && !bpf_map_lookup_elem(map, &trigger->number, &timing->histogram);
}

static bool is_news(const struct timed_trigger *trigger, uint64_t threshold_ns, uint64_t now)
{
	if (!trigger->told_ns)
		return true;
	return now - trigger->told_at >= NEWS_INTERVAL_NS &&
	       (threshold_ns >= 2 * trigger->told_ns || 2 * threshold_ns <= trigger->told_ns);
}

static void update(const struct timings *timings, struct timed_trigger *trigger, uint64_t now)
{
	struct timing timing;

	if (!read_timing(timings, trigger, &timing))
		return;
	timing.threshold_ns = threshold_update(trigger->threshold, &timing.histogram, now);
	if (!timing.threshold_ns)
		return;
	__atomic_store_n(&trigger->settings->duration_ns, timing.threshold_ns, __ATOMIC_RELAXED);
	if (!is_news(trigger, timing.threshold_ns, now))
		return;
	if (timings->on_threshold)
		timings->on_threshold(&timing, !trigger->told_ns);
	trigger->told_ns = timing.threshold_ns;
	trigger->told_at = now;
}

uint64_t timings_due(const struct timings *timings)
{
	return timings->due;
}

void timings_tick(struct timings *timings, uint64_t now)
{
	if (now < timings->due)
		return;
	timings->due = now + UPDATE_INTERVAL_NS;
	for (size_t i = 0; i < timings->count; i++)
		if (timings->triggers[i].threshold)
			update(timings, &timings->triggers[i], now);
}

void timings_list(const struct timings *timings, void (*listener)(const struct timing *timing))
{
	struct timing timing;

	for (size_t i = 0; i < timings->count; i++)
		if (read_timing(timings, &timings->triggers[i], &timing))
			listener(&timing);
}

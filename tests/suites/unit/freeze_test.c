// SPDX-License-Identifier: GPL-2.0
/*
 * record/freeze.c against a model of the module, the triggers and the recorder. This file defines
 * the functions that freeze.c calls, and lets triggers fire before each of them.
 */
#include <stdio.h>
#include <sys/eventfd.h>

#include "probes/loader.h"
#include "record/freeze.h"
#include "seeds.h"
#include "unit.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/verbs.h"

#define NR_STEPS	400
#define MAX_HITS	20000

/* A DELAYED hit checked its interval before that began, and fires inside it. */
enum { SLOW = 1, CRASH, DELAYED, NR_TRIGGERS = DELAYED };

enum owner { NOBODY, UNREAD_HIT, READER };

struct model_hit {
	struct trigger_hit hit;
	bool is_unread, has_snapshot;
};

static struct capture_options options;
static uint64_t now;
static bool is_calm;

static struct {
	enum owner owner;
	uint64_t frozen_since, stopped_at;	/* 0 while the trace runs */
	bool is_quiet, has_fault;
	uint64_t passed_over, passed_before;
} module;

static struct ptcap_interval intervals[NR_TRIGGERS + 1];
static struct model_hit hits[MAX_HITS];
static size_t nr_hits, nr_requests, nr_served;
/* The recorder has been told of the present freeze from this time on, or 0. */
static uint64_t noted_from;
static uint64_t snapshot_time;
static uint64_t rests_until[NR_TRIGGERS + 1];

static void stop_trace(void)
{
	module.frozen_since = module.frozen_since ?: now;
}

static void fire(unsigned int trigger)
{
	struct model_hit *fired = &hits[nr_hits];

	if (module.is_quiet || nr_hits == MAX_HITS)
		return;
	*fired = (struct model_hit){ .hit = { .trigger = trigger, .time = now, .frozen_at = now,
					      .tid = (pid_t)nr_hits++, .is_crash = trigger == CRASH } };
	if (trigger != DELAYED && now < intervals[trigger].ends_at) {
		intervals[trigger].passed_over++;
		return;
	}
	if (!options.after_ns)
		stop_trace();
	if (module.owner == NOBODY) {
		module.owner = UNREAD_HIT;
		module.passed_before = module.passed_over;
		fired->is_unread = true;
		return;
	}
	module.passed_over++;
	fired->is_unread = fired->hit.was_passed_over = trigger == CRASH;
}

static void let_time_pass(void)
{
	bool is_marked = module.has_fault || (options.after_ns && module.owner != NOBODY);

	now += 1 + below(NS_PER_MS);
	if (is_calm)
		return;
	if (is_marked && !module.frozen_since && one_in(20))
		module.frozen_since = module.stopped_at = now;
	else if (one_in(6))
		fire(one_in(8) ? CRASH : one_in(4) ? DELAYED : SLOW);
	else if (one_in(60))
		module.has_fault = true;
	now++;
}

static void thaw(void)
{
	ck_assert_msg(module.owner == READER, "a freeze was thawed by another than its owner");
	ck_assert_msg(noted_from && noted_from <= module.frozen_since,
		      "the recorder was not told of all of a freeze");
	module.owner = NOBODY;
	module.frozen_since = module.stopped_at = noted_from = 0;
}

int verb_perform_once(enum ptcap_verb verb, uint64_t *result)
{
	uint64_t value = 0;

	let_time_pass();
	if (verb == PTCAP_VERB_FREEZE) {
		stop_trace();
		value = module.owner == NOBODY;
		module.owner = value ? READER : module.owner;
	} else if (verb == PTCAP_VERB_THAW) {
		thaw();
	} else if (verb == PTCAP_VERB_STOPPED_AT) {
		value = module.stopped_at;
	} else if (verb == PTCAP_VERB_FROZEN_AT) {
		value = module.frozen_since;
	} else if (verb == PTCAP_VERB_PASSED_OVER) {
		value = module.owner == NOBODY ? module.passed_over : module.passed_before;
	}
	if (result)
		*result = value;
	return 0;
}

int verb_open(enum ptcap_verb verb)
{
	ck_assert_int_eq(verb, PTCAP_VERB_CLOCK);
	return eventfd(0, 0);
}

int verb_perform(int fd __attribute__((unused)), uint64_t *result)
{
	*result = now;
	let_time_pass();
	return 0;
}

int verb_quiet_until(uint64_t time)
{
	module.is_quiet = time;
	return 0;
}

struct loader *triggers_loader(struct triggers *triggers __attribute__((unused)))
{
	return NULL;
}

void triggers_note_start(struct triggers *triggers __attribute__((unused)),
			 uint64_t time __attribute__((unused)))
{
}

int triggers_copied(struct triggers *triggers __attribute__((unused)))
{
	module.has_fault = false;
	return 0;
}

void loader_rest_trigger(const struct loader *loader __attribute__((unused)), unsigned int trigger,
			 uint64_t time)
{
	intervals[trigger].ends_at = time;
}

uint64_t loader_passed_over(const struct loader *loader __attribute__((unused)))
{
	return intervals[SLOW].passed_over + intervals[CRASH].passed_over;
}

void tracer_enable(struct tracer *tracer __attribute__((unused)), bool on __attribute__((unused)))
{
}

void recorder_note_enabled(struct recorder *recorder __attribute__((unused)))
{
}

void recorder_copy_spare(struct recorder *recorder __attribute__((unused)))
{
	let_time_pass();
}

void recorder_begin_thaw(struct recorder *recorder __attribute__((unused)), uint64_t frozen_at)
{
	ck_assert_msg(module.frozen_since, "the recorder was told of a freeze that did not happen");
	noted_from = noted_from ?: frozen_at;
}

void recorder_end_thaw(struct recorder *recorder __attribute__((unused)))
{
	let_time_pass();
}

int recorder_copy(struct recorder *recorder __attribute__((unused)), const char *request,
		  const struct trigger_hit *hit)
{
	snapshot_time = hit ? hit->time : now;
	nr_served = nr_requests;
	if (!hit) {
		ck_assert_ptr_nonnull(request);
		return 0;
	}
	ck_assert_msg(!hits[hit->tid].has_snapshot, "a hit got two snapshots");
	ck_assert_msg(hit->was_passed_over || module.frozen_since, "a hit's rings were copied running");
	ck_assert_msg(!options.min_interval_ns || hit->time >= rests_until[hit->trigger],
		      "a trigger fired inside its interval");
	hits[hit->tid].has_snapshot = true;
	rests_until[hit->trigger] = hit->time + hit->after_ns + options.min_interval_ns;
	let_time_pass();
	return 0;
}

void recorder_note_stop(struct recorder *recorder __attribute__((unused)), uint64_t since)
{
	if (since && since < snapshot_time)
		noted_from = noted_from ?: since;
	if (module.frozen_since && module.frozen_since < snapshot_time)
		ck_assert_msg(noted_from == module.frozen_since, "a snapshot lacks the start of a freeze");
}

static void take_steps(struct freeze *freeze)
{
	int result;

	while ((result = freeze_step(freeze)) > 0)
		let_time_pass();
	ck_assert_int_eq(result, 0);
}

/* Each BPF object has a ring of its own, so a crash can be read before the hit that it met. */
static bool read_hit(struct freeze *freeze)
{
	bool of_crashes = one_in(2);

	for (int ring = 0; ring < 2; ring++, of_crashes = !of_crashes) {
		for (struct model_hit *next = hits; next < hits + nr_hits; next++) {
			if (!next->is_unread || next->hit.is_crash != of_crashes)
				continue;
			next->is_unread = false;
			if (!next->hit.was_passed_over)
				module.owner = READER;
			freeze_note_hit(freeze, &next->hit);
			return true;
		}
	}
	return false;
}

static void act(struct freeze *freeze)
{
	let_time_pass();
	if (one_in(30)) {
		nr_requests++;
		freeze_note_request(freeze, TRIGGER_SIGUSR2);
	} else if ((module.has_fault || module.stopped_at) && one_in(4)) {
		ck_assert(!freeze_note_slow_handler(freeze));
	} else if (!one_in(4)) {
		read_hit(freeze);
	}
	take_steps(freeze);
}

/* With no new hits, and woken only when it asks for that, the machine must let the trace go on. */
static void settle(struct freeze *freeze)
{
	is_calm = true;
	while (read_hit(freeze))
		take_steps(freeze);
	for (int wait_ms; (wait_ms = freeze_wait_ms(freeze)) >= 0; take_steps(freeze))
		now += (uint64_t)wait_ms * NS_PER_MS;
	ck_assert(!freeze_note_slow_handler(freeze));
	take_steps(freeze);
	ck_assert_msg(!module.frozen_since && module.owner == NOBODY, "the capture stays frozen");
	ck_assert_msg(nr_served == nr_requests, "a request got no snapshot");
}

static bool has_crash_snapshot_near(uint64_t time)
{
	/* The snapshot's interval begins at the end of --after, which the reader may be late for. */
	uint64_t margin = options.min_interval_ns + options.after_ns + 100ULL * NS_PER_MS;

	for (const struct model_hit *other = hits; other < hits + nr_hits; other++)
		if (other->hit.is_crash && other->has_snapshot &&
		    llabs((int64_t)(other->hit.time - time)) < (int64_t)margin)
			return true;
	return false;
}

static void check_hits(struct freeze_counts counts)
{
	uint64_t taken = 0;

	for (const struct model_hit *each = hits; each < hits + nr_hits; each++) {
		taken += each->has_snapshot;
		if (each->hit.is_crash && !each->has_snapshot)
			ck_assert_msg(options.min_interval_ns && has_crash_snapshot_near(each->hit.time),
				      "a crash was passed over for another trigger");
	}
	ck_assert_uint_gt(taken, 0);
	ck_assert_uint_eq(counts.taken, taken);
	ck_assert_msg(counts.passed_over == nr_hits - taken, "%zu hits got no snapshot, and %zu are counted",
		      nr_hits - taken, (size_t)counts.passed_over);
}

static struct freeze *start(int seed)
{
	static int recorder;
	struct freeze *freeze;

	use_seed(seed);
	now = NS_PER_SECOND;
	options = (struct capture_options){ .snapshots = true, .nr_specs = NR_TRIGGERS,
					    .after_ns = one_in(2) ? 0 : 10 * NS_PER_MS,
					    .min_interval_ns = one_in(2) ? 0 : 50 * NS_PER_MS };
	ck_assert(!freeze_open(&freeze, &options, (struct recorder *)&recorder));
	ck_assert(!freeze_start(freeze, NULL));
	return freeze;
}

START_TEST(every_hit_is_taken_or_counted_and_only_its_owner_ends_a_freeze)
{
	struct freeze *freeze = start(_i);

	for (int i = 0; i < NR_STEPS; i++)
		act(freeze);
	settle(freeze);
	ck_assert(!freeze_finish(freeze));
	take_steps(freeze);
	check_hits(freeze_counts(freeze));
	freeze_free(freeze);
}

START_TEST(the_last_hit_ends_the_capture)
{
	struct freeze *freeze = start(_i);

	options.max_snapshots = 1 + below(3);
	for (int i = 0; i < NR_STEPS && !freeze_counts(freeze).is_done; i++)
		act(freeze);
	ck_assert(!freeze_finish(freeze));
	while (read_hit(freeze))
		take_steps(freeze);
	ck_assert(freeze_counts(freeze).is_done);
	ck_assert_uint_eq(freeze_counts(freeze).taken, options.max_snapshots);
	freeze_free(freeze);
}

START_TEST(hits_in_an_interval_are_counted_before_it_ends)
{
	struct freeze *freeze = start(0);

	is_calm = true;
	options.after_ns = 0;
	options.min_interval_ns = 3600ULL * NS_PER_SECOND;
	for (uint64_t i = 0; i < 4; i++) {
		fire(SLOW);
		read_hit(freeze);
		take_steps(freeze);
		ck_assert(freeze_wait_ms(freeze) >= 0 && freeze_wait_ms(freeze) <= 10000);
		now += (uint64_t)freeze_wait_ms(freeze) * NS_PER_MS;
		take_steps(freeze);
		ck_assert_uint_eq(freeze_counts(freeze).passed_over, i);
	}
	freeze_free(freeze);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_hit_is_taken_or_counted_and_only_its_owner_ends_a_freeze, 0,
			    nr_seeds(200));
	tcase_add_loop_test(tests, the_last_hit_ends_the_capture, 0, 20);
	tcase_add_test(tests, hits_in_an_interval_are_counted_before_it_ends);
}

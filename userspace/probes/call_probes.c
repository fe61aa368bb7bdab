// SPDX-License-Identifier: GPL-2.0
#include "probes/call_probes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/bpf/calls.h"
#include "probes/call_sites.h"
#include "probes/functions.h"
#include "probes/hit_rates.h"
#include "probes/return_sites.h"
#include "probes/runtimes.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"

/* The skeleton uses the types above. */
#include "calls.skel.h"

/* The least time between two searches for stuck calls, each of which reads the whole table */
#define MIN_SCAN_INTERVAL_NS (10 * NS_PER_MS)

/* With --save, this many calls in progress can have their arguments kept. */
#define MAX_SAVED_CALLS (64 * 1024)

#define EVENT_BIT(event) (1U << (event))
#define EVENTS_THAT_END_CALLS (EVENT_BIT(RUNTIME_GO_ENDS) - 1)
#define EVENTS_THAT_MOVE_GOROUTINES (EVENT_BIT(RUNTIME_GO_STOPS) | EVENT_BIT(RUNTIME_GO_RUNS))

struct call_probes {
	struct setup *setup;
	struct calls_bpf *bpf;
	const struct spec *specs[MAX_TRIGGERS + 1];
	struct return_sites *return_sites;
	struct hit_rates rates;
	/* The shortest duration of a stuck: trigger, and when to search next; or both UINT64_MAX */
	uint64_t stuck_ns, scan_at;
	/* The BPF programs' counts of lost calls, as they were at @counted_at, in perf's clock */
	uint64_t nr_unremembered, nr_unfollowed, counted_at;
};

static int add_probes(struct call_probes *calls, const struct sites *sites,
		      struct bpf_program *program, uint64_t cookie)
{
	int err = 0;

	for (struct site *site = sites->sites; !err && site < sites->sites + sites->count; site++)
		err = setup_probe(calls->setup, &(struct sites){ site, 1 }, false, program,
				  cookie | (site_is_go(site) ? COOKIE_GO : 0));
	return err;
}

static int add_entries(struct call_probes *calls, const struct sites *sites,
		       struct bpf_program *program, uint64_t cookie)
{
	const struct spec *spec = calls->specs[COOKIE_TRIGGER(cookie)];
	int err = 0;

	for (struct site *site = sites->sites; !err && site < sites->sites + sites->count; site++)
		err = setup_probe_entries(calls->setup, spec, &(struct sites){ site, 1 },
					  calls->bpf->bss->recipes, (struct probe_action){
			.program = program, .cookie = cookie | (site_is_go(site) ? COOKIE_GO : 0) });
	return err;
}

/* All triggers share these probes, so their cookies name none. */
static int hook_event(struct call_probes *calls, enum runtime_event event, const struct sites *found)
{
	typeof(calls->bpf->progs) *programs = &calls->bpf->progs;
	const struct {
		struct bpf_program *program;
		uint64_t cookie;
	} hooks[NR_RUNTIME_EVENTS] = {
		[RUNTIME_DEPARTS] = { programs->on_departure, COOKIE_AT_ADDRESS },
		[RUNTIME_SUSPENDS] = { programs->on_departure, COOKIE_AT_ADDRESS | COOKIE_SUSPENDS },
		[RUNTIME_JUMPS] = { programs->on_arrival, 0 },
		[RUNTIME_RETURNS] = { programs->on_arrival, COOKIE_AT_ADDRESS },
		[RUNTIME_GO_RECOVERS] = { programs->on_arrival, COOKIE_AT_ADDRESS },
		[RUNTIME_GO_QUITS] = { programs->on_goroutine_exit, 0 },
		[RUNTIME_GO_ENDS] = { programs->on_goroutine_exit, 0 },
		[RUNTIME_GO_STOPS] = { programs->on_goroutine_switch, 0 },
		[RUNTIME_GO_RUNS] = { programs->on_goroutine_switch, COOKIE_RUNS },
	};

	return add_probes(calls, found, hooks[event].program, hooks[event].cookie);
}

/* Probe those @events, a mask, in the runtimes that @functions may run under. */
static int hook_runtimes(struct call_probes *calls, const struct sites *functions,
			 unsigned int events)
{
	struct sites found[NR_RUNTIME_EVENTS] = { 0 };
	int err = 0;

	for (size_t i = 0; i < functions->count; i++) {
		const struct site *site = &functions->sites[i];

		if (!i || site[-1].binary != site->binary || site_is_go(site - 1) != site_is_go(site))
			runtimes_find(calls->setup->resolver, site->binary, site_is_go(site), found);
	}
	/* A departure is probed last, so that no fiber is suspended whose return would go unseen. */
	for (int event = NR_RUNTIME_EVENTS; event--;) {
		if (!err && (events & EVENT_BIT(event)))
			err = hook_event(calls, event, &found[event]);
		free(found[event].sites);
	}
	return err;
}

/*
 * Returns the runtime events that @spec needs probes on. Without them, a call that is left by an
 * exception or a jump stays remembered until another call has its frame. That is harmless if the
 * trigger can fire only at the function's own returns, and each hit of the entry is a new call.
 */
static unsigned int events_needed(const struct spec *spec, const struct call_sites *sites)
{
	if (spec->kind == SPEC_WINDOW)
		return EVENTS_THAT_END_CALLS | EVENTS_THAT_MOVE_GOROUTINES;
	if (spec->kind == SPEC_STUCK || sites->reenters || sites->shared_exits.count)
		return EVENTS_THAT_END_CALLS;
	return 0;
}

/* The entries come last, so that no call begins whose end would go unseen. */
static int add_user_calls(struct call_probes *calls, const struct sites *functions,
			  unsigned int number)
{
	typeof(calls->bpf->progs) *programs = &calls->bpf->progs;
	uint64_t cookie = number | COOKIE_AT_ADDRESS;
	struct call_sites sites;
	unsigned int events;
	int err = 0;

	call_sites_find(functions, &sites);
	calls->bpf->bss->settings[number].reenters |= sites.reenters;
	events = events_needed(calls->specs[number], &sites);
	if (events)
		err = hook_runtimes(calls, functions, events);
	if (!err)
		err = add_probes(calls, &sites.own_exits, programs->on_exit, cookie | COOKIE_OWN_EXIT);
	if (!err)
		err = add_probes(calls, &sites.shared_exits, programs->on_exit, cookie);
	if (!err)
		err = add_entries(calls, &sites.entries, programs->on_entry, cookie);
	if (!err)
		err = add_entries(calls, &sites.entries_without_exits, programs->on_entry,
				  cookie | COOKIE_NO_EXITS);
	call_sites_free(&sites);
	return err;
}

static int add_kernel_calls(struct call_probes *calls, const struct sites *functions,
			    unsigned int number)
{
	typeof(calls->bpf->progs) *programs = &calls->bpf->progs;
	bool window = calls->specs[number]->kind == SPEC_WINDOW;
	struct bpf_program *entry = window ? programs->on_kernel_window_entry :
					     programs->on_kernel_entry;
	struct bpf_program *exit = window ? programs->on_kernel_window_return :
					    programs->on_kernel_return;
	int err = setup_probe(calls->setup, functions, true, setup_use(exit), number);

	if (!err)
		err = setup_probe_entries(calls->setup, calls->specs[number], functions,
					  calls->bpf->bss->recipes,
					  (struct probe_action){ .program = setup_use(entry), .cookie = number });
	return err;
}

static int add_calls(struct call_probes *calls, const struct spec *spec, unsigned int number)
{
	struct sites functions = { 0 };
	int err = find_functions(calls->setup->resolver, spec->name, spec->binary, USE_CALLS,
				 &functions);

	if (!err && functions.sites[0].binary)
		err = add_user_calls(calls, &functions, number);
	else if (!err)
		err = add_kernel_calls(calls, &functions, number);
	free(functions.sites);
	return err;
}

static bool all_in_go(const struct sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		if (!site_is_go(&sites->sites[i]))
			return false;
	return true;
}

/*
 * A place that is both FROM and TO gets one probe, so that it ends a span before it begins the
 * next.
 */
static int probe_span(struct call_probes *calls, const struct sites *from, const struct sites *to,
		      uint64_t cookie)
{
	const uint64_t roles[] = { COOKIE_TO, COOKIE_TO | COOKIE_FROM, COOKIE_FROM };
	struct sites places[ARRAY_SIZE(roles)] = { 0 };
	int err = 0;

	for (size_t i = 0; i < to->count; i++)
		sites_add(&places[sites_have(from, &to->sites[i])], &to->sites[i]);
	for (size_t i = 0; i < from->count; i++)
		if (!sites_have(to, &from->sites[i]))
			sites_add(&places[2], &from->sites[i]);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		const struct probe_action action = { .program = calls->bpf->progs.on_span,
						     .cookie = cookie | roles[i] };

		if (!err && places[i].count && roles[i] == COOKIE_TO)
			err = setup_probe(calls->setup, &places[i], false, action.program, action.cookie);
		else if (!err)
			err = setup_probe_entries(calls->setup, calls->specs[COOKIE_TRIGGER(cookie)],
						  &places[i], calls->bpf->bss->recipes, action);
		free(places[i].sites);
	}
	return err;
}

static int add_span(struct call_probes *calls, const struct spec *spec, unsigned int number)
{
	struct sites from = { 0 }, to = { 0 };
	int err = setup_find_places(calls->setup, spec->group, spec->name, spec->binary, &from);
	bool in_go;

	if (!err)
		err = setup_find_places(calls->setup, spec->end_group, spec->end_name, spec->end_binary,
					&to);
	in_go = all_in_go(&from) && all_in_go(&to);
	if (!err && in_go)
		err = hook_runtimes(calls, &from, EVENT_BIT(RUNTIME_GO_ENDS));
	err = err ?: probe_span(calls, &from, &to, number | (in_go ? COOKIE_GO : 0));
	free(from.sites);
	free(to.sites);
	return err;
}

static int open_once(struct call_probes **result, struct setup *setup)
{
	struct call_probes *calls;

	if (*result)
		return 0;
	*result = calls = xcalloc(1, sizeof(*calls));
	calls->setup = setup;
	calls->stuck_ns = calls->scan_at = UINT64_MAX;
	calls->bpf = calls_bpf__open();
	return setup_opened(calls->bpf ? calls->bpf->obj : NULL);
}

/*
 * Loads all that a trigger of this kind can need, since a later build may need more than this
 * one.
 */
static void use_programs(struct call_probes *calls, const struct spec *spec)
{
	typeof(calls->bpf->progs) *programs = &calls->bpf->progs;

	if (spec->kind != SPEC_SPAN && !spec_is_in_user_code(spec))
		return;
	setup_use(programs->on_fork);
	setup_use(programs->on_exec);
	setup_use(programs->on_thread_exit);
	setup_use(programs->forget_asked_process);
	setup_use(programs->on_goroutine_exit);
	if (spec->kind == SPEC_SPAN) {
		setup_use(programs->on_span);
		return;
	}
	setup_use(programs->on_entry);
	setup_use(programs->on_exit);
	setup_use(programs->take_answer);
	setup_use(programs->on_departure);
	setup_use(programs->on_arrival);
	if (spec->kind == SPEC_WINDOW)
		setup_use(programs->on_goroutine_switch);
}

static void configure(struct call_probes *calls, const struct spec *spec, unsigned int number)
{
	struct call_settings *settings = &calls->bpf->bss->settings[number];

	calls->specs[number] = spec;
	use_programs(calls, spec);
	calls->bpf->rodata->nr_triggers = number;
	if (spec->kind == SPEC_WINDOW)
		settings->purpose = PURPOSE_WINDOW;
	else
		timings_add(calls->setup->timings, spec, number, settings, calls->bpf->maps.histograms);
	if (spec->kind == SPEC_STUCK) {
		settings->purpose = PURPOSE_STUCK;
		setup_use(calls->bpf->progs.find_stuck);
		calls->stuck_ns = MIN(calls->stuck_ns, spec->duration_ns);
		calls->scan_at = 0;
	}
}

int call_probes_add(struct call_probes **result, struct setup *setup, const struct spec *spec,
		    unsigned int number)
{
	int err = open_once(result, setup);
	struct call_probes *calls = *result;

	if (err)
		return err;
	if (!calls->specs[number])
		configure(calls, spec, number);
	return spec->kind == SPEC_SPAN ? add_span(calls, spec, number) :
					 add_calls(calls, spec, number);
}

static int on_return_request(void *context, void *record, size_t size __attribute__((unused)))
{
	struct call_probes *calls = context;
	struct return_request *answer = &calls->bpf->bss->answer;
	int err;

	*answer = *(struct return_request *)record;
	answer->probe_address = return_sites_probe(calls->return_sites, answer);
	err = setup_run(calls->bpf->progs.take_answer);
	return err ? err : waits_release(calls->setup->waits, answer->ticket);
}

/* Where probes may not allocate, every entry takes its memory from the start. */
static void size_saved_arguments(struct call_probes *calls)
{
	const struct wanted_values wanted = saving_wanted(calls->setup->saving);
	struct bpf_map *map = calls->bpf->maps.saved_arguments;

	calls->bpf->rodata->wanted_values = wanted;
	if (!loader_probes_may_allocate())
		bpf_map__set_map_flags(map, 0);
	if (!wanted.arguments_size)
		return;
	bpf_map__set_value_size(map, wanted.arguments_size);
	bpf_map__set_max_entries(map, loader_probes_may_allocate() ? MAX_SAVED_CALLS : MAX_SAVED_CALLS / 16);
}

int call_probes_load(struct call_probes *calls)
{
	if (!calls)
		return 0;
	calls->rates.checked_at = clock_ns(CLOCK_MONOTONIC);
	calls->counted_at = setup_clock();
	calls->return_sites = return_sites_new(calls->setup, calls->bpf->progs.on_exit);
	size_saved_arguments(calls);
	if (!loader_probes_may_allocate())
		bpf_map__set_map_flags(calls->bpf->maps.states, 0);
	return setup_load(calls->setup, calls->bpf->skeleton) ?:
	       setup_watch(calls->setup, calls->bpf->maps.return_requests, on_return_request, calls);
}

void call_probes_note_start(struct call_probes *calls, uint64_t time)
{
	if (calls)
		calls->bpf->bss->traced_since = time;
}

uint64_t call_probes_due(const struct call_probes *calls)
{
	return calls ? MIN(calls->scan_at, calls->rates.checked_at + NS_PER_SECOND) : UINT64_MAX;
}

void call_probes_forget(struct call_probes *calls, uint32_t process)
{
	if (!calls || !bpf_program__autoload(calls->bpf->progs.forget_asked_process))
		return;
	calls->bpf->bss->asked_process = process;
	setup_run(calls->bpf->progs.forget_asked_process);
}

void call_probes_note_losses(struct call_probes *calls)
{
	uint64_t now, nr_unremembered, nr_unfollowed;

	if (!calls)
		return;
	now = setup_clock();
	nr_unremembered = calls->bpf->bss->nr_unremembered;
	nr_unfollowed = calls->bpf->bss->nr_unfollowed;
	if (nr_unremembered != calls->nr_unremembered)
		setup_lose_calls(calls->setup, calls->counted_at, now,
				 "calls are not followed, for lack of memory or because %d are in progress",
				 MAX_CALL_STATES);
	if (nr_unfollowed != calls->nr_unfollowed)
		setup_lose_calls(calls->setup, calls->counted_at, now,
				 "calls are not followed, since the place that they return to has no probe");
	calls->nr_unremembered = nr_unremembered;
	calls->nr_unfollowed = nr_unfollowed;
	calls->counted_at = now;
}

int call_probes_tick(struct call_probes *calls, uint64_t now, bool may_fire)
{
	int err = 0;

	if (calls && now >= calls->rates.checked_at + NS_PER_SECOND) {
		hit_rates_check(&calls->rates, calls->bpf->maps.probe_hits, calls->specs, now);
		return_sites_tidy(calls->return_sites);
	}
	/* While a hit would be passed over, put off the search: a stuck call can wait. */
	if (calls && now >= calls->scan_at && !may_fire)
		calls->scan_at = now + MAX(MIN(calls->stuck_ns, NS_PER_SECOND), MIN_SCAN_INTERVAL_NS);
	if (calls && now >= calls->scan_at) {
		err = setup_run(calls->bpf->progs.find_stuck);
		/* A call that begins after the search cannot be overdue before its duration is over. */
		calls->scan_at = now + MIN(calls->bpf->bss->next_scan_ns, calls->stuck_ns);
		calls->scan_at = MAX(calls->scan_at, clock_ns(CLOCK_MONOTONIC) + MIN_SCAN_INTERVAL_NS);
	}
	return err;
}

void call_probes_finish(struct call_probes *calls)
{
	if (!calls || !calls->return_sites)
		return;
	hit_rates_check(&calls->rates, calls->bpf->maps.probe_hits, calls->specs,
			clock_ns(CLOCK_MONOTONIC));
	call_probes_note_losses(calls);
	if (calls->bpf->bss->nr_unremembered || calls->bpf->bss->nr_unfollowed)
		warning("%llu calls were not followed",
			calls->bpf->bss->nr_unremembered + calls->bpf->bss->nr_unfollowed);
}

void call_probes_close(struct call_probes *calls)
{
	if (!calls)
		return;
	return_sites_free(calls->return_sites);
	calls_bpf__destroy(calls->bpf);
	free(calls);
}

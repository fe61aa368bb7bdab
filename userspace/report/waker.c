// SPDX-License-Identifier: GPL-2.0
#include "report/waker.h"

#include <fnmatch.h>

#include "util/array.h"

/*
 * The trace does not tell which goroutine runtime.ready() is given. But each way to wait has its
 * own way to be made runnable. These patterns are those of fnmatch(3) with FNM_EXTMATCH.
 */
static const struct {
	const char *waits_in, *readied_from;
} go_waits[] = {
	{ "runtime.@(chanrecv|chansend|selectgo)", "runtime.@(send|recv|closechan)" },
	{ "runtime.semacquire1", "runtime.semrelease1" },
	{ "*_notifyListWait", "*_notifyListNotify*" },
	{ "@(time.Sleep|runtime.timeSleep|runtime.netpollblock)", NULL },
};

struct readying {
	const struct call_log *calls;
	const char *from;
	uint32_t waiter;	/* its track */
	size_t count;
	struct call last;
};

static void find_readying(struct visit *visit, void *context)
{
	struct readying *readying = context;
	const struct call_track *tracks = readying->calls->tracks;

	if (visit->call.track == readying->waiter ||
	    tracks[visit->call.track].pid != tracks[readying->waiter].pid ||
	    strcmp(visit->function->bare_name, "runtime.ready") != 0)
		return;
	for (const struct visit *caller = visit->caller; caller; caller = caller->caller) {
		if (fnmatch(readying->from, caller->function->bare_name, FNM_EXTMATCH))
			continue;
		if (!readying->count++ || visit->call.start > readying->last.start)
			readying->last = visit->call;
		return;
	}
}

static int find_goroutine(struct waker *waker, struct decoder *decoder, const char *from,
			  const struct call *wait)
{
	struct readying readying = { .calls = &decoder->calls, .from = from, .waiter = wait->track };
	const struct call_track *track;
	int err = call_log_walk(&decoder->calls, (struct time_span){ wait->start, wait->end },
				find_readying, &readying);

	if (err || !readying.count)
		return err;
	track = &decoder->calls.tracks[readying.last.track];
	/* Timers run on a thread's own stack. */
	if (!track->fiber) {
		waker->kind = WAKER_INTERRUPT;
		return 0;
	}
	*waker = (struct waker){ .kind = WAKER_GOROUTINE, .tid = track->tid, .name = track->comm,
				 .fiber = track->fiber, .probable = readying.count > 1,
				 .traced = true };
	return profile_build_for_track(&waker->profile, decoder, readying.last.track,
				       (struct time_span){ wait->start, readying.last.start });
}

static int find_for_fiber(struct waker *waker, struct decoder *decoder, const struct trail *trail,
			  const struct call *wait)
{
	for (size_t depth = trail->count; depth--;) {
		for (size_t i = 0; i < ARRAY_SIZE(go_waits); i++) {
			if (fnmatch(go_waits[i].waits_in, trail->frames[depth].function->bare_name,
				    FNM_EXTMATCH))
				continue;
			if (go_waits[i].readied_from)
				return find_goroutine(waker, decoder, go_waits[i].readied_from, wait);
			waker->kind = WAKER_INTERRUPT;
			return 0;
		}
	}
	return 0;
}

/* A thread has a track for each decoder_run(). The first is that of the run with the timed call. */
static int find_thread(struct waker *waker, struct decoder *decoder, const struct wait *logged,
		       const struct call *wait)
{
	const struct call_log *calls = &decoder->calls;

	waker->kind = WAKER_THREAD;
	waker->tid = logged->by_tid;
	waker->name = logged->by_name[0] ? logged->by_name :
					   schedule_name_of(decoder->schedule, logged->by_tid);
	for (uint32_t i = 0; i < calls->nr_tracks; i++) {
		if (calls->tracks[i].tid != logged->by_tid || calls->tracks[i].fiber)
			continue;
		if (!waker->name && calls->tracks[i].comm[0])
			waker->name = calls->tracks[i].comm;
		waker->traced = true;
		return profile_build_for_track(&waker->profile, decoder, i,
					       (struct time_span){ wait->start, wait->end });
	}
	return 0;
}

int waker_find(struct waker *waker, struct decoder *decoder, const struct trail *trail,
	       const struct call *wait)
{
	const struct wait *logged = schedule_wait(decoder->schedule, wait->wait);

	*waker = (struct waker){ 0 };
	if (trail->label->role == ROLE_SUSPENDED)
		return find_for_fiber(waker, decoder, trail, wait);
	/* The log does not tell who kept a thread from the CPU after its wake-up. */
	if (!logged || logged->preempted != (trail->label->role == ROLE_PREEMPTED))
		return 0;
	if (logged->by_interrupt)
		waker->kind = WAKER_INTERRUPT;
	return logged->by_tid ? find_thread(waker, decoder, logged, wait) : 0;
}

void waker_free(struct waker *waker)
{
	if (waker->traced)
		profile_free(&waker->profile);
}

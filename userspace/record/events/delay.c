// SPDX-License-Identifier: GPL-2.0
#include "record/events/delay.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/numbers.h"

#define MAX_DELAY_NS (365ULL * 24 * 3600 * NS_PER_SECOND)

static int add_time(struct delay *delay, const char *text)
{
	bool bare = !text[strspn(text, " \t.0123456789")];
	char *with_unit = concat(text, bare ? "ms" : "", NULL);
	uint64_t time = 0;
	int err = parse_duration(with_unit, MAX_DELAY_NS, &time);

	free(with_unit);
	if (err || (delay->count && time < delay->times_ns[delay->count - 1]))
		return -EINVAL;
	*ARRAY_APPEND(delay->times_ns, delay->count) = time;
	return 0;
}

static int add_ranges(struct delay *delay, char *rest)
{
	int err = 0;

	while (!err && rest) {
		char *end = strsep(&rest, ","), *begin = strsep(&end, "-");

		err = end ? add_time(delay, begin) ?: add_time(delay, end) : -EINVAL;
	}
	return err;
}

int delay_parse(const char *text, struct delay *delay)
{
	char *copy = xstrdup(text), *end;
	int err = 0;

	delay->count = 0;
	if (strtol(text, &end, 10) != -1 || end[strspn(end, " \t")])
		err = strpbrk(text, "-,") ? add_ranges(delay, copy) : add_time(delay, text);
	free(copy);
	if (err)
		return fail(-err, "'%s' is not milliseconds, -1, or ascending ranges such as "
			    "10-20,30-40", text);
	delay->starts_paused = !delay->count || delay->times_ns[0];
	return 0;
}

/* Setting the timer also takes back its expiry. */
static void set_timer(const struct delay_timer *timer)
{
	struct itimerspec value = { 0 };

	if (timer->next < timer->delay->count) {
		uint64_t time = timer->start + timer->delay->times_ns[timer->next];

		value.it_value = (struct timespec){ time / NS_PER_SECOND, time % NS_PER_SECOND };
	}
	timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &value, NULL);
}

int delay_timer_start(struct delay_timer *timer, const struct delay *delay)
{
	*timer = (struct delay_timer){ .fd = -1, .delay = delay, .start = clock_ns(CLOCK_MONOTONIC) };
	if (!delay->count)
		return 0;
	timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer->fd < 0)
		return fail(errno, "cannot make a timer for -D: %m");
	set_timer(timer);
	return 0;
}

bool delay_timer_expired(struct delay_timer *timer)
{
	bool paused = timer->next++ % 2;

	set_timer(timer);
	return paused;
}

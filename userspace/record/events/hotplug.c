// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's events outlast hotplug, and can be opened for a CPU that is offline. A CPU-wide
 * event cannot, and dies for good with its CPU, as it does in a suspend. perf does not say so,
 * but the event's time stands still from then on.
 */
#include "record/events/hotplug.h"

#include <errno.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "util/array.h"
#include "util/error.h"

#define KERNEL_UEVENTS 1
/* This is the kernel's limit on x86-64. */
#define MAX_CPU 8191

struct cpu_watch {
	int fd;		/* of a CPU-wide event that dies with the others, or -1 */
	bool is_ignored;
	uint64_t whole_until;
};

struct hotplug {
	/*
	 * @epoll_fd watches @uevent_fd and @clock_fd. A suspend sends no uevent, but it sets the
	 * clock, which cancels the timer of @clock_fd.
	 */
	int epoll_fd, uevent_fd, clock_fd;
	struct cpu_watch *cpus;		/* by number */
	size_t count;
};

static int watch_clock(const struct hotplug *hotplug)
{
	const struct itimerspec never = { .it_value.tv_sec = UINT32_MAX };

	return timerfd_settime(hotplug->clock_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			       &never, NULL);
}

int hotplug_open(struct hotplug **result)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	struct hotplug *hotplug = xcalloc(1, sizeof(*hotplug));
	struct epoll_event readable = { .events = EPOLLIN };

	*result = hotplug;
	hotplug->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	hotplug->clock_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);
	hotplug->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				    NETLINK_KOBJECT_UEVENT);
	if (hotplug->epoll_fd < 0 || hotplug->clock_fd < 0 || hotplug->uevent_fd < 0 ||
	    watch_clock(hotplug) ||
	    bind(hotplug->uevent_fd, (const struct sockaddr *)&kernel, sizeof(kernel)) ||
	    epoll_ctl(hotplug->epoll_fd, EPOLL_CTL_ADD, hotplug->clock_fd, &readable) ||
	    epoll_ctl(hotplug->epoll_fd, EPOLL_CTL_ADD, hotplug->uevent_fd, &readable))
		return fail(errno, "cannot watch for CPUs that come and go: %m");
	return 0;
}

static void close_watch(struct cpu_watch *watch)
{
	if (watch->fd >= 0)
		close(watch->fd);
	watch->fd = -1;
}

void hotplug_free(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	for (size_t i = 0; i < hotplug->count; i++)
		close_watch(&hotplug->cpus[i]);
	close(hotplug->epoll_fd);
	close(hotplug->uevent_fd);
	close(hotplug->clock_fd);
	free(hotplug->cpus);
	free(hotplug);
}

int hotplug_fd(const struct hotplug *hotplug)
{
	return hotplug->epoll_fd;
}

bool hotplug_clock_was_set(struct hotplug *hotplug)
{
	return watch_clock(hotplug) && errno == ECANCELED;
}

static struct cpu_watch *watch_of(struct hotplug *hotplug, size_t cpu)
{
	while (hotplug->count <= cpu)
		ARRAY_APPEND(hotplug->cpus, hotplug->count)->fd = -1;
	return &hotplug->cpus[cpu];
}

int hotplug_watch(struct hotplug *hotplug, int cpu)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED, .exclude_kernel = 1, .exclude_hv = 1,
	};
	struct cpu_watch *watch = watch_of(hotplug, cpu);

	close_watch(watch);
	watch->fd = pmu_open_event(&attr, -1, cpu);
	return watch->fd < 0 ? watch->fd : 0;
}

void hotplug_ignore(struct hotplug *hotplug, int cpu)
{
	watch_of(hotplug, cpu)->is_ignored = true;
}

uint64_t hotplug_whole_until(const struct hotplug *hotplug, int cpu)
{
	return hotplug->cpus[cpu].whole_until;
}

static uint64_t time_enabled(int fd)
{
	uint64_t counts[2];

	return read(fd, counts, sizeof(counts)) == sizeof(counts) ? counts[1] : 0;
}

static bool has_events(const struct cpu_watch *watch)
{
	uint64_t before = watch->fd < 0 ? 0 : time_enabled(watch->fd);

	return before && time_enabled(watch->fd) != before;
}

/*
 * Add the CPUs that have come online since the last call, though they may be offline again. A CPU
 * shows as online a little before its uevent, and may have its new events by then.
 */
static void read_uevents(struct hotplug *hotplug, struct number_set *cpus)
{
	static const char device[] = "@/devices/system/cpu/cpu";

	for (;;) {
		char text[64] = "", *at;
		struct cpu_watch *watch;
		int cpu;

		if (recv(hotplug->uevent_fd, text, sizeof(text) - 1, 0) < 0 && errno != ENOBUFS)
			break;
		at = strstr(text, device);
		cpu = at ? (int)strtol(at + strlen(device), NULL, 10) : -1;
		if (cpu < 0 || cpu > MAX_CPU)
			continue;
		watch = watch_of(hotplug, cpu);
		*at = '\0';
		if (!strcmp(text, "offline") && !has_events(watch))
			close_watch(watch);
		else if (!strcmp(text, "online") && watch->fd < 0)
			number_set_add(cpus, cpu);
	}
}

/* A CPU shows as online from before perf takes events for it until after perf has dropped them. */
static bool is_changing(struct hotplug *hotplug, int cpu)
{
	int err = hotplug_watch(hotplug, cpu);

	close_watch(&hotplug->cpus[cpu]);
	return err == -ENODEV;
}

int hotplug_check(struct hotplug *hotplug, uint64_t now, struct number_set *returned)
{
	struct number_set came = { 0 }, online = { 0 };
	int err;

	read_uevents(hotplug, &came);
	err = online_cpus(&online);
	if (!err)
		watch_of(hotplug, online.items[online.count - 1]);
	for (int cpu = 0; !err && (size_t)cpu < hotplug->count; cpu++) {
		struct cpu_watch *watch = &hotplug->cpus[cpu];
		bool has_come = number_set_has(&came, cpu);

		if (watch->is_ignored || (!has_come && !number_set_has(&online, cpu)) || has_events(watch))
			watch->whole_until = now;
		else if (has_come || !is_changing(hotplug, cpu))
			number_set_add(returned, cpu);
	}
	free(came.items);
	free(online.items);
	return err;
}

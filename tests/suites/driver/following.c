// SPDX-License-Identifier: GPL-2.0
/* Which threads a following capture traces. Workers are started first, or they would keep its events. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "follower.h"

#define LOG_SIZE (1 * MiB)
#define CGROUPS "/sys/fs/cgroup"
#define CGROUP "/tests/followed"

static void beta_in_child(void)
{
	pid_t child = fork();

	if (!child) {
		beta();
		_exit(0);
	}
	expect_success(child);
}

CASE(follow_descendants)
{
	struct worker member = worker_start(), outsider = worker_start();
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);
	struct decoded decoded;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	for (int round = 0; round < 5; round++) {
		worker_call(&member, alpha, 100);
		worker_call(&member, beta_in_child, 2);
		worker_call(&outsider, alpha, 7);
		worker_call(&outsider, beta_in_child, 1);
	}
	worker_end(&member);
	decoded = follower_decode(&follower);
	expect_number(decoded.alphas, ==, 500);
	expect_number(decoded.betas, ==, 10);
	expect_number(log_count(&follower.news, PTCAP_LOG_JOINED, member.pid), ==, 1);
	expect_number(log_length(&follower.news), ==, 11);
	expect_number(follower.news.entries[10].type, ==, PTCAP_LOG_BORN);
	expect_number(follower.news.entries[10].other_pid, ==, member.pid);
}

CASE(follow_one_thread)
{
	struct worker member = worker_start();
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);

	must_follow(&follower, PTCAP_FOLLOW_THREAD, member.pid);
	worker_call(&member, alpha, 10);
	worker_call(&member, beta_in_child, 2);
	expect_number(follower_decode(&follower).alphas, ==, 10);
	expect_number(follower_decode(&follower).betas, ==, 0);
}

static struct {
	bool followed;
	unsigned long calls;
} volatile *relay;

#define RELAY_CALLS 10

/* Each thread starts the next and ends, so a list of threads is always out of date. */
static void *run_leg(void *unused)
{
	pthread_t next;

	if (relay->followed) {
		alpha();
		if (++relay->calls == RELAY_CALLS)
			return unused;
	}
	expect(!pthread_create(&next, NULL, run_leg, NULL) && !pthread_detach(next));
	return unused;
}

static void start_relay(void)
{
	run_leg(NULL);
}

CASE(follow_misses_no_thread)
{
	relay = mmap(NULL, PAGE, STREAM, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int round = 0; round < 4; round++) {
		struct worker member = worker_start();
		struct follower follower = follower_open(1, STREAM, LOG_SIZE);

		relay->followed = false;
		relay->calls = 0;
		worker_call(&member, start_relay, 1);
		must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
		relay->followed = true;
		while (relay->calls < RELAY_CALLS)
			usleep(1000);
		worker_end(&member);
		expect_number(follower_decode(&follower).alphas, ==, RELAY_CALLS);
		follower_close(&follower);
	}
}

CASE(followers_share_a_cpu)
{
	struct worker workers[] = { worker_start(), worker_start(), worker_start() };
	struct follower first = follower_open(1, STREAM, LOG_SIZE);
	struct follower second = follower_open(2, STREAM, LOG_SIZE);
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *plain = tracer_map(must_open(&attr, workers[2].pid, -1), 1 * MiB, STREAM);

	must_follow(&first, PTCAP_FOLLOW_PROCESS, workers[0].pid);
	must_follow(&second, PTCAP_FOLLOW_PROCESS, workers[1].pid);
	enable(plain);
	for (int turn = 0; turn < 60; turn++) {
		int worker = turn % 2 ? turn / 2 % 3 : 2 - turn / 2 % 3;

		worker_call(&workers[worker], alpha, 100 + worker);
	}
	expect_number(follower_decode(&first).alphas, ==, 2000);

	follower_perform(&first, PTCAP_VERB_FREEZE, 0);
	worker_call(&workers[0], beta, 1);
	worker_call(&workers[1], beta, 1);
	expect_number(follower_decode(&first).betas, ==, 0);
	follower_close(&first);
	worker_call(&workers[1], beta, 1);
	disable(plain);

	expect_number(follower_decode(&second).alphas, ==, 2020);
	expect_number(follower_decode(&second).betas, ==, 2);
	expect_number(decode(plain).alphas, ==, 2040);
	expect_number(log_count(&second.switches, PTCAP_LOG_OWN_EVENT, workers[1].pid), ==, 0);
}

CASE(a_thread_has_one_capture)
{
	struct worker followed = worker_start(), with_event = worker_start();
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct follower first = follower_open(1, STREAM, LOG_SIZE), second;

	must_follow(&first, PTCAP_FOLLOW_PROCESS, followed.pid);
	expect_number(follower_perform(&first, PTCAP_VERB_HOLDER, with_event.pid), ==, 0);
	must_open(&attr, with_event.pid, -1);
	expect_number(pmu_open_event(&attr, followed.pid, -1), ==, -EBUSY);

	for (int i = 0; i < 2; i++) {
		struct ptcap_follow_request request = { .id = i ? with_event.pid : followed.pid };

		second = follower_open(2, STREAM, LOG_SIZE);
		expect_number(follow(&second, &request), ==, -EBUSY);
		expect_number(request.busy_tid, ==, request.id);
		expect_number(follower_perform(&second, PTCAP_VERB_HOLDER, request.id), ==, getpid());
		follower_close(&second);
	}
}

CASE(following_is_checked)
{
	struct perf_event_attr plain = trace_attr(PTCAP_PMU_NAME);
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);
	struct ptcap_log_request log = { .address = PAGE, .size = PAGE, .cpu = 0, .wake_fd = -1 };
	int fd;

	expect_number(pmu_open_event(&plain, -1, 0), ==, -EBUSY);
	expect_number(follow(&follower, &(struct ptcap_follow_request){ .kind = 99 }), ==, -EINVAL);
	expect_number(follow(&follower, &(struct ptcap_follow_request){ .id = -1 }), ==, -ESRCH);
	expect_number(follow(&follower, NULL), ==, -EFAULT);
	expect_number(pmu_open_verb(1, PTCAP_VERB_LOG, (uintptr_t)&log, -1), ==, -EFAULT);
	log.cpu = 1 << 20;
	expect_number(pmu_open_verb(1, PTCAP_VERB_LOG, (uintptr_t)&log, -1), ==, -EINVAL);
	follower_close(&follower);
	expect_number(follow(&follower, &(struct ptcap_follow_request){ .id = 1 }), ==, -EINVAL);

	fd = must_open(&plain, -1, 0);
	expect_number(pmu_open_event(&follower.attr, -1, 1), ==, -EBUSY);
	close(fd);
	expect(!setuid(1000));
	expect_number(pmu_open_event(&follower.attr, -1, 1), ==, -EACCES);
}

static void move_to_cgroup(const char *procs, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	write_file(procs, text);
}

/* The thread is running when it joins and when it leaves. */
static void visit_cgroup(void)
{
	alpha();
	move_to_cgroup(CGROUPS CGROUP "/cgroup.procs", 0);
	beta();
	move_to_cgroup(CGROUPS "/tests/cgroup.procs", 0);
	alpha();
}

static void follow_test_cgroup(const struct follower *follower)
{
	struct ptcap_follow_request request = {
		.kind = PTCAP_FOLLOW_CGROUP, .id = open(CGROUPS, O_RDONLY), .path = (uintptr_t)CGROUP,
	};

	expect_number(follow(follower, &request), ==, 0);
}

CASE(follow_cgroup)
{
	struct worker worker = worker_start();
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);

	follow_test_cgroup(&follower);
	for (int start = 0; start < 3; start++) {
		expect(!mkdir(CGROUPS CGROUP, 0755));
		worker_call(&worker, visit_cgroup, 1);
		expect(!rmdir(CGROUPS CGROUP));
	}
	expect_number(follower_decode(&follower).alphas, ==, 0);
	expect_number(follower_decode(&follower).betas, ==, 3);
	expect_number(log_count(&follower.news, PTCAP_LOG_JOINED, worker.pid), ==, 3);
	expect_number(log_count(&follower.news, PTCAP_LOG_LEFT, worker.pid), ==, 3);
	follower_close(&follower);

	expect(!mkdir(CGROUPS CGROUP, 0755) && !mkdir(CGROUPS CGROUP "/below", 0755));
	move_to_cgroup(CGROUPS CGROUP "/below/cgroup.procs", worker.pid);
	follower = follower_open(1, STREAM, LOG_SIZE);
	follow_test_cgroup(&follower);
	worker_call(&worker, beta_in_child, 4);
	worker_end(&worker);
	expect(!rmdir(CGROUPS CGROUP "/below") && !rmdir(CGROUPS CGROUP));
	expect_number(follower_decode(&follower).betas, ==, 4);
}

/* A thread cannot be refused entry to a cgroup, so its own event wins, and the log says so. */
CASE(own_event_wins_in_a_cgroup)
{
	struct worker worker = worker_start();
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *plain = tracer_map(must_open(&attr, worker.pid, -1), 1 * MiB, STREAM);
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);

	expect(!mkdir(CGROUPS CGROUP, 0755));
	follow_test_cgroup(&follower);
	enable(plain);
	worker_call(&worker, visit_cgroup, 1);
	disable(plain);
	expect_number(decode(plain).betas, ==, 1);
	expect_number(log_count(&follower.switches, PTCAP_LOG_OWN_EVENT, worker.pid), >, 0);

	worker_call(&worker, visit_cgroup, 1);
	expect(!rmdir(CGROUPS CGROUP));
	expect_number(follower_decode(&follower).betas, ==, 1);
}

static void return_to_followed_cpu(void)
{
	move_to_cpu(FOLLOWED_CPU);
}

CASE(follow_through_hotplug)
{
	struct worker worker = worker_start();
	struct follower follower = follower_open(1, STREAM, LOG_SIZE);
	int first_event = follower.tracer->fd;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, worker.pid);
	worker_call(&worker, alpha, 10);
	write_file("/sys/devices/system/cpu/cpu1/online", "0");
	write_file("/sys/devices/system/cpu/cpu1/online", "1");
	expect_number(log_count(&follower.news, PTCAP_LOG_CPU_ONLINE, FOLLOWED_CPU), ==, 1);
	worker_call(&worker, return_to_followed_cpu, 1);
	worker_call(&worker, beta, 10);
	expect_number(log_count(&follower.switches, PTCAP_LOG_NO_EVENT, worker.pid), >, 0);

	follower.tracer->fd = must_open(&follower.attr, -1, FOLLOWED_CPU);
	expect(!ioctl(follower.tracer->fd, PERF_EVENT_IOC_SET_OUTPUT, first_event));
	enable(follower.tracer);
	worker_call(&worker, alpha, 20);
	expect_number(follower_decode(&follower).alphas, ==, 30);
	expect_number(follower_decode(&follower).betas, ==, 0);
}

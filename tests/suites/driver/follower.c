// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "follower.h"

#define AUX_SIZE (1 * MiB)
#define NEWS_SIZE (64 * KiB)

uint64_t follower_perform(const struct follower *follower, enum ptcap_verb verb, uint64_t argument)
{
	int fd = pmu_open_verb(follower->key, verb, argument, -1);
	uint64_t result;

	expect_number(fd, >=, 0);
	expect(!pmu_perform_verb(fd, &result));
	close(fd);
	return result;
}

static struct log log_open(const struct follower *follower, int cpu, size_t size, uint32_t flags)
{
	uint8_t *memory = mmap(NULL, PAGE + size, STREAM, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ptcap_log_request request = {
		.address = (uintptr_t)memory, .size = size, .cpu = cpu, .flags = flags,
		.wake_fd = cpu == PTCAP_LOG_NEWS ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1,
	};

	expect(memory != MAP_FAILED);
	follower_perform(follower, PTCAP_VERB_LOG, (uintptr_t)&request);
	return (struct log){ (void *)memory, (void *)(memory + PAGE), request.wake_fd };
}

struct follower follower_open(uint64_t key, int mode, size_t log_size)
{
	struct follower follower = { .key = key, .attr = trace_attr(PTCAP_FOLLOW_PMU_NAME) };

	move_to_cpu(0);
	follower.attr.config1 = PTCAP_ABS_HEAD;
	follower.attr.config2 = key;
	follower.tracer = tracer_map(must_open(&follower.attr, -1, FOLLOWED_CPU), AUX_SIZE, mode);
	expect(follower.tracer->aux);
	follower.switches = log_open(&follower, FOLLOWED_CPU, log_size,
				     mode == OVERWRITE ? PTCAP_LOG_OVERWRITE : 0);
	follower.news = log_open(&follower, PTCAP_LOG_NEWS, NEWS_SIZE, 0);
	enable(follower.tracer);
	return follower;
}

void follower_close(struct follower *follower)
{
	tracer_close(follower->tracer);
	close(follower->news.wake_fd);
}

int follow(const struct follower *follower, struct ptcap_follow_request *request)
{
	int fd = pmu_open_verb(follower->key, PTCAP_VERB_FOLLOW, (uintptr_t)request, -1);

	return fd < 0 ? fd : close(fd);
}

void must_follow(const struct follower *follower, enum ptcap_follow_kind kind, pid_t id)
{
	struct ptcap_follow_request request = { .kind = kind, .id = id };

	expect_number(follow(follower, &request), ==, 0);
}

struct decoded follower_decode(struct follower *follower)
{
	uint64_t count;

	expect(read(follower->tracer->fd, &count, sizeof(count)) > 0);
	return decode(follower->tracer);
}

size_t log_length(const struct log *log)
{
	return __atomic_load_n(&log->page->data_head, __ATOMIC_ACQUIRE) / sizeof(*log->entries);
}

static bool matches(const struct ptcap_log_entry *entry, enum ptcap_log_type type, pid_t tid)
{
	return entry->type == type && (pid_t)entry->tid == tid;
}

size_t log_count(const struct log *log, enum ptcap_log_type type, pid_t tid)
{
	size_t count = 0;

	for (size_t i = log_length(log); i--;)
		count += matches(&log->entries[i], type, tid);
	return count;
}

const struct ptcap_log_entry *log_find(const struct log *log, enum ptcap_log_type type, pid_t tid)
{
	for (size_t i = log_length(log); i--;)
		if (matches(&log->entries[i], type, tid))
			return &log->entries[i];
	errx(1, "the log has no entry of type %d for %d", type, tid);
}

struct order {
	void (*function)(void);
	unsigned long count;
};

struct worker worker_start(void)
{
	int orders[2], answers[2];
	struct worker worker;
	struct order order;

	expect(!pipe(orders) && !pipe(answers));
	worker = (struct worker){ fork(), orders[1], answers[0] };
	if (worker.pid) {
		close(orders[0]);
		close(answers[1]);
		worker_call(&worker, alpha, 0);
		return worker;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	move_to_cpu(FOLLOWED_CPU);
	while (read(orders[0], &order, sizeof(order)) == sizeof(order)) {
		call(order.function, order.count);
		expect(write(answers[1], "", 1) == 1);
	}
	_exit(1);
}

void worker_call(const struct worker *worker, void (*function)(void), unsigned long count)
{
	struct order order = { function, count };
	char byte;

	expect(write(worker->orders, &order, sizeof(order)) == sizeof(order));
	expect(read(worker->answers, &byte, 1) == 1);
}

void worker_end(const struct worker *worker)
{
	kill(worker->pid, SIGKILL);
	expect(waitpid(worker->pid, NULL, 0) == worker->pid);
	close(worker->orders);
	close(worker->answers);
}

// SPDX-License-Identifier: GPL-2.0
/* The log of a following capture's switches, and what a switch costs. */
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "follower.h"

#define SMALL_LOG_ENTRIES (PAGE / sizeof(struct ptcap_log_entry))

static void nap(void)
{
	syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 2000000 }, NULL);
}

static void touch_new_page(void)
{
	*(volatile char *)mmap(NULL, PAGE, STREAM, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static struct worker rival;

static void wake_rival(void)
{
	worker_call(&rival, alpha, 1);
}

static void expect_named(const struct ptcap_log_entry *entry, pid_t other)
{
	expect_number(entry->other_tid, ==, other);
	expect_number(entry[-1].type, ==, PTCAP_LOG_NAME);
	expect(!strcmp(entry[-1].name, "driver"));
}

/* The worker has answered, but may not have gone back to sleep. */
static void await_sleep(const struct log *log)
{
	while (log->entries[(log_length(log) - 1) % (log->page->data_size / sizeof(*log->entries))]
		       .type != PTCAP_LOG_OUT_SLEEPING)
		usleep(1000);
}

static void map_code(void)
{
	expect(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static bool was_woken(const struct log *news)
{
	eventfd_t count;

	return !eventfd_read(news->wake_fd, &count);
}

/* The module's irq_work runs before the member does again, so a nap lets a wake-up arrive. */
CASE(new_code_wakes_the_reader)
{
	struct worker member = worker_start();
	struct follower follower = follower_open(1, STREAM, 1 * MiB);

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	worker_call(&member, nap, 2);
	expect(was_woken(&follower.news));

	worker_call(&member, touch_new_page, 50);
	worker_call(&member, nap, 10);
	expect(!was_woken(&follower.news));

	worker_call(&member, map_code, 1);
	worker_call(&member, nap, 2);
	expect(was_woken(&follower.news));
	worker_end(&member);
	follower_close(&follower);
}

CASE(log_tells_why)
{
	struct worker member = (rival = worker_start(), worker_start());
	struct follower follower = follower_open(1, STREAM, 1 * MiB);
	const struct log *log = &follower.switches;
	const struct ptcap_log_entry *entry;
	size_t faults;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	worker_call(&member, touch_new_page, 1);
	await_sleep(log);
	expect_number(log_find(log, PTCAP_LOG_OUT_SLEEPING, member.pid)->syscall, ==, SYS_read);
	faults = log_count(log, PTCAP_LOG_FAULT, member.pid);
	worker_call(&member, touch_new_page, 5);
	expect_number(log_count(log, PTCAP_LOG_FAULT, member.pid) - faults, ==, 5);
	expect_number(log_find(log, PTCAP_LOG_FAULT, member.pid)->ip - (uintptr_t)touch_new_page, <, 128);
	entry = log_find(log, PTCAP_LOG_IN_WOKEN, member.pid);
	expect_named(entry, getpid());
	expect_number(entry->wake_delay, >, 0);

	worker_call(&member, nap, 10);
	entry = log_find(log, PTCAP_LOG_IN_WOKEN_BY_INTERRUPT, member.pid);
	expect_number(entry->other_tid, ==, 0);
	expect_number(entry[-1].syscall, ==, SYS_nanosleep);

	expect(!sched_setscheduler(rival.pid, SCHED_FIFO, &(struct sched_param){ 1 }));
	worker_call(&member, wake_rival, 3);
	await_sleep(log);
	entry = &log->entries[log_length(log) - 1];
	while (entry->type != PTCAP_LOG_OUT_PREEMPTED || (pid_t)entry->other_tid != rival.pid)
		expect(--entry > log->entries);
	expect_named(entry, rival.pid);

	worker_end(&member);
	while (!log_count(log, PTCAP_LOG_OUT_GONE, member.pid))
		usleep(1000);
}

CASE(full_log_says_so)
{
	struct worker member = worker_start();
	struct follower follower = follower_open(1, STREAM, PAGE);
	struct log *log = &follower.switches;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	worker_call(&member, touch_new_page, 2 * SMALL_LOG_ENTRIES);
	expect_number(log_length(log), ==, SMALL_LOG_ENTRIES);
	expect_number(log->entries[SMALL_LOG_ENTRIES - 1].type, ==, PTCAP_LOG_LOST);
	log->page->data_tail = log->page->data_head;
	worker_call(&member, touch_new_page, 1);
	expect_number(log_length(log), >, SMALL_LOG_ENTRIES);
}

CASE(mark_keeps_the_log)
{
	struct worker member = worker_start();
	struct follower follower = follower_open(1, OVERWRITE, PAGE);
	struct log *log = &follower.switches;
	size_t marked;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	worker_call(&member, touch_new_page, 2 * SMALL_LOG_ENTRIES);
	await_sleep(log);
	marked = log_length(log);
	expect_number(marked, >, 2 * SMALL_LOG_ENTRIES);

	follower_perform(&follower, PTCAP_VERB_MARK, 0);
	worker_call(&member, touch_new_page, 2 * SMALL_LOG_ENTRIES);
	expect_number(log_length(log), ==, marked + SMALL_LOG_ENTRIES / 2 + 1);
	expect_number(follower_perform(&follower, PTCAP_VERB_STOPPED_AT, 0), >, 0);
}

/* A late NMI or PMI only adds accesses, so the least of several runs is the switch's own. */
CASE(followed_switch_cost)
{
	struct worker member = worker_start();
	struct follower follower = follower_open(1, OVERWRITE, 1 * MiB);
	long writes = 99, reads = 99;

	must_follow(&follower, PTCAP_FOLLOW_PROCESS, member.pid);
	for (int run = 0; run < 20; run++) {
		long more_writes = -model_total("rtit_writes"), more_reads = -model_total("rtit_reads");

		worker_call(&member, alpha, 1);
		await_sleep(&follower.switches);
		more_writes += model_total("rtit_writes");
		more_reads += model_total("rtit_reads");
		if (more_writes + more_reads < writes + reads) {
			writes = more_writes;
			reads = more_reads;
		}
	}
	expect_number(writes, ==, 2);
	expect_number(reads, <=, 1);
}

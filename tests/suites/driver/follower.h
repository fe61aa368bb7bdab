/* SPDX-License-Identifier: GPL-2.0 */
/* The least that a program needs to have the module follow threads, which all run on one CPU. */
#ifndef DRIVER_FOLLOWER_H
#define DRIVER_FOLLOWER_H

#include "tracer.h"
#include "uapi/ptcap_follow.h"

#define FOLLOWED_CPU	1

struct log {
	struct perf_event_mmap_page *page;
	struct ptcap_log_entry *entries;
	int wake_fd;	/* of the news, or -1 */
};

struct follower {
	uint64_t key;
	struct perf_event_attr attr;
	struct tracer *tracer;
	struct log switches, news;
};

/* Its event is enabled. With @mode OVERWRITE, its log of switches overwrites too. */
struct follower follower_open(uint64_t key, int mode, size_t log_size);
void follower_close(struct follower *follower);

/* Returns 0, or -errno. */
int follow(const struct follower *follower, struct ptcap_follow_request *request);
void must_follow(const struct follower *follower, enum ptcap_follow_kind kind, pid_t id);
uint64_t follower_perform(const struct follower *follower, enum ptcap_verb verb, uint64_t argument);

/* Publishes the head, and decodes. */
struct decoded follower_decode(struct follower *follower);

/* These are for a log that has not wrapped. log_find() returns the last match, which must exist. */
size_t log_length(const struct log *log);
size_t log_count(const struct log *log, enum ptcap_log_type type, pid_t tid);
const struct ptcap_log_entry *log_find(const struct log *log, enum ptcap_log_type type, pid_t tid);

/* A child on FOLLOWED_CPU, which calls each function that it is sent. It ends with its parent. */
struct worker {
	pid_t pid;
	int orders, answers;
};

struct worker worker_start(void);
/* Returns once the worker has called @function @count times. */
void worker_call(const struct worker *worker, void (*function)(void), unsigned long count);
void worker_end(const struct worker *worker);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the processes of the stress tool share. */
#ifndef PTCAP_STRESS_H
#define PTCAP_STRESS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/types.h>

#define OPERATIONS(X)                                                                          \
	X(open_task) X(open_cpu) X(open_intel_pt) X(open_control) X(psb_on_start) X(abs_head) \
	X(skip_uprobes) X(lossless) X(windowed) X(call_stack) X(mmap) X(munmap) X(enable)     \
	X(disable) X(filter) X(redirect) X(drain) X(read) X(verb) X(close) X(run) X(migrate)  \
	X(thread) X(fork) X(exec) X(kill) X(kill_reader) X(offline) X(online) X(unload) X(load) \
	X(guard_ring) X(hold) X(open_following) X(follow) X(log) X(change_cgroup)
#define OPERATION_ID(name) OP_##name,

enum operation { OPERATIONS(OPERATION_ID) NR_OPERATIONS };

/*
 * Per-task, CPU-wide and intel_pt events exclude each other, and any event keeps
 * the module loaded. So time is cut into rounds, in each of which most opens are
 * of one kind. Following events share theirs with per-task ones.
 * Readers notice a new round at their own pace.
 */
enum round_kind { ROUND_TASK, ROUND_CPU, ROUND_FOLLOW, ROUND_INTEL_PT, ROUND_UNLOAD };

/* Readers open events. The other two workers take the CPUs and the module from under them. */
#define NR_READERS 4
#define NR_WORKERS (NR_READERS + 2)

struct shared {
	atomic_bool finish;
	atomic_uint round;
	_Atomic enum round_kind kind;
	/* A round of ROUND_UNLOAD ends as soon as the module is back, and not while it is away. */
	atomic_bool reloading, reloaded;
	/* The config1 that most captures of this round use */
	_Atomic uint64_t options;
	/* Goes up with each operation of a worker */
	atomic_ulong progress[NR_WORKERS];
	/* By operation, then by whether the worker is root */
	atomic_ulong tried[NR_OPERATIONS], succeeded[NR_OPERATIONS][2];
	atomic_ulong bytes;
};

/* Holds the struct, and stays open across exec */
#define SHARED_FD 3

extern struct shared *shared;
extern int nr_cpus;
/* For filters; address_filter_file() says why /proc/self/exe will not do. */
extern const char *own_path;

/* Count an attempt. Returns @succeeded. */
bool tally(enum operation operation, bool succeeded);

/* Each process seeds random() for itself. */
static inline unsigned int below(unsigned int limit)
{
	return random() % limit;
}

static inline bool one_in(unsigned int n)
{
	return !below(n);
}

/* reader.c */
void reader_step(void);
/* Every other call for a @kind gives the options that the call before it left out. */
uint64_t deal_options(enum round_kind kind);

/* following.c: what a reader does to a capture with events of ptcap_follow */
void following_add_log(uint64_t capture, int cpu);
void following_add_target(uint64_t capture);
void following_change_cgroup(void);
void following_remove_cgroups(void);

/* targets.c: the reader's children, and the work that it and they do */
#define TARGET_ARGUMENT "--target"
void target_main(void) __attribute__((noreturn));
void target_start(void);
void target_kill(void);
pid_t target_pick(void);
/* A child that waits for sprinter_run(), then fills a small buffer and ends */
pid_t sprinter_start(void);
void sprinter_run(pid_t pid);
void run_branches(void);
void run_thread(void);
void migrate(void);

/* machine.c */
bool machine_allow_users(void);
void hotplug_step(void);
void module_step(void);
bool machine_restore(void);
bool machine_has_leftovers(bool report);

#endif

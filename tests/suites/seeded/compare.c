// SPDX-License-Identifier: GPL-2.0
/*
 * usage: perf script --itrace=ce --ns -F tid,cpu,time,ip,addr,sym | seeded-compare LOG GAPS [tail]
 *
 * Fails unless each thread's decoded calls are those that it logged, in their order, but
 * for differences that lie in a gap. GAPS has a line "CAUSE CPU TIME DURATION" for each,
 * with 0 for what is unknown. With "tail", the trace may begin after the work did.
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "log.h"
#include "util/array.h"

#define MAX_COMPLAINTS 10

struct gap {
	uint64_t start, end;
	int cpu;		/* -1 for any */
	bool of_sideband;
};

struct thread {
	int32_t tid;
	/* The unit that is being decoded: how many of its calls have come, and what they spell */
	int calls;
	char place;
	uint32_t number;
	/*
	 * The number after that of the last unit that matched, and how many calls since then belong
	 * to no unit
	 */
	uint32_t next;
	unsigned long strays;
};

static struct unit_log unit_log;
static struct gap *gaps;
static struct thread *threads;
static size_t nr_gaps, nr_threads;
static uint64_t first_time;
static bool is_tail;
static unsigned long matched, excused, complaints;

#define complain(...) (complaints++ < MAX_COMPLAINTS ? warnx(__VA_ARGS__) : (void)0)

static void read_gaps(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[128], *at;

	if (!file)
		err(2, "%s", path);
	while (fgets(line, sizeof(line), file) && (at = strchr(line, ' '))) {
		struct gap *gap = ARRAY_APPEND(gaps, nr_gaps);
		uint64_t duration;

		gap->of_sideband = strstr(line, "sideband-lost");
		gap->cpu = (int)strtol(at, &at, 10);
		gap->start = strtoull(at, &at, 10);
		duration = strtoull(at, &at, 10);
		gap->end = duration ? gap->start + duration : UINT64_MAX;
		/* A mapping or a fork that was lost on one CPU is missed on all. */
		if (gap->of_sideband && !duration)
			gap->cpu = -1;
	}
	fclose(file);
}

static bool in_gap(uint64_t start, uint64_t end, int cpu, bool only_sideband)
{
	for (const struct gap *gap = gaps; gap && gap < gaps + nr_gaps; gap++)
		if (gap->start <= end && start <= gap->end && (gap->cpu < 0 || gap->cpu == cpu) &&
		    (gap->of_sideband || !only_sideband))
			return true;
	return false;
}

static struct thread *thread_of(int32_t tid)
{
	for (size_t i = nr_threads; i--;)
		if (threads[i].tid == tid)
			return &threads[i];
	ARRAY_APPEND(threads, nr_threads)->tid = tid;
	return &threads[nr_threads - 1];
}

/*
 * The thread's units from @thread->next up to @end are missing from the trace, so each must lie in
 * a gap. Stray calls are allowed only as the remains of such a unit.
 */
static void pass_over(struct thread *thread, uint32_t end)
{
	bool any = false;

	for (; thread->next < end; thread->next++) {
		const struct unit *unit = &unit_log.units[thread->next];

		if (unit->tid != thread->tid)
			continue;
		any = true;
		if ((is_tail && unit->start <= first_time) ||
		    in_gap(unit->start, unit->end, unit->first_cpu, false) ||
		    in_gap(unit->start, unit->end, unit->last_cpu, false))
			excused++;
		else
			complain("unit %x of thread %d is missing, and in no gap: CPU %d, %" PRIu64
				 " to %" PRIu64, thread->next, unit->tid, unit->first_cpu,
				 unit->start, unit->end);
	}
	if (thread->strays && !any)
		complain("thread %d has %lu calls before unit %x that it did not make", thread->tid,
			 thread->strays, end);
	thread->strays = 0;
}

static bool unit_matches(const struct thread *thread)
{
	const struct unit *unit = &unit_log.units[thread->number];

	return thread->number >= thread->next && unit->tid == thread->tid &&
	       unit->place == thread->place;
}

/*
 * Give up the unit that is being decoded. Its calls count as strays, unless @may_be_anyones says
 * that they cannot be pinned on this thread, as where sideband was lost.
 */
static void drop_unit(struct thread *thread, bool may_be_anyones)
{
	thread->strays += may_be_anyones ? 0 : thread->calls;
	thread->calls = 0;
}

/* @name is what follows "spell_". */
static void take_call(struct thread *thread, const char *name, bool may_be_anyones)
{
	bool opens = !strncmp(name + 2, "open", 4), shuts = !strncmp(name + 2, "shut", 4);

	if (opens) {
		drop_unit(thread, may_be_anyones);
		thread->place = name[0];
		thread->number = 0;
	}
	thread->calls++;
	if (name[0] != thread->place || opens != (thread->calls == 1) ||
	    shuts != (thread->calls == UNIT_DIGITS + 2) || (shuts && !unit_matches(thread))) {
		drop_unit(thread, may_be_anyones);
	} else if (shuts) {
		pass_over(thread, thread->number);
		thread->next++;
		thread->calls = 0;
		matched++;
	} else if (!opens) {
		thread->number = thread->number << 4 | strtoul(name + 2, NULL, 16);
	}
}

/*
 * Take a line of perf script, which is a decoder error or a call: "TID [CPU] SECONDS.NANOSECONDS:
 * ADDRESS CALLER => ADDRESS CALLED".
 */
static void take_line(char *line)
{
	const char *called = strstr(line, "=>"), *tid = strstr(line, " tid ");
	struct thread *thread;
	uint64_t time;
	int cpu;

	if (strstr(line, "instruction trace error") && tid) {
		if (!nr_gaps)
			complain("no gap, but perf says:%s", line);
		/* The calls before and after a gap must not pass for one unit. */
		drop_unit(thread_of((int32_t)strtol(tid + strlen(" tid "), NULL, 10)), true);
	}
	called = called ? strstr(called, " spell_") : NULL;
	if (!called)
		return;
	thread = thread_of((int32_t)strtol(line, &line, 10));
	cpu = (int)strtol(line + strlen(" ["), &line, 10);
	time = strtoull(line + strlen("]"), &line, 10) * 1000000000;
	time += strtoull(line + strlen("."), NULL, 10);
	first_time = first_time ?: time;
	take_call(thread, called + strlen(" spell_"), in_gap(time, time, cpu, true));
}

int main(int argc, char **argv)
{
	FILE *file = argc == 3 || argc == 4 ? fopen(argv[1], "r") : NULL;
	uint32_t count;
	char line[1024];

	if (!file || fread(&unit_log, sizeof(unit_log), 1, file) != 1)
		errx(2, "usage: seeded-compare LOG GAPS [tail]");
	fclose(file);
	count = MIN(unit_log.count, MAX_UNITS);
	read_gaps(argv[2]);
	is_tail = argc == 4;

	while (fgets(line, sizeof(line), stdin))
		take_line(line);
	for (uint32_t i = 0; i < count; i++)
		thread_of(unit_log.units[i].tid);
	for (size_t i = 0; i < nr_threads; i++) {
		drop_unit(&threads[i], false);
		pass_over(&threads[i], count);
	}
	printf("%zu threads, %lu units matched, %lu missing in %zu gaps\n", nr_threads, matched,
	       excused, nr_gaps);
	if (complaints)
		warnx("%lu differences", complaints);
	return complaints || !count;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: seeded-workload SEED LOG [PID]
 *
 * Waits for a line on its input, then does what SEED picks, and logs each unit of work.
 * At the end it sends SIGUSR2 to PID.
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#include "log.h"

#define AFTER_EXEC	"--after-exec"
#define MAX_DEPTH	2
#define MAX_CHILDREN	4

struct actor {
	unsigned int seed, depth;
	int from, to;		/* pipes, for one that takes turns with another */
	unsigned int turns;
};

unit_fn run_unit;

static struct unit_log *unit_log;
static const char *log_path;
/* Held across dlopen() and fork(), or a child could inherit the loader's locks. */
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

static void *act(void *actor);

static unsigned int below(struct actor *actor, unsigned int limit)
{
	return rand_r(&actor->seed) % limit;
}

static uint64_t now(void)
{
	return unit_log->time_zero + (uint64_t)((unsigned __int128)__rdtsc() * unit_log->time_mult >>
						unit_log->time_shift);
}

static void do_units(unit_fn *run, unsigned int count)
{
	for (pid_t tid = gettid(); count--;) {
		uint32_t number = unit_log->count++;
		struct unit *unit = &unit_log->units[number];

		if (number >= MAX_UNITS)
			return;
		unit->tid = tid;
		unit->start = now();
		unit->first_cpu = sched_getcpu();
		unit->place = run(number);
		unit->last_cpu = sched_getcpu();
		unit->end = now();
	}
}

static void compute(struct actor *actor)
{
	do_units(run_unit, 1 << below(actor, 12));
}

static void migrate(struct actor *actor)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (int i = 0; i < 2; i++)
		CPU_SET(below(actor, sysconf(_SC_NPROCESSORS_CONF)), &cpus);
	/* The chosen CPUs may both be offline. */
	if (sched_setaffinity(0, sizeof(cpus), &cpus) && errno != EINVAL)
		err(1, "cannot change CPUs");
	do_units(run_unit, 4);
}

static void nap(struct actor *actor)
{
	usleep(below(actor, 5000));
	do_units(run_unit, 1);
}

/*
 * seeded-a.so and seeded-b.so take turns at one address. So if a mapping is lost, the calls decode
 * with the wrong PLACE.
 */
static void load_libraries(struct actor *actor)
{
	for (unsigned int n = 1 << below(actor, 7); n--;) {
		void *library;

		pthread_mutex_lock(&loader);
		library = dlopen(below(actor, 2) ? "seeded-a.so" : "seeded-b.so", RTLD_NOW);
		if (!library)
			errx(1, "%s", dlerror());
		do_units(dlsym(library, "run_unit"), 1 + below(actor, 4));
		dlclose(library);
		pthread_mutex_unlock(&loader);
	}
}

static void *take_turns(void *argument)
{
	struct actor *actor = argument;
	char byte;

	for (unsigned int i = 0; i < actor->turns; i++) {
		if (read(actor->from, &byte, 1) != 1)
			err(1, "read");
		do_units(run_unit, 1);
		if (write(actor->to, &byte, 1) != 1)
			err(1, "write");
	}
	return NULL;
}

static void switch_often(struct actor *actor)
{
	unsigned int turns = 1 << below(actor, 12);
	int there[2], back[2];
	struct actor other;
	pthread_t thread;

	if (pipe2(there, O_CLOEXEC) || pipe2(back, O_CLOEXEC) || write(back[1], "", 1) != 1)
		err(1, "pipe");
	other = (struct actor){ .from = there[0], .to = back[1], .turns = turns };
	if (pthread_create(&thread, NULL, take_turns, &other))
		errx(1, "cannot start a thread");
	take_turns(&(struct actor){ .from = back[0], .to = there[1], .turns = turns });
	pthread_join(thread, NULL);
	for (int i = 0; i < 2; i++) {
		close(there[i]);
		close(back[i]);
	}
}

static void start_threads(struct actor *actor)
{
	unsigned int count = 1 + below(actor, MAX_CHILDREN);
	struct actor children[MAX_CHILDREN];
	pthread_t threads[MAX_CHILDREN];

	for (unsigned int i = 0; i < count; i++) {
		children[i] = (struct actor){ rand_r(&actor->seed), .depth = actor->depth + 1 };
		if (pthread_create(&threads[i], NULL, act, &children[i]))
			errx(1, "cannot start a thread");
	}
	compute(actor);
	while (count)
		pthread_join(threads[--count], NULL);
}

static void start_process(struct actor *actor)
{
	struct actor child = { rand_r(&actor->seed), .depth = MAX_DEPTH };
	char seed[16];
	int status;
	pid_t pid;

	pthread_mutex_lock(&loader);
	pid = fork();
	pthread_mutex_unlock(&loader);
	if (!pid) {
		act(&child);
		if (below(&child, 2))
			_exit(0);
		snprintf(seed, sizeof(seed), "%u", child.seed);
		execl("/proc/self/exe", "seeded-workload", seed, log_path, AFTER_EXEC, NULL);
		err(1, "exec");
	}
	compute(actor);
	if (pid < 0 || waitpid(pid, &status, 0) != pid || status)
		errx(1, "a child failed");
}

static void *act(void *argument)
{
	/* start_threads() and start_process() come last, to be left out at MAX_DEPTH. */
	static void (*const steps[])(struct actor *) = {
		compute, migrate, migrate, nap, load_libraries, switch_often,
		start_threads, start_process,
	};
	struct actor *actor = argument;
	unsigned int choices = sizeof(steps) / sizeof(*steps) - (actor->depth < MAX_DEPTH ? 0 : 2);

	compute(actor);
	for (unsigned int n = actor->depth ? 1 + below(actor, 4) : 10; n--;)
		steps[below(actor, choices)](actor);
	return NULL;
}

static void read_clock(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || !page->cap_user_time_zero)
		errx(1, "cannot read perf's clock");
	unit_log->time_zero = page->time_zero;
	unit_log->time_mult = page->time_mult;
	unit_log->time_shift = page->time_shift;
	munmap(page, getpagesize());
	close(fd);
}

int main(int argc, char **argv)
{
	bool after_exec = argc == 4 && !strcmp(argv[3], AFTER_EXEC);
	struct actor actor = { .depth = after_exec ? MAX_DEPTH : 0 };
	int fd;

	if (argc < 3 || argc > 4)
		errx(2, "usage: seeded-workload SEED LOG [PID]");
	actor.seed = strtoul(argv[1], NULL, 10);
	log_path = argv[2];
	fd = open(log_path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0 || ftruncate(fd, sizeof(*unit_log)))
		err(1, "%s", log_path);
	unit_log = mmap(NULL, sizeof(*unit_log), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (unit_log == MAP_FAILED)
		err(1, "%s", log_path);
	if (!after_exec) {
		read_clock();
		getchar();
	}
	act(&actor);
	if (argc == 4 && !after_exec)
		kill((pid_t)strtol(argv[3], NULL, 10), SIGUSR2);
	return 0;
}

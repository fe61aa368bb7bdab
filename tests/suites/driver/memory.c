// SPDX-License-Identifier: GPL-2.0
/* Fails each allocation in turn, which needs the debug kernel. Each case prints how many. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tracer.h"

/* Returns whether the @nth allocation was reached, and so failed. */
static bool with_failure(int fail_nth, int nth, void (*attempt)(void))
{
	char text[16];

	snprintf(text, sizeof(text), "%d", nth);
	expect(write(fail_nth, text, strlen(text)) > 0);
	attempt();
	expect(pread(fail_nth, text, sizeof(text), 0) > 0);
	expect(write(fail_nth, "0", 1) == 1);
	return text[0] == '0';
}

/* The first argument is the fail-nth file of the thread that is to run short. */
static void fail_each(void (*attempt)(void), void (*check)(void))
{
	int fail_nth = open(arguments[0], O_RDWR), nth = 1;

	expect(fail_nth >= 0);
	/* A page fault that failed would kill this process. */
	attempt();
	check();
	expect(!mlockall(MCL_CURRENT));
	for (; with_failure(fail_nth, nth, attempt); nth++)
		check();
	check();
	printf("%d\n", nth - 1);
}

static void expect_nothing_left(void)
{
	struct perf_event_attr attr = trace_attr(BUILTIN_PMU_NAME);
	struct tracer *tracer;

	for (int tries = 0; module_total("task_objects"); tries++) {
		expect_number(tries, <, 6000);
		usleep(10000);
	}
	close(must_open(&attr, 0, -1));

	attr = trace_attr(PTCAP_PMU_NAME);
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	trace_calls(tracer, alpha, 10);
	expect_number(decode(tracer).alphas, ==, 10);
	tracer_close(tracer);
}

static struct perf_event_attr wanted;
static bool cpu_wide;

/* Each step may fail. It allocates nothing in user space. */
static void try_capture(void)
{
	int fd = pmu_open_event(&wanted, cpu_wide ? -1 : 0, 0);
	struct perf_event_mmap_page *page;
	void *aux;

	if (fd < 0)
		return;
	page = mmap(NULL, 2 * PAGE, STREAM, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (page != MAP_FAILED) {
		page->aux_offset = 2 * PAGE;
		page->aux_size = 4 * PAGE;
		aux = mmap(NULL, 4 * PAGE, STREAM, MAP_SHARED, fd, 2 * PAGE);
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		if (!vfork()) /* NOLINT: unlike fork(), it leaves no pages to be copied */
			_exit(0);
		wait(NULL);
		if (aux != MAP_FAILED)
			munmap(aux, 4 * PAGE);
		munmap(page, 2 * PAGE);
	}
	close(fd);
}

CASE(no_memory_per_task)
{
	wanted = capture_attr(PTCAP_CALL_STACK);
	wanted.inherit = 1;
	move_to_cpu(0);
	fail_each(try_capture, expect_nothing_left);
}

CASE(no_memory_cpu_wide)
{
	wanted = capture_attr(PTCAP_CALL_STACK);
	cpu_wide = true;
	fail_each(try_capture, expect_nothing_left);
}

static int module;

static void try_load(void)
{
	syscall(SYS_finit_module, module, "", 0);
}

static void unload_if_loaded(void)
{
	expect(!syscall(SYS_delete_module, PTCAP_PMU_NAME, O_NONBLOCK) || errno == ENOENT);
	expect(pmu_type(PTCAP_CONTROL_PMU_NAME) < 0);
}

/* The second argument is the module's file. */
CASE(no_memory_to_load)
{
	module = open(arguments[1], O_RDONLY);
	expect(module >= 0);
	unload_if_loaded();
	fail_each(try_load, unload_if_loaded);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: library-loop ptcap|reopened|kept [RUNS]
 *
 * A fuzzer's loop around a trivial target: through libptcap, or on intel_pt. It makes RUNS runs,
 * or else prints how many instructions the model counts for one.
 */
#include <fcntl.h>
#include <libptcap.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "../workloads/instructions.h"
#include "../workloads/named.h"

/* Each page costs time when the event is opened, so this is small. */
#define BUFFER_SIZE (64 << 10)

struct loop {
	struct ptcap_trace *trace;
	int type, fd;
	struct perf_event_mmap_page *page;
	void *aux;
};

static NAMED void target(void)
{
	asm volatile("");
}

static void run_ptcap(void *context)
{
	const struct loop *loop = context;
	struct ptcap_chunk chunk;

	ptcap_start(loop->trace);
	target();
	ptcap_stop(loop->trace);
	if (ptcap_read(loop->trace, &chunk) || !chunk.size)
		errx(1, "a run has no trace");
}

static void open_builtin(struct loop *loop)
{
	struct perf_event_attr attr = { .type = loop->type, .size = sizeof(attr), .disabled = 1,
					.exclude_kernel = 1, .exclude_hv = 1 };

	loop->fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	/* With no data pages, the kernel spends nothing on records. */
	loop->page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, loop->fd, 0);
	if (loop->page == MAP_FAILED)
		err(1, "cannot open intel_pt");
	loop->page->aux_offset = PAGE_SIZE;
	loop->page->aux_size = BUFFER_SIZE;
	loop->aux = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, loop->fd, PAGE_SIZE);
	if (loop->aux == MAP_FAILED)
		err(1, "cannot map the AUX area");
}

/* intel_pt begins only an event's first run with a PSB, so the others cannot be decoded alone. */
static void run_kept(void *context)
{
	const struct loop *loop = context;

	ioctl(loop->fd, PERF_EVENT_IOC_ENABLE, 0);
	target();
	ioctl(loop->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (loop->page->aux_head == loop->page->aux_tail)
		errx(1, "a run has no trace");
	loop->page->aux_tail = loop->page->aux_head;
}

static void run_reopened(void *context)
{
	struct loop *loop = context;

	open_builtin(loop);
	run_kept(loop);
	munmap(loop->aux, BUFFER_SIZE);
	munmap(loop->page, PAGE_SIZE);
	close(loop->fd);
}

static int builtin_type(void)
{
	int fd = open("/sys/bus/event_source/devices/intel_pt/type", O_RDONLY);
	char text[16] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		err(1, "there is no intel_pt");
	close(fd);
	return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	struct loop loop = { .type = builtin_type() };
	void (*run)(void *context) = run_reopened;

	if (argc < 2)
		errx(2, "usage: library-loop ptcap|reopened|kept [RUNS]");
	if (!strcmp(argv[1], "ptcap")) {
		run = run_ptcap;
		loop.trace = ptcap_open(&(struct ptcap_options){ sizeof(struct ptcap_options),
								 .buffer_size = BUFFER_SIZE });
		if (!loop.trace)
			err(1, "ptcap_open");
	} else if (!strcmp(argv[1], "kept")) {
		run = run_kept;
		open_builtin(&loop);
	}
	if (argc == 2)
		printf("%ld\n", instructions_of(run, &loop));
	for (long runs = argc > 2 ? strtol(argv[2], NULL, 10) : 0; runs > 0; runs--)
		run(&loop);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Uses libptcap as a program outside the tree would, and checks each trace with libipt. */
#include <err.h>
#include <intel-pt.h>
#include <libptcap.h>
#include <pthread.h>
#include <stddef.h>

#include "../workloads/modes.h"
#include "../workloads/named.h"

#define EXPECT(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

#define PSB		"\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202"
#define THREADS		4
#define FULL		PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL)
#define OVERWRITTEN	PTCAP_GAP_BIT(PTCAP_GAP_OVERWRITTEN)
#define OVERFLOW	PTCAP_GAP_BIT(PTCAP_GAP_HARDWARE_OVERFLOW)

struct decoded {
	size_t calls, overflows;
};

static NAMED void counted(void)
{
	asm volatile("");
}

/* Each call is indirect, and so takes about three bytes of trace. */
static void work(size_t calls)
{
	void (*volatile function)(void) = counted;

	while (calls--)
		function();
}

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid __attribute__((unused)),
		     uint64_t ip, void *context __attribute__((unused)))
{
	memcpy(buffer, (const void *)ip, size);
	return (int)size;
}

static struct decoded decode(const struct ptcap_chunk *chunk)
{
	struct decoded decoded = { 0 };
	struct pt_insn_decoder *decoder;
	struct pt_config config;
	int status;

	EXPECT(chunk->size > strlen(PSB) && !memcmp(chunk->data, PSB, strlen(PSB)));
	pt_config_init(&config);
	config.begin = (uint8_t *)chunk->data;
	config.end = config.begin + chunk->size;
	/* Most CPUs have these errata, and libipt does not know the newest CPUs. */
	config.errata.bdm70 = config.errata.apl11 = 1;
	decoder = pt_insn_alloc_decoder(&config);
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_event event;
		struct pt_insn insn;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			decoded.overflows += status >= 0 && event.type == ptev_overflow;
		} else {
			status = pt_insn_next(decoder, &insn, sizeof(insn));
			decoded.calls += status >= 0 && insn.ip == (uintptr_t)counted;
		}
	}
	EXPECT(status == -pte_eos);
	pt_insn_free_decoder(decoder);
	return decoded;
}

static struct ptcap_trace *open_trace(size_t buffer_size, unsigned int flags)
{
	struct ptcap_trace *trace = ptcap_open(&(struct ptcap_options){
		.size = sizeof(struct ptcap_options), .flags = flags, .buffer_size = buffer_size });

	if (!trace)
		err(1, "ptcap_open");
	return trace;
}

static struct ptcap_chunk run(struct ptcap_trace *trace, size_t calls)
{
	struct ptcap_chunk chunk;

	EXPECT(!ptcap_start(trace));
	work(calls);
	EXPECT(!ptcap_stop(trace) && !ptcap_read(trace, &chunk));
	return chunk;
}

static void expect_whole_runs(struct ptcap_trace *trace, size_t runs, size_t least_calls)
{
	struct ptcap_chunk chunk;

	for (size_t i = 0; i < runs; i++) {
		chunk = run(trace, least_calls + i % 7);
		EXPECT(!chunk.gap && decode(&chunk).calls == least_calls + i % 7);
	}
	EXPECT(!ptcap_read(trace, &chunk) && !chunk.size && !chunk.gap);
}

static void check_runs(void)
{
	struct ptcap_trace *trace = ptcap_open(NULL);

	EXPECT(trace);
	expect_whole_runs(trace, 3000, 1);
	ptcap_close(trace);
	puts("3000 runs, each from a PSB");
}

static void check_wrapping(void)
{
	struct ptcap_trace *trace = open_trace(32 << 10, 0);

	expect_whole_runs(trace, 100, 1000);
	EXPECT(run(trace, 1).offset > 4 * (32 << 10));
	ptcap_close(trace);
}

static void check_full(void)
{
	struct ptcap_trace *trace = open_trace(32 << 10, 0);
	struct ptcap_chunk chunk = run(trace, 100000);
	size_t calls = decode(&chunk).calls;

	EXPECT(chunk.gap == FULL && calls > 1000 && calls < 100000);
	expect_whole_runs(trace, 3, 100);

	/* A trace that is never stopped goes on once its reader has made room. */
	EXPECT(!ptcap_start(trace));
	work(100000);
	EXPECT(!ptcap_read(trace, &chunk) && chunk.gap == FULL && !ptcap_read(trace, &chunk));
	/* If the thread was switched out during that read, the chunk has the read's own trace. */
	EXPECT(!chunk.gap && (!chunk.size || !decode(&chunk).calls));
	work(100);
	EXPECT(!ptcap_stop(trace));
	EXPECT(!ptcap_read(trace, &chunk) && decode(&chunk).calls == 100);
	ptcap_close(trace);
}

static void check_snapshots(void)
{
	struct ptcap_trace *trace = open_trace(64 << 10, PTCAP_OPEN_SNAPSHOT);
	struct ptcap_chunk chunk;
	size_t calls;

	expect_whole_runs(trace, 40, 1000);
	chunk = run(trace, 100000);
	calls = decode(&chunk).calls;
	EXPECT(chunk.gap == OVERWRITTEN && calls > 5000 && calls < 100000);
	expect_whole_runs(trace, 3, 100);
	ptcap_close(trace);
}

static void *run_in_thread(void *least_calls)
{
	struct ptcap_trace *trace = open_trace(32 << 10, 0);

	for (int i = 0; i < 10; i++) {
		expect_whole_runs(trace, 20, *(size_t *)least_calls);
		EXPECT(run(trace, 50000).gap == FULL);
	}
	ptcap_close(trace);
	return NULL;
}

static void check_threads(void)
{
	size_t calls[THREADS] = { 100, 200, 300, 400 };
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		EXPECT(!pthread_create(&threads[i], NULL, run_in_thread, &calls[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void check_overflows(void)
{
	struct ptcap_trace *trace = open_trace(0, 0);
	size_t with = 0, without = 0;

	while (with < 5 || without < 5) {
		struct ptcap_chunk chunk = run(trace, 500);
		struct decoded decoded = decode(&chunk);

		EXPECT(chunk.gap == (decoded.overflows ? OVERFLOW : 0));
		EXPECT(chunk.gap || decoded.calls == 500);
		++*(chunk.gap ? &with : &without);
	}
	ptcap_close(trace);
}

static int open_error(const void *options)
{
	struct ptcap_trace *trace = ptcap_open(options);
	int errnum = trace ? 0 : errno;

	ptcap_close(trace);
	return errnum;
}

static void check_options(void)
{
	struct { struct ptcap_options known; long later; } grown = { .known.size = sizeof(grown) };
	struct ptcap_options options = { .size = offsetof(struct ptcap_options, flags), .flags = ~0U };

	EXPECT(!open_error(&options) && !open_error(&grown));
	grown.later = 1;
	EXPECT(open_error(&grown) == E2BIG);
	options.size = sizeof(options);
	EXPECT(open_error(&options) == EINVAL);
	EXPECT(open_error(&(struct ptcap_options){ 0 }) == EINVAL);
	EXPECT(open_error(&(struct ptcap_options){ sizeof(options), .buffer_size = -1 }) == EINVAL);
	EXPECT(open_error(&(struct ptcap_options){ sizeof(options), .tid = 1 << 30 }) == ESRCH);
}

static void check_absent(void)
{
	EXPECT(open_error(NULL) == ENODEV);
}

static const struct mode modes[] = {
	{ "runs", check_runs, "3,000 runs with the default options" },
	{ "wrapping", check_wrapping, "runs that go round a small buffer" },
	{ "full", check_full, "runs that fill it" },
	{ "snapshots", check_snapshots, "runs in a buffer that is overwritten" },
	{ "threads", check_threads, "a trace in each of four threads" },
	{ "overflows", check_overflows, "runs until some have overflowed, and some have not" },
	{ "options", check_options, "options of other sizes, and bad ones" },
	{ "absent", check_absent, "with no module" },
	{ 0 }
};

int main(int argc, char **argv)
{
	find_mode(modes, argc, argv)->run();
	return 0;
}

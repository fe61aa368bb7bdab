// SPDX-License-Identifier: GPL-2.0
/* Copies of a ring whose head is a mere offset, while its trace goes on. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>

#include "libptcap/copy.h"
#include "unit.h"
#include "util/array.h"

#define RING_SIZE	(16 * PAGE_SIZE)
#define FIRST_HEAD	1000

static struct perf_event_mmap_page page;
static struct ring ring = { .aux_size = RING_SIZE, .page = &page };
static size_t written, burst, bursts_left;

/* Each word of the trace is its own position. */
static void write_trace(size_t len)
{
	for (size_t end = written + len; written < end; written += sizeof(written))
		memcpy(ring.aux + written % RING_SIZE, &written, sizeof(written));
	page.aux_head = written % RING_SIZE;
}

static void protect(size_t page_number)
{
	mprotect(ring.aux + page_number * PAGE_SIZE, PAGE_SIZE, PROT_NONE);
}

/* A fault in the middle of the copy stands for the loss of the CPU. */
static void interrupt(int signal __attribute__((unused)), siginfo_t *info,
		      void *context __attribute__((unused)))
{
	size_t page_number = ((unsigned char *)info->si_addr - ring.aux) / PAGE_SIZE;

	mprotect(ring.aux, RING_SIZE, PROT_READ | PROT_WRITE);
	write_trace(burst);
	if (--bursts_left)
		protect(page_number == 8 ? 6 : 8);
}

static struct aux_copy copy_with_bursts(size_t len, size_t count)
{
	struct sigaction action = { .sa_sigaction = interrupt, .sa_flags = SA_SIGINFO };
	struct aux_copy copy = { 0 };

	ring.aux = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	write_trace(RING_SIZE + FIRST_HEAD);
	burst = len;
	bursts_left = count;
	sigaction(SIGSEGV, &action, NULL);
	protect(8);
	ck_assert_int_eq(aux_copy_all(&copy, &ring), 0);
	ck_assert_uint_lt(bursts_left, count);
	return copy;
}

static const size_t bursts[] = { 800, RING_SIZE - 800, RING_SIZE, RING_SIZE + 800, 3 * RING_SIZE + 8 };

START_TEST(a_copy_is_one_stretch_of_trace)
{
	struct aux_copy copy = copy_with_bursts(bursts[_i], 1);
	size_t first, word;

	ck_assert_uint_ge(copy.len, RING_SIZE - bursts[_i] % RING_SIZE);
	memcpy(&first, copy.buf, sizeof(first));
	for (size_t at = 0; at < copy.len; at += sizeof(word)) {
		memcpy(&word, copy.buf + at, sizeof(word));
		ck_assert_uint_eq(word, first + at);
	}
	aux_copy_free(&copy);
}
END_TEST

static void assert_is_gap(struct aux_copy copy)
{
	struct aux_bookmark bookmark = { 0 };

	ck_assert_int_eq(aux_copy_trim_by_content(&copy, &bookmark), 0);
	ck_assert_uint_eq(copy.fresh, copy.len);
	ck_assert(copy.lapped);
	aux_copy_free(&copy);
}

START_TEST(a_ring_that_laps_every_copy_gives_a_gap)
{
	struct aux_copy copy = copy_with_bursts(RING_SIZE, 100);

	ck_assert_uint_eq(copy.len, 0);
	assert_is_gap(copy);
}
END_TEST

START_TEST(so_does_one_that_leaves_the_copy_no_psb)
{
	struct aux_copy copy = copy_with_bursts(RING_SIZE - 800, 1);

	ck_assert_uint_eq(copy.len, 800);
	assert_is_gap(copy);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_copy_is_one_stretch_of_trace, 0, ARRAY_SIZE(bursts));
	tcase_add_test(tests, a_ring_that_laps_every_copy_gives_a_gap);
	tcase_add_test(tests, so_does_one_that_leaves_the_copy_no_psb);
}

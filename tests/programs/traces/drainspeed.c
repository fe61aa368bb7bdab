// SPDX-License-Identifier: GPL-2.0
/*
 * usage: drainspeed TRACE [OVERFLOW_PERIOD]
 *
 * Fills a ring with copies of a raw trace, with an OVF packet added every so many bytes,
 * and empties it into a file in memory again and again: by plain writes, and as a drain
 * does. Prints the MB/s of each in the thread's CPU time, and the overflows in each MB.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "generate.h"
#include "libptcap/psb.h"
#include "perfdata/stream_writer.h"
#include "util/array.h"
#include "util/error.h"
#include "util/mapping.h"

#define RING_SIZE	(4 << 20)
/* A drain wakes when a quarter of its ring has filled. */
#define PIECE_SIZE	(RING_SIZE / 4)
#define LAPS		64
#define RUNS		9

struct source {
	unsigned char buf[RING_SIZE];
	size_t len;
	uint64_t overflows;
};

static struct source ring;

static void count_overflow(void *context, const struct pt_packet *packet,
			   size_t offset __attribute__((unused)))
{
	*(uint64_t *)context += packet->type == ppt_ovf;
}

/* The ring ends with a whole packet, so that its laps make one stream. */
static void fill_ring(const unsigned char *trace, size_t len, size_t period)
{
	size_t first = pt_first_psb(trace, len), at = first, due = period ?: SIZE_MAX;

	if (first == len)
		errx(1, "the trace has no PSB");
	while (ring.len + PT_MAX_PACKET + PT_OVF_SIZE <= RING_SIZE) {
		int size = at < len ? pt_packet_size(trace + at, len - at) : 0;

		if (size <= 0) {
			at = first;
			continue;
		}
		memcpy(ring.buf + ring.len, trace + at, size);
		ring.len += size;
		at += size;
		if (ring.len >= due) {
			ring.buf[ring.len++] = PT_EXTENDED;
			ring.buf[ring.len++] = PT_EXT_OVF;
			due += period;
		}
	}
	if (for_each_packet(ring.buf, ring.len, count_overflow, &ring.overflows) != ring.len)
		errx(1, "libipt cannot read the trace");
}

static double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Through @stream, or else straight to @fd. Returns the MB/s. */
static double empty_ring(struct stream_writer *stream, int fd)
{
	double start = cpu_seconds();
	uint64_t offset = 0;

	while (offset < LAPS * ring.len) {
		size_t at = offset % ring.len;
		struct iovec piece = { ring.buf + at, MIN(PIECE_SIZE, ring.len - at) };

		if (!stream && writev(fd, &piece, 1) != (ssize_t)piece.iov_len)
			err(1, "cannot copy");
		if (stream && stream_write(stream, (struct trace_bytes){ offset, .parts[0] = piece }, NULL))
			errx(1, "%s", error_text());
		offset += piece.iov_len;
	}
	return offset / 1e6 / (cpu_seconds() - start);
}

static double drain(int fd)
{
	const struct file_event event = { .name = "ptcap//u" };
	const struct file_description description = { .events = &event, .nr_events = 1, .pmu = "ptcap",
						      .argv = (char *[]){ NULL }, .seekable = true };
	const struct records build_ids = { 0 };
	struct stream_settings settings = { .ledger = ledger_new() };
	struct stream_writer *stream;
	double speed;

	if (perf_writer_open(&settings.writer, fd, "the file", &description, &build_ids))
		errx(1, "%s", error_text());
	stream = stream_writer_new(&settings);
	speed = empty_ring(stream, fd);
	if (perf_writer_close(settings.writer, &build_ids))
		errx(1, "%s", error_text());
	if (ledger_totals(settings.ledger).by_cause[PTCAP_GAP_HARDWARE_OVERFLOW] != LAPS * ring.overflows)
		errx(1, "the drain and libipt count different overflows");
	stream_writer_free(stream);
	ledger_free(settings.ledger);
	return speed;
}

static double measure(bool drains)
{
	int fd = memfd_create("perf.data", 0);
	double speed;

	if (fd < 0)
		err(1, "cannot make a file in memory");
	speed = drains ? drain(fd) : empty_ring(NULL, fd);
	close(fd);
	return speed;
}

int main(int argc, char **argv)
{
	double best[2] = { 0 };
	struct mapping trace;

	if (argc < 2 || argc > 3)
		errx(2, "usage: drainspeed TRACE [OVERFLOW_PERIOD]");
	if (mapping_open(&trace, argv[1], ""))
		errx(1, "%s", error_text());
	fill_ring(trace.buf, trace.len, argc == 3 ? strtoul(argv[2], NULL, 10) : 0);
	/* They take turns, so that other load on the machine falls on both. */
	for (int run = 0; run < 2 * RUNS; run++) {
		double speed = measure(run % 2);

		best[run % 2] = MAX(best[run % 2], speed);
	}
	printf("%.0f %.0f %.0f\n", best[0], best[1], ring.overflows * 1e6 / ring.len);
	return 0;
}

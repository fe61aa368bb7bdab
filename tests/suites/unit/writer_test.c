// SPDX-License-Identifier: GPL-2.0
/* What the writer makes of a ring's bytes, as the reader finds it. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perfdata/contents.h"
#include "perfdata/stream_writer.h"
#include "packets.h"
#include "unit.h"
#include "util/array.h"
#include "util/error.h"

#define FUP	"\x7d\1\2\3\4\5\6"
#define TIP	"\x6d\6\5\4\3\2\1"
#define HEAD	PSB FUP PSBEND
#define LEN(text) (sizeof(text) - 1)

#define NR_THREADS	4
#define NR_PIECES	500

static const struct records no_build_ids;
static struct ledger *ledger;
static struct perf_writer *writer;
static int fd;

static void open_file(void)
{
	const struct file_event event = { .attr.type = 9, .name = "ptcap//u" };
	const struct file_description description = { .events = &event, .nr_events = 1, .pmu = "ptcap",
						      .argv = (char *[]){ NULL }, .seekable = true };
	const struct ptcap_note begin = { .kind = PTCAP_NOTE_BEGIN };
	struct records records = { 0 };

	fd = memfd_create("perf.data", 0);
	ledger = ledger_new();
	records_add_note(&records, &begin, sizeof(begin), (const char *[]){ "0", "ptcap//u" }, 2);
	ck_assert(!perf_writer_open(&writer, fd, "test", &description, &no_build_ids));
	ck_assert(!perf_writer_put(writer, &records) && !perf_writer_flush(writer, 0));
	records_free(&records);
}

/* A stream whose TSC counts nanoseconds */
static struct stream_writer *new_stream(uint32_t cpu)
{
	return stream_writer_new(&(struct stream_settings){
		.writer = writer, .ledger = ledger, .idx = cpu, .cpu = cpu,
		.timing.pt_info = { [PT_INFO_CAP_USER_TIME_ZERO] = 1, [PT_INFO_TIME_MULT] = 1 } });
}

static void close_file(struct stream_writer *stream)
{
	struct records notes = { 0 };

	ledger_write(ledger, UINT64_MAX, &notes);
	ck_assert(!perf_writer_put(writer, &notes) && !perf_writer_close(writer, &no_build_ids));
	records_free(&notes);
	stream_writer_free(stream);
}

static void read_file(struct perf_contents *contents)
{
	char *path = xasprintf("/proc/self/fd/%d", fd);

	ck_assert_msg(!perf_contents_open(contents, path), "%s", error_text());
	free(path);
}

/* Write @text in two parts, as from a ring that wraps after @split bytes. */
static int write_split(struct stream_writer *stream, const char *text, size_t len, size_t split,
		       const struct trace_break *end)
{
	split = split < len ? split : len;
	return stream_write(stream, (struct trace_bytes){
		.parts = { { (char *)text, split }, { (char *)text + split, len - split } } }, end);
}

static void assert_piece(const struct trace_piece *piece, const char *text, size_t len)
{
	ck_assert_uint_eq(piece->data.len, len);
	ck_assert_mem_eq(piece->data.buf, text, len);
}

START_TEST(a_gap_is_clean_wherever_the_ring_wraps)
{
	static const char before[] = TIP TIP, after[] = "\5\4\3" TIP HEAD TIP;
	const struct trace_break full = { .causes = PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL) };
	struct perf_contents contents;
	const struct trace_piece *pieces;
	struct stream_writer *stream;
	uint64_t bytes;

	open_file();
	stream = new_stream(0);
	ck_assert(!write_split(stream, HEAD, LEN(HEAD), _i, NULL));
	ck_assert(!write_split(stream, before, LEN(before) - 1 - _i % 6, _i, &full));
	ck_assert(!write_split(stream, after, LEN(after), _i, NULL));
	bytes = stream_writer_bytes(stream);
	close_file(stream);

	read_file(&contents);
	ck_assert(contents.nr_gaps == 2 && contents.streams[0].nr_pieces == 4);
	/* The second gap is for the end note that this file lacks. */
	ck_assert(contents.gaps[0].cause == PTCAP_GAP_BUFFER_FULL &&
		  contents.gaps[1].cause == PTCAP_GAP_UNFINISHED);
	pieces = contents.streams[0].pieces;
	assert_piece(&pieces[1], TIP, LEN(TIP));
	ck_assert(pieces[2].after_gap);
	ck_assert_mem_eq(pieces[2].data.buf, "\2\363" FUP, 2 + LEN(FUP));
	assert_piece(&pieces[3], HEAD TIP, LEN(HEAD TIP));
	ck_assert_uint_eq(bytes, contents.streams[0].bytes);
	perf_contents_free(&contents);
}

static void *write_many(void *stream)
{
	for (int i = 0; i < NR_PIECES; i++)
		if (write_split(stream, HEAD TIP, LEN(HEAD TIP), SIZE_MAX, NULL))
			break;
	return NULL;
}

/* Returns the bytes of trace that the file has now. */
static uint64_t check_file(void)
{
	struct perf_contents contents;
	uint64_t bytes = 0;

	read_file(&contents);
	for (size_t i = 0; i < contents.nr_streams; i++) {
		for (size_t j = 0; j < contents.streams[i].nr_pieces; j++)
			ck_assert(!memcmp(contents.streams[i].pieces[j].data.buf, HEAD TIP,
					  LEN(HEAD TIP)));
		bytes += contents.streams[i].bytes;
	}
	ck_assert_msg(contents.cpu.known || !__builtin_cpu_is("intel"), "the features are lost");
	perf_contents_free(&contents);
	return bytes;
}

/* Unless _i is 0, the disk fills at some point. */
START_TEST(the_file_is_valid_after_each_flush_and_at_a_full_disk)
{
	const rlim_t room = 20000 + 1009 * _i;
	struct stream_writer *streams[NR_THREADS];
	pthread_t threads[NR_THREADS];
	struct rlimit limit;
	int err;

	open_file();
	getrlimit(RLIMIT_FSIZE, &limit);
	signal(SIGXFSZ, SIG_IGN);
	if (_i)
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, limit.rlim_max });
	for (int i = 0; i < NR_THREADS; i++) {
		streams[i] = new_stream(i);
		pthread_create(&threads[i], NULL, write_many, streams[i]);
	}
	for (int i = 0; i < NR_THREADS; i++) {
		uint64_t written = 0;

		for (int j = 0; j < NR_THREADS; j++)
			written += stream_writer_bytes(streams[j]);
		if (!perf_writer_flush(writer, 0) && !_i)
			ck_assert_uint_ge(check_file(), written);
		pthread_join(threads[i], NULL);
	}
	for (int i = 0; i < NR_THREADS; i++)
		stream_writer_free(streams[i]);
	err = perf_writer_close(writer, &no_build_ids);
	setrlimit(RLIMIT_FSIZE, &limit);

	ck_assert_int_eq(!!err, !!_i);
	if (_i)
		ck_assert(check_file() > 0 && (rlim_t)lseek(fd, 0, SEEK_END) > room - 400);
	else
		ck_assert_uint_eq(check_file(), LEN(HEAD TIP) * NR_THREADS * NR_PIECES);
}

/*
 * The TSC is in ns here. The second stretch has a virtual machine's TSC, which lies in the future.
 */
START_TEST(a_lap_does_not_begin_before_the_trace_that_was_kept)
{
	static const char stretches[][LEN(HEAD) + 9] = { PSB "\x19\0\2\0\0\0\0\0" FUP PSBEND,
							 PSB "\x19\0\0\0\0\0\0\x7f" FUP PSBEND };
	const struct trace_break lap = { .causes = PTCAP_GAP_BIT(PTCAP_GAP_OVERWRITTEN), .time = 9 };
	struct perf_contents contents;
	struct stream_writer *stream;

	open_file();
	stream = new_stream(0);
	ck_assert(!write_split(stream, stretches[_i], LEN(stretches[_i]), SIZE_MAX, &lap));
	close_file(stream);
	read_file(&contents);
	ck_assert_uint_eq(contents.gaps[0].time, _i ? 9 : 0x200);
	perf_contents_free(&contents);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_gap_is_clean_wherever_the_ring_wraps, 1, 40);
	tcase_add_loop_test(tests, a_lap_does_not_begin_before_the_trace_that_was_kept, 0, 2);
	tcase_add_loop_test(tests, the_file_is_valid_after_each_flush_and_at_a_full_disk, 0, 30);
}

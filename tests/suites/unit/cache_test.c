// SPDX-License-Identifier: GPL-2.0
/* Which file the build-ID cache keeps under which ID, over several captures. */
#include <fcntl.h>

#include "scratch.h"
#include "sideband/binaries.h"
#include "sideband/cache_directory.h"

#define BUILD "cc -g -shared -x c - -Wl,--build-id="
#define FIXED_ID "0x0123456789abcdef"

struct capture {
	struct cache *cache;
	struct binaries *binaries;
	struct records records;
};

static struct capture begin(void)
{
	struct cache *cache = cache_new("cache", 1 << 30);

	return (struct capture){ .cache = cache, .binaries = binaries_new(cache) };
}

/* Tells the capture that we have mapped @name, and returns the ID that its trace would have. */
static struct build_id map(struct capture *capture, const char *name)
{
	struct perf_record_mmap2 record = { .header.type = PERF_RECORD_MMAP2, .tid = getpid() };
	char *path = lrealpath(name);
	struct records one = { 0 };
	struct build_id id;

	records_add(&one, &record, offsetof(struct perf_record_mmap2, filename), path,
		    &(struct perf_sample_id){ 0 });
	binaries_note(capture->binaries, &one);
	records_put(&capture->records, one.buf, one.len);
	id = build_id_of_map((void *)one.buf);
	records_free(&one);
	free(path);
	return id;
}

static void finish(struct capture *capture)
{
	struct records ids = { 0 };

	binaries_want(capture->binaries, &capture->records, &ids);
	binaries_save(capture->binaries, true);
	binaries_free(capture->binaries);
	cache_free(capture->cache);
	records_free(&capture->records);
	records_free(&ids);
}

static struct build_id capture_of(const char *name)
{
	struct capture capture = begin();
	struct build_id id = map(&capture, name);

	finish(&capture);
	return id;
}

/* The copy must also say that it has @id, or perf would refuse it. */
static bool copy_has(struct build_id id, const char *function)
{
	struct cache *cache = cache_new("cache", 0);
	const struct symbol_table *table;
	struct binary *binary;
	bool found = false;

	ck_assert_msg(!cache_open_binary(cache, id, "/nowhere", &binary), "%s", error_text());
	ck_assert(build_id_equal(id, build_id_of_file(binary->fd)));
	table = binary_symbols(binary);
	for (size_t i = 0; i < table->count; i++)
		found |= !strcmp(table->symbols[i].name, function);
	binary_close(binary);
	cache_free(cache);
	return found;
}

static const char *const rivals[] = { FIXED_ID, "none", FIXED_ID " -m32 -nostdlib", "none -m32 -nostdlib" };

static void build_rivals(const char *options)
{
	shell("echo 'int one(void) { return 1; }' | " BUILD "%s -o one", options);
	shell("echo 'int two(void) { return 2; }' | " BUILD "%s -o two", options);
}

START_TEST(a_later_capture_keeps_its_own_build)
{
	struct build_id one, two;

	build_rivals(rivals[_i]);
	one = capture_of("one");
	two = capture_of("two");
	ck_assert(copy_has(one, "one") && copy_has(two, "two"));
	ck_assert(build_id_equal(one, capture_of("one")) && build_id_equal(two, capture_of("two")));
}
END_TEST

START_TEST(one_capture_keeps_both_builds)
{
	struct capture capture = begin();
	struct build_id one, two;

	build_rivals(rivals[_i]);
	one = map(&capture, "one");
	shell("mv two one");
	two = map(&capture, "one");
	finish(&capture);
	ck_assert(copy_has(one, "one") && copy_has(two, "two"));
}
END_TEST

START_TEST(a_file_that_was_overwritten_is_not_kept_as_what_it_was)
{
	struct capture capture = begin();
	struct build_id one, two;

	build_rivals(FIXED_ID);
	shell("touch -d yesterday one");
	one = map(&capture, "one");
	shell("sleep 0.02 && cp two one");
	two = map(&capture, "one");
	finish(&capture);
	ck_assert(!cache_directory_has("cache", one, CACHED_BINARY));
	ck_assert(copy_has(two, "two"));
}
END_TEST

START_TEST(the_copy_with_symbols_wins)
{
	struct build_id id;

	shell("cp $SAMPLES/pie $SAMPLES/stripped .");
	id = capture_of("stripped");
	ck_assert(!copy_has(id, "in_program"));
	ck_assert(build_id_equal(id, capture_of("pie")));
	ck_assert(copy_has(id, "in_program"));
	ck_assert(build_id_equal(id, capture_of("stripped")));
	ck_assert(copy_has(id, "in_program"));
}
END_TEST

START_TEST(a_debug_file_is_kept_once_it_is_there)
{
	struct build_id id;

	shell("cp $SAMPLES/split .");
	id = capture_of("split");
	ck_assert(!copy_has(id, "in_program"));
	shell("cp $SAMPLES/split.debug .");
	capture_of("split");
	shell("rm split split.debug");
	ck_assert(copy_has(id, "in_program"));
}
END_TEST

START_TEST(copies_are_kept_beside_the_output_too)
{
	struct capture capture = begin();
	struct build_id id;

	shell("mkdir night && cp $SAMPLES/split $SAMPLES/split.debug .");
	cache_also_beside(capture.cache, "night/perf.data");
	id = map(&capture, "split");
	finish(&capture);
	shell("rm -r split split.debug cache && mv night/.debug cache");
	ck_assert(copy_has(id, "in_program"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, enter_scratch, remove_scratch);
	tcase_add_loop_test(tests, a_later_capture_keeps_its_own_build, 0, ARRAY_SIZE(rivals));
	tcase_add_loop_test(tests, one_capture_keeps_both_builds, 0, ARRAY_SIZE(rivals));
	tcase_add_test(tests, a_file_that_was_overwritten_is_not_kept_as_what_it_was);
	tcase_add_test(tests, the_copy_with_symbols_wins);
	tcase_add_test(tests, a_debug_file_is_kept_once_it_is_there);
	tcase_add_test(tests, copies_are_kept_beside_the_output_too);
}

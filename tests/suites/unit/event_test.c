// SPDX-License-Identifier: GPL-2.0
/* The syntax of -e, and its terms on a PMU that is a directory of the test's. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "record/events/event.h"
#include "unit.h"
#include "util/array.h"
#include "util/error.h"

/* pt, mtc, tsc, branch, mtc_period=3 and psb_period=3: what perf sets on Skylake */
#define DEFAULTS 0x300e601

static char pmu[] = "/tmp/ptcap-pmu-XXXXXX";

static void put(const char *name, const char *text)
{
	char *path = xasprintf("%s/%s", pmu, name);
	FILE *file = text ? fopen(path, "w") : NULL;

	if (text)
		ck_assert(file && fprintf(file, "%s\n", text) > 0 && !fclose(file));
	else
		ck_assert(!mkdir(path, 0700));
	free(path);
}

static void make_pmu(void)
{
	static const char *const files[][2] = {
		{ "format", NULL }, { "format/pt", "config:0" }, { "format/cyc", "config:1" },
		{ "format/mtc", "config:9" }, { "format/tsc", "config:10" },
		{ "format/ptw", "config:12" }, { "format/branch", "config:13" },
		{ "format/mtc_period", "config:14-17" }, { "format/psb_period", "config:24-27" },
		{ "format/psb_on_start", "config1:0" }, { "format/lossless", "config1:3" },
		{ "caps", NULL }, { "caps/mtc", "1" }, { "caps/mtc_periods", "249" },
		{ "caps/psb_cyc", "1" }, { "caps/psb_periods", "3f" }, { "caps/ptwrite", "0" },
	};

	ck_assert(mkdtemp(pmu));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		put(files[i][0], files[i][1]);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static void remove_pmu(void)
{
	nftw(pmu, remove_one, 2, FTW_DEPTH);
}

static const struct {
	const char *text, *name;
	bool user, kernel;
	uint64_t config, config1;
} good[] = {
	{ "ptcap//u", "ptcap//u", true, false, DEFAULTS, 0 },
	{ "ptcap", "ptcap//u", true, false, DEFAULTS, 0 },
	{ "ptcap//", "ptcap//", true, true, DEFAULTS, 0 },
	{ "intel_pt:k", "intel_pt//k", false, true, DEFAULTS, 0 },
	{ " PTCAP / Cyc , psb_period = 0x5 / KU", "ptcap/cyc,psb_period=0x5/ku", true, true,
	  0x500e603, 0 },
	{ "ptcap/mtc=0,,tsc=0,ptw=0/:u", "ptcap/mtc=0,,tsc=0,ptw=0/u", true, false, 0x300e001, 0 },
	{ "ptcap/mtc_period=09/u", "ptcap/mtc_period=09/u", true, false, 0x3026601, 0 },
	{ "ptcap/config=0x400,psb_on_start/u", "ptcap/config=0x400,psb_on_start/u", true, false,
	  0x400, 1 },
};

START_TEST(an_event_is_parsed)
{
	struct trace_event event;

	ck_assert_msg(!event_parse(good[_i].text, &event) && !event_configure(&event, pmu), "%s",
		      error_text());
	ck_assert_str_eq(event.name, good[_i].name);
	ck_assert(event.user == good[_i].user && event.kernel == good[_i].kernel);
	ck_assert(event.builtin == (good[_i].name[0] == 'i'));
	ck_assert_uint_eq(event.config[0], good[_i].config);
	ck_assert_uint_eq(event.config[1], good[_i].config1);
	event_free(&event);
}

static const char *const bad[][2] = {
	{ "", "is not an event" },
	{ "cycles:u", "is not an event" },
	{ "ptcap/cyc", "is not an event" },
	{ "ptcap//up", "the modifiers are" },
	{ "ptcap//u,cycles", "the modifiers are" },
	{ "ptcap/cycles/u", "no term 'cycles'; it has branch, cyc," },
	{ "ptcap/../u", "no term '..'" },
	{ "ptcap/cyc=2/u", "goes up to 1" },
	{ "ptcap/cyc=/u", "needs a number" },
	{ "ptcap/cyc=-1/u", "needs a number" },
	{ "ptcap/config=99999999999999999999/u", "needs a number" },
	{ "ptcap/mtc_period=4/u", "it has 0, 3, 6, 9" },
	{ "ptcap/ptw/u", "caps/ptwrite is 0" },
	{ "ptcap/lossless/u", "use --lossless" },
};

START_TEST(a_bad_event_is_explained)
{
	struct trace_event event;

	ck_assert(event_parse(bad[_i][0], &event) || event_configure(&event, pmu));
	ck_assert_msg(strstr(error_text(), bad[_i][1]), "%s", error_text());
	event_free(&event);
}

START_TEST(the_defaults_follow_the_cpu)
{
	struct trace_event event;

	put("caps/psb_cyc", "0");
	put("caps/mtc_periods", "240");
	ck_assert(!event_parse(DEFAULT_EVENT, &event) && !event_configure(&event, pmu));
	ck_assert_uint_eq(event.config[0], 0x1a601);
	event_free(&event);
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_pmu, remove_pmu);
	tcase_add_loop_test(tests, an_event_is_parsed, 0, ARRAY_SIZE(good));
	tcase_add_loop_test(tests, a_bad_event_is_explained, 0, ARRAY_SIZE(bad));
	tcase_add_test(tests, the_defaults_follow_the_cpu);
}

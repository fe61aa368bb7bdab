// SPDX-License-Identifier: GPL-2.0
/* Which overflows the self-test takes to have lost their FUP, by erratum SKD010. */
#include <stdbool.h>

#include "check/packet_walk.h"
#include "packets.h"
#include "unit.h"
#include "util/array.h"

#define OVF	"\x02\xf3"
#define TNT	"\x06"
#define TIP	"\x2d\x34\x12"
#define PGE	"\x31\x34\x12"
#define PGD	"\x21\x34\x12"
#define FUP	"\x3d\x34\x12"

#define AFTER_OVERFLOW(packets, bare) \
	{ PSB PSBEND OVF packets, sizeof(PSB PSBEND OVF packets) - 1, bare }

static const struct {
	const char *bytes;
	size_t size;
	bool bare;
} traces[] = {
	AFTER_OVERFLOW(FUP TNT, false),
	AFTER_OVERFLOW(FUP PGD PGE, false),
	AFTER_OVERFLOW(PGE TIP, false),
	AFTER_OVERFLOW(TNT, true),
	AFTER_OVERFLOW(TIP, true),
	/* The first branch leaves a filter's range. */
	AFTER_OVERFLOW(PGD PGE, true),
};

START_TEST(a_branch_before_any_fup_shows_that_it_was_lost)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = (uint8_t *)traces[_i].bytes;
	config.end = config.begin + traces[_i].size;
	ck_assert_uint_eq(packet_walk_bare_overflow(&config),
			  traces[_i].bare ? sizeof(PSB PSBEND) - 1 : traces[_i].size);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_branch_before_any_fup_shows_that_it_was_lost, 0,
			    ARRAY_SIZE(traces));
}

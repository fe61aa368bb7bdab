// SPDX-License-Identifier: GPL-2.0
/* The syntax of triggers and windows. */
#include <errno.h>
#include <signal.h>

#include "probes/bpf/cookie.h"
#include "probes/spec.h"
#include "probes/triggers.h"
#include "unit.h"
#include "util/array.h"
#include "util/error.h"

static const struct spec good[] = {
	{ SPEC_CALL, "call:main", .name = "main" },
	{ SPEC_CALL, " CALL : Main @ ./my prog ", .name = "Main", .binary = "./my prog" },
	{ SPEC_CALL, "call:a::b(int, char*)@/x@1/y:z", .name = "a::b(int, char*)",
	  .binary = "/x@1/y:z" },
	{ SPEC_SLOW, "slow:500us:a::b", .name = "a::b", .duration_ns = 500000 },
	{ SPEC_SLOW, "slow: 1.5 MS :f@kernel", .name = "f", .binary = "kernel",
	  .duration_ns = 1500000 },
	{ SPEC_SLOW, "slow:2s:0x1f0", .name = "0x1f0", .duration_ns = 2000000000 },
	{ SPEC_SLOW, "slow:.29s:f", .name = "f", .duration_ns = 290000000 },
	{ SPEC_SLOW, "slow:010\u00b5s:f", .name = "f", .duration_ns = 10000 },
	{ SPEC_SLOW, "slow:0:f", .name = "f" },
	{ SPEC_STUCK, " Stuck : 2 s : f @ g", .name = "f", .binary = "g", .duration_ns = 2000000000 },
	{ SPEC_SPAN, "span:0:a..b", .name = "a", .end_name = "b" },
	{ SPEC_SPAN, "SPAN:0: a@../x .. b@../../y", .name = "a", .binary = "../x", .end_name = "b",
	  .end_binary = "../../y" },
	{ SPEC_SPAN, "span:0:p.F[...]..f(int, ...)", .name = "p.F[...]", .end_name = "f(int, ...)" },
	{ SPEC_SLOW, "slow: P99.9 :f", .name = "f", .percentile = 99.9 },
	{ SPEC_SPAN, "span:p50: USDT : p:a@x .. usdt:q:b", .group = "p", .name = "a", .binary = "x",
	  .end_group = "q", .end_name = "b", .percentile = 50 },
	{ SPEC_SPAN, "span:0:usdt::a..usdt", .name = "usdt::a", .end_name = "usdt" },
	{ SPEC_USDT, "usdt:libc:setjmp@libc", .group = "libc", .name = "setjmp", .binary = "libc" },
	{ SPEC_TRACEPOINT, "tracepoint:sched:sched_switch", .group = "sched",
	  .name = "sched_switch" },
	{ SPEC_TRACEPOINT, "tracepoint:sched/sched_switch", .group = "sched",
	  .name = "sched_switch" },
	{ SPEC_CRASH, "Crash ", .name = NULL },
	{ SPEC_SIGNAL, "signal:USR1", .signal = SIGUSR1 },
	{ SPEC_SIGNAL, "signal: sigsegv", .signal = SIGSEGV },
	{ SPEC_SIGNAL, "signal:015", .signal = SIGTERM },
	{ SPEC_SIGNAL, "signal:IO", .signal = SIGIO },
	{ SPEC_SIGNAL, "signal:SIGRTMIN+2", .signal = 36 },
	{ SPEC_SIGNAL, "signal:rtmax", .signal = 64 },
	{ SPEC_BPF, "bpf:dir/a:b.o", .name = "dir/a:b.o" },
};

START_TEST(a_spec_is_parsed)
{
	const struct spec *expected = &good[_i];
	struct spec spec;

	ck_assert_msg(!spec_parse_trigger(expected->text, &spec), "%s", error_text());
	ck_assert_int_eq(spec.kind, expected->kind);
	ck_assert_str_eq(spec.text, expected->text);
	ck_assert_pstr_eq(spec.group, expected->group);
	ck_assert_pstr_eq(spec.name, expected->name);
	ck_assert_pstr_eq(spec.binary, expected->binary);
	ck_assert(spec.percentile == expected->percentile);
	ck_assert_pstr_eq(spec.end_group, expected->end_group);
	ck_assert_pstr_eq(spec.end_name, expected->end_name);
	ck_assert_pstr_eq(spec.end_binary, expected->end_binary);
	ck_assert_uint_eq(spec.duration_ns, expected->duration_ns);
	ck_assert_int_eq(spec.signal, expected->signal);
	spec_free(&spec);
}
END_TEST

static const struct {
	const char *text, *message;
} bad[] = {
	{ "", "slow:DURATION:FUNC" },
	{ "main", "is none of these" },
	{ "call", "the name is missing" },
	{ "call:@libc", "the name is missing" },
	{ "call:f@ ", "after '@' is missing" },
	{ "slow:f:1ms", "'f' is not a duration" },
	{ "slow:500:f", "needs one of the units" },
	{ "slow:5m:f", "needs one of the units" },
	{ "slow:1,5ms:f", "needs one of the units" },
	{ "slow:-1ms:f", "is not a duration" },
	{ "slow:1.2.3ms:f", "is not a duration" },
	{ "slow:0x10s:f", "is not a duration" },
	{ "slow:99999999999s:f", "over two years" },
	{ "slow:1ms", "the name is missing" },
	{ "stuck:f", "'f' is not a duration" },
	{ "slow:p100:f", "is no percentile" },
	{ "slow:p0.99:f", "is no percentile" },
	{ "slow:p99,9:f", "is no percentile" },
	{ "slow:pnan:f", "is no percentile" },
	{ "stuck:p99:f", "needs a duration" },
	{ "span:1s:usdt:a..b", "the name is missing" },
	{ "span:1s:a", "two functions are needed" },
	{ "span:1s:a...b", "two functions are needed" },
	{ "span:1s:a..", "the name is missing" },
	{ "span:1s:a..b..c", "'..' occurs twice" },
	{ "usdt:only", "The form is usdt:PROVIDER:NAME" },
	{ "tracepoint:sched", "the name is missing" },
	{ "tracepoint:..:x", "no tracepoint has such a name" },
	{ "crash:SEGV", "takes no argument" },
	{ "signal:", "no signal ''" },
	{ "signal:0", "no signal '0'" },
	{ "signal:65", "no signal '65'" },
	{ "signal:4294967307", "no signal" },
	{ "signal:RTMAX+1", "no signal" },
	{ "bpf:", "the file is missing" },
	{ "bpf:/nonexistent.o", "cannot open /nonexistent.o" },
	{ "bpf:/proc/self/exe", "clang -O2 -g -target bpf" },
};

START_TEST(a_bad_spec_is_explained)
{
	struct triggers *triggers = triggers_new();

	ck_assert_int_lt(triggers_add(triggers, bad[_i].text), 0);
	ck_assert_msg(strstr(error_text(), bad[_i].message), "%s", error_text());
	/* Nothing was added, so this needs neither the module nor privilege. */
	ck_assert_int_eq(triggers_attach(triggers, &(struct trigger_target){ 0 }), 0);
	ck_assert_int_eq(triggers_fd(triggers), -1);
	triggers_free(triggers);
}
END_TEST

START_TEST(uprobes_and_windows_are_announced)
{
	struct triggers *triggers = triggers_new();

	ck_assert_int_eq(triggers_add(triggers, "crash"), 0);
	ck_assert_int_eq(triggers_add(triggers, "slow:1s:vfs_read@Kernel"), 0);
	ck_assert_int_eq(triggers_add_window(triggers, "@libc"), -EINVAL);
	ck_assert(!triggers_use_uprobes(triggers));
	ck_assert(!triggers_have_windows(triggers));
	ck_assert_int_eq(triggers_add_window(triggers, "main"), 0);
	ck_assert(triggers_use_uprobes(triggers));
	ck_assert(triggers_have_windows(triggers));
	triggers_free(triggers);
}
END_TEST

START_TEST(there_is_a_limit)
{
	struct triggers *triggers = triggers_new();

	for (int i = 0; i < MAX_TRIGGERS; i++)
		ck_assert_int_eq(triggers_add(triggers, "call:f"), 0);
	ck_assert_int_eq(triggers_add(triggers, "call:f"), -E2BIG);
	triggers_free(triggers);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_spec_is_parsed, 0, ARRAY_SIZE(good));
	tcase_add_loop_test(tests, a_bad_spec_is_explained, 0, ARRAY_SIZE(bad));
	tcase_add_test(tests, uprobes_and_windows_are_announced);
	tcase_add_test(tests, there_is_a_limit);
}

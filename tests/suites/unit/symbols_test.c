// SPDX-License-Identifier: GPL-2.0
/* Finding functions and filters in the files of tests/programs/symbols. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/functions.h"
#include "samples.h"
#include "symbols/filter.h"
#include "symbols/function_names.h"
#include "symbols/match.h"

#define LIBRARY "libsample.so.1"

static uint64_t nm_column(const char *file, const char *symbol, int column)
{
	return hex_from(xasprintf("nm -S %s | awk '$4 == \"%s\" { print $%d }'", file, symbol,
				  column));
}

/* Returns the offset, or an error. */
static long find_in(const struct symbol_scope *scope, const char *name, const char *binary,
		    bool on_return)
{
	struct resolver *resolver = resolver_new(scope);
	struct sites sites = { 0 };
	long result = find_functions(resolver, name, binary,
				     on_return ? USE_RETURN_PROBE : USE_PLACE, &sites);

	if (!result) {
		ck_assert_uint_eq(sites.count, 1);
		result = sites.sites[0].address;
	}
	free(sites.sites);
	resolver_free(resolver);
	return result;
}

static long find(const char *command, const char *name, const char *binary)
{
	return find_in(&(struct symbol_scope){ .command = command }, name, binary, true);
}

#define assert_message(part) ck_assert_msg(strstr(error_text(), part), "%s", error_text())

static const struct {
	const char *command, *name, *binary, *file, *symbol;
} found[] = {
	{ "./pie", "in_program", NULL, "pie", "in_program" },
	{ "./fixed", "in_program", NULL, "fixed", "in_program" },
	{ "./split", "in_program", NULL, "pie", "in_program" },
	{ NULL, "in_program", "./split", "pie", "in_program" },
	{ NULL, "in_program", "pie", "pie", "in_program" },
	{ "./pie", "in_library", NULL, LIBRARY, "in_library" },
	{ "./pie", "in_library", "libsample", LIBRARY, "in_library" },
	{ "./pie", "in_library", "libsample.so", LIBRARY, "in_library" },
	{ "./cxx", "_ZN4shop4Cart3addEi", NULL, "cxx", "_ZN4shop4Cart3addEi" },
	{ "./cxx", "shop::Cart::add(int)", NULL, "cxx", "_ZN4shop4Cart3addEi" },
	{ "./cxx", "Cart::add( char const *,long )", NULL, "cxx", "_ZN4shop4Cart3addEPKcl" },
	{ "./cxx", "shop::Cart::clear", NULL, "cxx", "_ZN4shop4Cart5clearEv" },
	{ "./cxx", "close", "cxx", "cxx", "_ZN4shop4Cart5closeEv" },
	{ "./cxx", "shop::total<int>", NULL, "cxx", "_ZN4shop5totalIiEET_S1_" },
	{ "./cxx", "shop::total", NULL, "cxx", "_ZN4shop5totalIiEET_S1_" },
	{ "./cxx", "total<*>", NULL, "cxx", "_ZN4shop5totalIiEET_S1_" },
	{ "./pie", "in_pro*", NULL, "pie", "in_program" },
};

START_TEST(a_function_is_found)
{
	long offset = find(found[_i].command, found[_i].name, found[_i].binary);

	ck_assert_msg(offset > 0, "%s", error_text());
	ck_assert_uint_eq(offset, offset_of(found[_i].file, found[_i].symbol));
}
END_TEST

static const struct {
	const char *command, *name, *binary, *message;
} refused[] = {
	{ "./pie", "in_porgram", NULL, "Near names:\n    in_program" },
	{ "./pie", "IN_LIBRARY", NULL, "Near names:\n    in_library" },
	{ "./cxx", "shop::Cart::add(char)", NULL, "\n    shop::Cart::add(int)" },
	{ "./cxx", "shop::Cart::add", NULL, "shop::Cart::add(char const*, long)  0x" },
	{ "./pie", "twin", NULL, "names 2 functions" },
	{ "./pie", "in_library", "pie", "no function 'in_library'" },
	{ "./stripped", "in_program", NULL, "is stripped" },
	{ "./pie", "gettimeofday", NULL, "is an IFUNC" },
	{ "./pie", "in_.*", NULL, "not a regular expression\n  Write '*'" },
	{ "./pie", "^in_program$", NULL, "not a regular expression" },
	{ "./pie", "in_(program|library)", NULL, "not a regular expression" },
	{ "./pie", "no_such_*", NULL, "no function 'no_such_*'" },
	{ "./pie", "*", "libc", "and the limit is 1000" },
	{ "./pie", "_setjmp", NULL, "keeps its return address" },
	{ "./pie", "_start", NULL, "is not called" },
	{ "./pie", "0x10", NULL, "has no code at 0x10" },
	{ "./pie", "0x10g", NULL, "not a hexadecimal offset" },
	{ "./pie", "main", "libnone", "no executable or library named libnone" },
	{ "./pie", "main", "/etc/passwd", "not an ELF" },
	{ "./pie", "main", "./none", "cannot open ./none" },
	{ "no such command", "main", NULL, "not in PATH" },
	{ NULL, "main", NULL, "add @BINARY" },
};

START_TEST(a_failure_is_explained)
{
	ck_assert_int_lt(find(refused[_i].command, refused[_i].name, refused[_i].binary), 0);
	assert_message(refused[_i].message);
}
END_TEST

START_TEST(the_default_version_is_meant)
{
	ck_assert_int_eq(find("./pie", "versioned", NULL), find("./pie", "new_versioned", NULL));
	ck_assert_int_gt(find("./pie", "versioned", NULL), 0);
}
END_TEST

START_TEST(a_full_name_beats_a_partial_one)
{
	ck_assert_int_gt(find(NULL, "close", "libc"), 0);
	ck_assert_int_eq(find("./cxx", "close", NULL), find(NULL, "close", "libc"));
}
END_TEST

START_TEST(offsets_and_addresses_are_taken)
{
	const struct symbol_scope scope = { .command = "./fixed" };
	uint64_t offset = offset_of("fixed", "in_program");
	char text[32];

	sprintf(text, "0X%08" PRIX64, offset);
	ck_assert_int_eq(find_in(&scope, text, NULL, true), offset);
	sprintf(text, "0x%" PRIx64, nm_column("fixed", "in_program", 1));
	ck_assert_int_eq(find_in(&scope, text, NULL, true), offset);
	sprintf(text, "0x%" PRIx64, offset + 1);
	ck_assert_int_eq(find_in(&scope, text, NULL, false), offset + 1);
	ck_assert_int_eq(find_in(&scope, text, NULL, true), -EINVAL);
	assert_message("is inside in_program");
	/* Its second instruction, "mov %rsp, %rbp", has three bytes. */
	sprintf(text, "0x%" PRIx64, offset + 2);
	ck_assert_int_eq(find_in(&scope, text, NULL, false), -EINVAL);
	assert_message("no instruction is known to begin there");
}
END_TEST

static int warnings;

static void count_warning(const char *text)
{
	warnings += !!strstr(text, "uses exceptions");
}

START_TEST(a_return_probe_among_exceptions_is_warned_of)
{
	warning_set_handler(count_warning);
	find("./pie", "main", NULL);
	find("./pie", "close", NULL);
	find_in(&(struct symbol_scope){ .command = "./cxx" }, "main", NULL, false);
	ck_assert_int_eq(warnings, 0);
	find("./cxx", "main", NULL);
	ck_assert_int_eq(warnings, 1);
}
END_TEST

START_TEST(a_return_probe_in_go_is_refused)
{
	char path[] = "/tmp/ptcap-go-XXXXXX";

	close(mkstemp(path));
	hex_from(xasprintf("objcopy --add-section .go.buildinfo=stripped pie %s && echo 0", path));
	ck_assert_int_gt(find_in(&(struct symbol_scope){ 0 }, "main", path, false), 0);
	ck_assert_int_eq(find(NULL, "main", path), -EINVAL);
	assert_message("is a Go program");
	unlink(path);
}
END_TEST

START_TEST(a_script_stands_for_its_interpreter)
{
	char path[] = "/tmp/ptcap-script-XXXXXX";
	int fd = mkstemp(path);

	dprintf(fd, "#! /usr/bin/env -S A=1 pie -x\n");
	close(fd);
	setenv("PATH", "/usr/bin:/bin:", 1);
	ck_assert_int_eq(find(path, "in_program", NULL), offset_of("pie", "in_program"));
	unlink(path);
}
END_TEST

/* Start the program at @path, which runs until this process ends. */
static pid_t start(const char *path)
{
	int input[2], output[2];
	char byte;
	pid_t pid;

	ck_assert_int_eq(pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC), 0);
	pid = fork();
	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execl(path, path, "wait", NULL);
		_exit(1);
	}
	close(output[1]);
	ck_assert_int_eq(read(output[0], &byte, 1), 1);
	return pid;
}

START_TEST(each_running_process_is_searched)
{
	const pid_t pids[] = { start("./stripped"), start("./pie"), start("./fixed") };
	const struct symbol_scope scope = { .pids = pids, .nr_pids = ARRAY_SIZE(pids) };
	struct resolver *resolver = resolver_new(&scope);
	struct sites sites = { 0 };

	ck_assert_int_eq(resolve_function(resolver, "in_program", NULL, &sites), 0);
	ck_assert_uint_eq(sites.count, 2);
	ck_assert_int_eq(find_in(&scope, "in_library", NULL, true),
			 offset_of(LIBRARY, "in_library"));
	ck_assert_int_eq(find_in(&scope, "in_program", "./split", true),
			 offset_of("pie", "in_program"));
	free(sites.sites);
	resolver_free(resolver);
}
END_TEST

/* These are <shop::Cart>::add and <shop::Cart as shop::Handler>::handle in Rust's v0 mangling. */
#define V0_OWN "_RNvMCs40KjtkiPrlX_4shopNtB2_4Cart3add"
#define V0_TRAIT "_RNvXs_Cs40KjtkiPrlX_4shopNtB4_4CartNtB4_7Handler6handle"

static const struct {
	const char *symbol, *typed;
	enum match match;
} matches[] = {
	{ "f.constprop.0", "f", MATCH_PARTIAL },
	{ "f.constprop.0", "f.constprop.0", MATCH_EXACT },
	{ "f.part.0.cold", "f", MATCH_NONE },
	{ "_Z1fv.cold", "f", MATCH_NONE },
	{ "_Z1fi.isra.0", "f(int)", MATCH_PARTIAL },
	{ "_ZN1a1fB5cxx11Ev", "a::f", MATCH_DEMANGLED },
	{ "_ZN12_GLOBAL__N_11fEv", "f()", MATCH_PARTIAL },
	{ "_Z1gIN1a1fEEvv", "f", MATCH_NONE },
	{ "_ZN1a3refEv", "f", MATCH_NONE },
	{ "_ZN1altERKS_", "a::operator<", MATCH_DEMANGLED },
	{ "_ZN3app5serve17h0123456789abcdefE", "app::serve", MATCH_DEMANGLED },
	{ "_ZN3app5serve17h0123456789abcdefE", "app::serve::h0123456789abcdef", MATCH_DEMANGLED },
	{ "_ZN3app5serve17h0123456789abcdefE", "app::serve::h0123456789abcdee", MATCH_NONE },
	{ "_RINvCs1234_3app5totalmEB2_", "app::total<u32>", MATCH_DEMANGLED },
	{ "_RINvCs1234_3app5totalmEB2_", "total", MATCH_PARTIAL },
	{ "_Z1fi.isra.0", "f(int) [clone .isra.0]", MATCH_DEMANGLED },
	{ V0_OWN, "shop::Cart::add", MATCH_DEMANGLED },
	{ V0_OWN, "<shop::Cart>::add", MATCH_DEMANGLED },
	{ V0_OWN, "Cart::add", MATCH_PARTIAL },
	{ V0_OWN, "<Cart>::add", MATCH_PARTIAL },
	{ V0_OWN, "shop::*", MATCH_WILDCARD },
	{ V0_OWN, "shop::add", MATCH_NONE },
	{ V0_OWN, "<Cart as Handler>::add", MATCH_NONE },
	{ V0_OWN ".llvm.123", "Cart::add", MATCH_PARTIAL },
	{ V0_TRAIT, "shop::Cart::handle", MATCH_PARTIAL },
	{ V0_TRAIT, "Handler::handle", MATCH_PARTIAL },
	{ V0_TRAIT, "<Cart as shop::Handler>::handle", MATCH_PARTIAL },
	{ V0_TRAIT, "<* as Handler>::handle", MATCH_WILDCARD },
	{ V0_TRAIT, "Cart::*", MATCH_WILDCARD },
	{ V0_TRAIT, "<other::Cart as Handler>::handle", MATCH_NONE },
	{ V0_TRAIT, "<Cart as Debug>::handle", MATCH_NONE },
	{ V0_TRAIT, "<Cart as Handler>::add", MATCH_NONE },
	{ "_RNvMCs1_4shopINtB2_4CartmE3addCs1_4shop", "Cart::add", MATCH_PARTIAL },
	{ "_RNvMCs1_4shopINtB2_4CartmE3addCs1_4shop", "shop::Cart::<u32>::add", MATCH_DEMANGLED },
	{ "_ZN44_$LT$shop..Cart$u20$as$u20$shop..Handler$GT$6handle17h684d77bd5862745cE",
	  "Cart::handle", MATCH_PARTIAL },
	{ "_ZN1m41_$LT$impl$u20$a..T$u20$for$u20$b..Car$GT$1f17h684d77bd5862745cE", "b::Car::f",
	  MATCH_PARTIAL },
	{ "main.(*T).run", "main.(*T).run", MATCH_EXACT },
	{ "net/http.(*conn).serve", "http.(*conn).serve", MATCH_PARTIAL },
	{ "net/http.Get", "ttp.Get", MATCH_NONE },
	{ "example.org/yaml%2ev3.Load", "example.org/yaml.v3.Load", MATCH_DEMANGLED },
	{ "main.Sum[go.shape.int]", "main.Sum", MATCH_PARTIAL },
	{ "main.Sum[example.org/x.T]", "x.T]", MATCH_NONE },
	{ "handle_get", "handle_*", MATCH_WILDCARD },
	{ "handle_get", "*e*e*", MATCH_WILDCARD },
	{ "handle_get", "*_put", MATCH_NONE },
	{ "handle.cold", "handle*", MATCH_NONE },
	{ "handle.isra.0", "han*", MATCH_WILDCARD },
	{ "_Z1fPc", "f(char*)", MATCH_DEMANGLED },
};

START_TEST(names_match)
{
	const struct symbol symbol = { .name = (char *)matches[_i].symbol };

	ck_assert_int_eq(symbol_match(&symbol, matches[_i].typed), matches[_i].match);
}
END_TEST

static void assert_name(struct function_names *names, const char *file, uint64_t offset,
			const char *expected)
{
	char *path = concat(samples, "/", file, NULL), *name;
	int fd = open(path, O_RDONLY);

	name = function_name_in_file(names, fd, NULL, path, offset);
	ck_assert_pstr_eq(name, expected);
	close(fd);
	free(name);
	free(path);
}

START_TEST(addresses_get_names)
{
	struct function_names *names = function_names_new();
	uint64_t start = offset_of("pie", "in_program");

	assert_name(names, "split", start, "in_program");
	assert_name(names, "split", start - 1, "twin");
	assert_name(names, "split", start + nm_column("pie", "in_program", 2) - 1, "in_program");
	assert_name(names, "split", 1 << 30, NULL);
	assert_name(names, "stripped", start, NULL);
	assert_name(names, "cxx", offset_of("cxx", "_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
	function_names_free(names);
}
END_TEST

static void assert_filter(const char *expression, const char *action, uint64_t start, uint64_t size)
{
	char *expected =
		xasprintf("%s 0x%" PRIx64 "/0x%" PRIx64 "@%s/pie", action, start, size, samples);
	struct address_filters filters = { 0 };

	ck_assert_msg(!address_filters_add(&filters, expression, &(struct symbol_scope){ 0 }), "%s",
		      error_text());
	ck_assert_str_eq(filters.for_decoder, expected);
	ck_assert_str_eq(filters.for_kernel, expected);
	address_filters_free(&filters);
	free(expected);
}

START_TEST(filters_are_translated)
{
	uint64_t start = offset_of("pie", "in_program"), size = nm_column("pie", "in_program", 2);
	uint64_t end = offset_of("pie", "main") + nm_column("pie", "main", 2);

	assert_filter("filter in_program @ ./pie", "filter", start, size);
	assert_filter("  TraceStop\tin_program@pie ,", "stop", start, size);
	assert_filter("filter in_program #g / main @ pie", "filter", start, end - start);
	assert_filter("filter in_program/16@pie", "filter", start, 16);
	assert_filter("stop 0 / 0x20 @ pie", "stop", 0, 32);
	assert_filter("filter twin #2 / 1 @ pie", "filter", nth_offset("pie", "twin", 2), 1);
	assert_filter("filter * @ pie", "filter", 0, hex_from(xstrdup("printf %x $(wc -c <pie)")));
}
END_TEST

START_TEST(filters_name_a_file_by_its_link_only_where_its_path_will_not_do)
{
	char plain[] = "/tmp/plainXXXXXX", spaced[] = "/tmp/with spaceXXXXXX";
	char *links[] = { xasprintf("/proc/self/fd/%d", mkstemp(plain)),
			  xasprintf("/proc/self/fd/%d", mkstemp(spaced)) };
	char *names[3] = { address_filter_file(links[0]), address_filter_file(links[1]) };

	unlink(plain);
	unlink(spaced);
	names[2] = address_filter_file(links[0]);
	ck_assert_str_eq(names[0], plain);
	ck_assert_str_eq(names[1], links[1]);
	ck_assert_str_eq(names[2], links[0]);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		free(names[i]);
	free(links[0]);
	free(links[1]);
}
END_TEST

START_TEST(filters_add_up)
{
	const struct symbol_scope scope = { 0 };
	struct address_filters filters = { 0 };

	ck_assert_int_eq(address_filters_add(&filters,
					     "filter shop::Cart::add(char const*, long) @ cxx,"
					     "filter main @ pie tracestop main @ fixed",
					     &scope), 0);
	ck_assert(!filters.in_kernel);
	ck_assert_int_eq(address_filters_add(&filters, "filter 0xffffffff81000000/4096", &scope), 0);
	ck_assert_uint_eq(filters.count, 4);
	ck_assert_uint_eq(filters.nr_fds, 3);
	ck_assert(filters.in_kernel);
	ck_assert_pstr_eq(strrchr(filters.for_kernel, ','), ",filter 0xffffffff81000000/0x1000");
	address_filters_free(&filters);
}
END_TEST

static const struct {
	const char *expression, *message;
} bad_filters[] = {
	{ "", "expected filter" },
	{ "main @ pie", "expected filter" },
	{ "filter", "the address or symbol is missing" },
	{ "filter main / @ pie", "after '/' is missing" },
	{ "filter main @", "after '@' is missing" },
	{ "filter 12ab/4 @ pie", "'12ab' is not a number" },
	{ "filter 0x1000/16", "needs '@ FILE'" },
	{ "filter 0x1000 @ pie", "by ranges only" },
	{ "start main @ pie", "by ranges only" },
	{ "filter main / twin #1 @ pie", "ends before" },
	{ "filter twin @ pie", "#2 at 0x" },
	{ "filter twin #3 @ pie", "has 2 of that name" },
	{ "filter twin #g @ pie", "is global" },
	{ "filter twin #x @ pie", "must be followed" },
	{ "filter mian @ pie", "Near names:\n    main" },
	{ "filter main @ ./my prog", "cannot open ./my prog" },
};

START_TEST(a_bad_filter_is_explained)
{
	struct address_filters filters = { 0 };

	ck_assert_int_lt(address_filters_add(&filters, bad_filters[_i].expression,
					     &(struct symbol_scope){ 0 }), 0);
	assert_message(bad_filters[_i].message);
	address_filters_free(&filters);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, enter_samples, NULL);
	tcase_add_loop_test(tests, a_function_is_found, 0, ARRAY_SIZE(found));
	tcase_add_loop_test(tests, a_failure_is_explained, 0, ARRAY_SIZE(refused));
	tcase_add_test(tests, the_default_version_is_meant);
	tcase_add_test(tests, a_full_name_beats_a_partial_one);
	tcase_add_test(tests, offsets_and_addresses_are_taken);
	tcase_add_test(tests, a_return_probe_among_exceptions_is_warned_of);
	tcase_add_test(tests, a_return_probe_in_go_is_refused);
	tcase_add_test(tests, a_script_stands_for_its_interpreter);
	tcase_add_test(tests, each_running_process_is_searched);
	tcase_add_loop_test(tests, names_match, 0, ARRAY_SIZE(matches));
	tcase_add_test(tests, addresses_get_names);
	tcase_add_test(tests, filters_are_translated);
	tcase_add_test(tests, filters_name_a_file_by_its_link_only_where_its_path_will_not_do);
	tcase_add_test(tests, filters_add_up);
	tcase_add_loop_test(tests, a_bad_filter_is_explained, 0, ARRAY_SIZE(bad_filters));
}

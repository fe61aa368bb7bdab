// SPDX-License-Identifier: GPL-2.0
/* Which places in tests/programs/symbols/shapes.S may be probed, and where its calls begin and end. */
#include <stdlib.h>

#include "probes/call_sites.h"
#include "probes/functions.h"
#include "probes/runtimes.h"
#include "samples.h"
#include "symbols/place.h"

/* STRIPPED has only the exported symbols, as the libraries of a distribution do. */
#define STRIPPED "./libshapes.so"
#define WHOLE "libshapes.so.whole"

static struct resolver *resolver;

static void open_resolver(void)
{
	enter_samples();
	resolver = resolver_new(&(struct symbol_scope){ .command = "./cxx" });
}

static void close_resolver(void)
{
	resolver_free(resolver);
}

static struct call_sites find(const char *name, const char *binary)
{
	struct sites functions = { 0 };
	struct call_sites sites;

	ck_assert_msg(!find_functions(resolver, name, binary, USE_CALLS, &functions), "%s",
		      error_text());
	call_sites_find(&functions, &sites);
	free(functions.sites);
	return sites;
}

static void assert_site(const struct sites *sites, size_t index, const char *name, size_t label)
{
	char *text = xasprintf("%s_%zu", name, label);

	ck_assert_uint_eq(sites->sites[index].address, offset_of(WHOLE, text));
	free(text);
}

static const struct {
	const char *name;
	size_t own, shared;
	bool reenters;
} known[] = {
	{ "two_returns", 2, 0, false },	  { "tail_calls", 1, 1, false }, { "runs_on", 0, 1, false },
	{ "never_returns", 0, 0, false }, { "switches", 2, 0, false },	 { "loops_to_entry", 1, 0, true },
};

START_TEST(every_return_is_found_and_nothing_else)
{
	struct call_sites sites = find(known[_i].name, STRIPPED);

	ck_assert_uint_eq(sites.entries.count, 1);
	ck_assert_uint_eq(sites.own_exits.count, known[_i].own);
	ck_assert_uint_eq(sites.shared_exits.count, known[_i].shared);
	ck_assert_int_eq(sites.reenters, known[_i].reenters);
	for (size_t i = 0; i < known[_i].own; i++)
		assert_site(&sites.own_exits, i, known[_i].name, i + 1);
	for (size_t i = 0; i < known[_i].shared; i++)
		assert_site(&sites.shared_exits, i, known[_i].name, known[_i].own + i + 1);
	call_sites_free(&sites);
}
END_TEST

static const char *const doubtful[] = {
	"jumps_anywhere", "undescribed_epilogue", "ends_in_library",   "holds_data",
	"overlaps",	  "retpoline",		  "pushes_its_target",
};

START_TEST(in_doubt_only_the_entry_is_probed)
{
	struct call_sites sites = find(doubtful[_i], STRIPPED);

	ck_assert_uint_eq(sites.entries_without_exits.count, 1);
	ck_assert_uint_eq(sites.entries.count + sites.own_exits.count + sites.shared_exits.count, 0);
	call_sites_free(&sites);
}
END_TEST

START_TEST(an_entry_that_cannot_be_probed_is_passed_over)
{
	struct call_sites sites = find("begins_badly", STRIPPED);

	assert_site(&sites.entries, 0, "begins_badly", 1);
	call_sites_free(&sites);
}
END_TEST

START_TEST(a_function_with_no_place_for_its_entry_is_refused)
{
	struct sites sites = { 0 };

	ck_assert_int_lt(find_functions(resolver, "only_vectors", STRIPPED, USE_CALLS, &sites), 0);
	ck_assert_int_lt(find_entry_probes(resolver, "only_vectors", STRIPPED, &sites), 0);
	ck_assert_uint_eq(sites.count, 0);
}
END_TEST

START_TEST(a_place_is_cleared_only_with_proof)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *labels = popen("nm " WHOLE " | grep -E ' (yes|no)_'", "r");
	struct binary *binary;
	int count = 0;

	ck_assert_ptr_nonnull(labels);
	ck_assert_int_eq(resolve_binary(resolver, STRIPPED, &binary), 0);
	for (char line[128]; fgets(line, sizeof(line), labels); count++) {
		int err = place_check(binary, binary_offset_of(binary, strtoull(line, NULL, 16), PF_X));

		ck_assert_msg(!err == !!strstr(line, " yes_"), "%s: %s", line,
			      err ? error_text() : "cleared");
	}
	pclose(labels);
	ck_assert_int_gt(count, 30);
}
END_TEST

START_TEST(a_stub_of_the_plt_is_cleared)
{
	struct binary *binary;

	ck_assert_int_eq(resolve_binary(resolver, STRIPPED, &binary), 0);
	ck_assert_int_eq(place_check(binary, offset_of(WHOLE, "getpid@plt")), 0);
}
END_TEST

static const struct {
	const char *file, *reason;
} refused_files[] = {
	{ "./libnarrow.so", "32-bit" },
	{ "./librelocated.so", "text relocations" },
};

START_TEST(some_files_have_no_place_at_all)
{
	struct sites sites = { 0 };

	ck_assert_int_lt(find_entry_probes(resolver, "plain", refused_files[_i].file, &sites), 0);
	ck_assert_msg(strstr(error_text(), refused_files[_i].reason), "%s", error_text());
}
END_TEST

static char last_warning[256];

static void keep_warning(const char *text)
{
	snprintf(last_warning, sizeof(last_warning), "%s", text);
}

START_TEST(a_wildcard_counts_what_it_leaves_out)
{
	struct sites sites = { 0 };

	warning_set_handler(keep_warning);
	ck_assert_int_eq(find_entry_probes(resolver, "*checked", STRIPPED, &sites), 0);
	ck_assert_uint_eq(sites.count, 1);
	ck_assert_str_eq(sites.sites[0].symbol->name, "unchecked");
	ck_assert_ptr_nonnull(strstr(last_warning, "leaves out 1 of its 2 functions"));
	free(sites.sites);
}
END_TEST

START_TEST(an_ifunc_stands_for_its_variants)
{
	struct call_sites sites = find("chosen", "./libsample.so.1");

	ck_assert_uint_eq(sites.entries.count, 2);
	for (size_t i = 0; i < sites.entries.count; i++)
		ck_assert_ptr_nonnull(strstr(sites.entries.sites[i].symbol->name, "_variant"));
	call_sites_free(&sites);
}
END_TEST

START_TEST(the_jumps_of_longjmp_and_of_the_unwinder_are_found)
{
	struct sites sites[NR_RUNTIME_EVENTS] = { 0 };
	bool in_libc = false, in_libgcc = false;
	struct binary *program;

	ck_assert_int_eq(resolve_binary(resolver, "./cxx", &program), 0);
	runtimes_find(resolver, program, false, sites);
	for (size_t i = 0; i < sites[RUNTIME_JUMPS].count; i++) {
		const char *path = sites[RUNTIME_JUMPS].sites[i].binary->path;

		in_libc |= !!strstr(path, "/libc.so");
		in_libgcc |= !!strstr(path, "/libgcc_s.so");
	}
	ck_assert(in_libc && in_libgcc && sites[RUNTIME_SUSPENDS].count);
	for (int event = 0; event < NR_RUNTIME_EVENTS; event++)
		free(sites[event].sites);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, open_resolver, close_resolver);
	tcase_add_loop_test(tests, every_return_is_found_and_nothing_else, 0, ARRAY_SIZE(known));
	tcase_add_loop_test(tests, in_doubt_only_the_entry_is_probed, 0, ARRAY_SIZE(doubtful));
	tcase_add_test(tests, an_entry_that_cannot_be_probed_is_passed_over);
	tcase_add_test(tests, a_function_with_no_place_for_its_entry_is_refused);
	tcase_add_test(tests, a_place_is_cleared_only_with_proof);
	tcase_add_test(tests, a_stub_of_the_plt_is_cleared);
	tcase_add_loop_test(tests, some_files_have_no_place_at_all, 0, ARRAY_SIZE(refused_files));
	tcase_add_test(tests, a_wildcard_counts_what_it_leaves_out);
	tcase_add_test(tests, an_ifunc_stands_for_its_variants);
	tcase_add_test(tests, the_jumps_of_longjmp_and_of_the_unwinder_are_found);
}

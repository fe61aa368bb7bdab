// SPDX-License-Identifier: GPL-2.0
/* --save: its syntax, where values are looked for, and how they read. */
#include <fcntl.h>
#include <stddef.h>
#include <sys/user.h>

#include "probes/bpf/cookie.h"
#include "probes/saving.h"
#include "probes/value_places.h"
#include "scratch.h"
#include "symbols/signature.h"

#define AT(name) offsetof(struct user_regs_struct, name)

static const char *const bad[] = { "", "arg0", "arg7", "arg1/", "arg1/q", "arg1/s8", "arg1/i7", "ret,",
				   "arg1,arg1/x" };

START_TEST(a_bad_value_is_refused)
{
	struct saving *saving = saving_new();

	ck_assert_int_lt(saving_add(saving, bad[_i]), 0);
	saving_free(saving);
}
END_TEST

START_TEST(a_value_needs_a_trigger_that_has_it)
{
	struct saving *saving = saving_new();

	ck_assert_int_eq(saving_add(saving, " Arg1 / S, ret "), 0);
	ck_assert_int_lt(saving_check(saving, 1U << SPEC_SPAN | 1U << SPEC_CRASH), 0);
	ck_assert_int_eq(saving_check(saving, 1U << SPEC_SLOW), 0);
	saving_free(saving);
}
END_TEST

static const struct {
	const char *format;
	uint64_t number;
	const char *text;
} numbers[] = {
	{ "arg1", 0xffffffff, "-1" },		{ "arg1", 3000000000, "3000000000" },
	{ "arg1", -5, "-5" },			{ "arg1/i64", 0xffffffff, "4294967295" },
	{ "arg1/i8", 0x1280, "-128" },		{ "arg1/u", -1, "18446744073709551615" },
	{ "arg1/x32", -2, "0xfffffffe" },
};

START_TEST(a_number_of_unknown_type_reads_as_asked)
{
	static struct recipe recipes[MAX_RECIPES + 1];
	const struct spec spec = { .kind = SPEC_CALL };
	struct saving *saving = saving_new();
	struct snapshot_details details;
	struct saved saved = { 0 };
	uint64_t cookie = 0;

	ck_assert_int_eq(saving_add(saving, numbers[_i].format), 0);
	saving_prepare(saving, &spec, &(struct site){ 0 }, recipes, &cookie);
	ck_assert_uint_eq(recipes[COOKIE_RECIPE(cookie)].places[0].base, AT(rdi));
	saved.values[0] = (struct raw_value){ .number = numbers[_i].number, .state = VALUE_KEPT,
					      .recipe = COOKIE_RECIPE(cookie) };
	saving_describe(saving, &spec, &saved, &details);
	ck_assert_str_eq(details.values[0].text, numbers[_i].text);
	saving_free(saving);
}
END_TEST

START_TEST(the_operands_of_a_usdt_probe_are_understood)
{
	struct recipe recipe = recipe_parse_usdt("8@%r15 -4@-152(%rbp) 2@$-7 1@8(%rax,%rbx,4) "
						 "8@name(%rip) 8f@%xmm0");
	const struct value_place *place = recipe.places;

	ck_assert(place[0].exists && !place[0].in_memory && place[0].base == AT(r15));
	ck_assert(place[1].in_memory && place[1].base == AT(rbp) && place[1].offset == -152 &&
		  place[1].size == 4 && !place[1].is_unsigned);
	ck_assert(place[2].exists && place[2].base == NO_REGISTER && place[2].offset == -7);
	ck_assert(place[3].base == AT(rax) && place[3].index == AT(rbx) && place[3].scale == 4);
	ck_assert(!place[4].exists && !place[5].exists);
	ck_assert(!recipe_parse_usdt("8@8(%rip)").places[0].exists);
	ck_assert(!recipe_parse_usdt("8@%ah").places[0].exists && !recipe_parse_usdt("").places[0].exists);
}
END_TEST

static const char *const compilers[] = { "g++ -O0", "g++ -O2", "clang++ -O2" };

START_TEST(dwarf_tells_where_the_arguments_are)
{
	struct signature signature;
	struct binary *binary;
	const struct parameter *argument = signature.arguments;

	shell("echo 'struct view { unsigned long length; const char *text; }; extern \"C\" "
	      "short f(double d, int i, view v, unsigned char c) { return d + i + v.text[v.length] + c; }' | "
	      "%s -g -shared -fPIC -o f.so -x c++ -", compilers[_i]);
	ck_assert_int_eq(binary_open(open("f.so", O_RDONLY), NULL, "f.so", &binary), 0);
	ck_assert(signature_read(binary, binary_address_of(binary, offset_of("f.so", "f")), LANGUAGE_C,
				 &signature));
	ck_assert(argument[0].first == DWARF_DI && argument[0].size == 4 && !argument[0].is_unsigned);
	ck_assert(argument[1].first == DWARF_DX && argument[1].length == DWARF_SI);
	ck_assert(argument[2].first == DWARF_CX && argument[2].size == 1 && argument[2].is_unsigned);
	ck_assert(argument[3].first == DWARF_NOWHERE);
	ck_assert(signature.result.first == DWARF_AX && signature.result.size == 2);
	binary_close(binary);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, enter_scratch, remove_scratch);
	tcase_add_loop_test(tests, a_bad_value_is_refused, 0, ARRAY_SIZE(bad));
	tcase_add_test(tests, a_value_needs_a_trigger_that_has_it);
	tcase_add_loop_test(tests, a_number_of_unknown_type_reads_as_asked, 0, ARRAY_SIZE(numbers));
	tcase_add_test(tests, the_operands_of_a_usdt_probe_are_understood);
	tcase_add_loop_test(tests, dwarf_tells_where_the_arguments_are, 0, ARRAY_SIZE(compilers));
}

// SPDX-License-Identifier: GPL-2.0
/* ptcap check. Each finding goes into one JSON object, or onto the terminal as it is made. */
#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "check/features.h"
#include "check/selftest.h"
#include "check/system.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

enum { OPTION_JSON = 256, OPTION_SELF_TEST };

struct check {
	struct json_object *json;	/* NULL without --json */
	bool self_test;
};

static const struct argp_option options[] = {
	{ "self-test", OPTION_SELF_TEST, NULL, 0,
	  "Also trace a built-in workload, decode it, and compare with what ran", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct check *check = state->input;

	if (key == OPTION_JSON)
		check->json = check->json ?: json_object_new_object();
	else if (key == OPTION_SELF_TEST)
		check->self_test = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct json_object *add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	json_object_object_add(parent, key, object);
	return object;
}

/* The first line of error_text() is the cause, and the others are the remedy. */
static void add_explanation(struct json_object *object, int err)
{
	char *text = err ? xstrdup(error_text()) : NULL, *rest = text, *remedy = NULL;

	json_add_text(object, "cause", strsep(&rest, "\n"));
	for (const char *line; (line = strsep(&rest, "\n"));)
		remedy = reconcat(remedy, remedy ?: "", remedy ? " " : "", line + strspn(line, " "),
				  NULL);
	json_add_text(object, "remedy", remedy);
	free(remedy);
	free(text);
}

/* Ends the line with @text, and indents its further lines. */
static void print_lines(const char *text, int indent)
{
	char *copy = xstrdup(text), *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		char *safe = printable(line);

		printf("%*s%s\n", line == copy ? 0 : indent, "", safe);
		free(safe);
	}
	free(copy);
}

static void report_system(const struct check *check)
{
	static const struct {
		const char *key, *label;
	} facts[NR_SYSTEM_FACTS] = {
		[SYSTEM_CPU] = { "cpu", "CPU:" },
		[SYSTEM_PT] = { "pt", "PT:" },
		[SYSTEM_KERNEL] = { "kernel", "Kernel:" },
		[SYSTEM_VERSIONS] = { "versions", "ptcap:" },
	};

	for (int i = 0; i < NR_SYSTEM_FACTS; i++) {
		char *text = system_describe(i);

		if (check->json) {
			json_add_text(check->json, facts[i].key, text);
		} else {
			printf("%-8s", facts[i].label);
			print_lines(text, 0);
		}
		free(text);
	}
}

static void report_verdict(const struct check *check, int err)
{
	uint64_t largest = err ? 0 : features_largest_buffer();

	if (check->json) {
		json_add_bool(check->json, "can_record", !err);
		add_explanation(check->json, err);
		if (largest == UINT64_MAX)
			json_object_object_add(check->json, "largest_buffer", NULL);
		else if (!err)
			json_add_uint(check->json, "largest_buffer", largest);
	} else if (err) {
		fputs("\nThis user cannot record: ", stdout);
		print_lines(error_text(), 0);
	} else if (largest == UINT64_MAX) {
		puts("\nThis user can record.");
	} else {
		printf("\nThis user can record, with a --buffer of up to %s. 'ulimit -l' limits that.\n",
		       SIZE_TEXT(largest));
	}
}

static void report_features(const struct check *check)
{
	struct json_object *all = check->json ? add_object(check->json, "features") : NULL;

	if (!all)
		puts("\nFeatures:");
	for (const struct feature *feature = features; feature->name; feature++) {
		int err = feature->test();

		if (all) {
			struct json_object *object = add_object(all, feature->name);

			json_add_bool(object, "available", !err);
			add_explanation(object, err);
			continue;
		}
		printf("  %-12s %-20s %s\n", feature->name, feature->usage,
		       err ? "not available" : "available");
		if (err) {
			fputs("    ", stdout);
			print_lines(error_text(), 2);
		}
	}
}

static void add_stage(struct json_object *object, int err, const struct selftest_totals *totals)
{
	json_add_text(object, "result", !err ? "passed" : err == -EOPNOTSUPP ? "unsupported" : "failed");
	add_explanation(object, err);
	json_add_uint(object, "calls", totals->calls);
	json_add_uint(object, "decoded", totals->decoded);
	json_add_uint(object, "bytes", totals->bytes);
	json_add_uint(object, "gaps", totals->gaps);
	json_add_uint(object, "overflows", totals->overflows);
}

static void print_stage(const char *name, int err, const struct selftest_totals *totals)
{
	printf("  %-12s ", name);
	if (err == -EOPNOTSUPP) {
		printf("unsupported: %s\n", error_text());
		return;
	}
	printf("%s  %6" PRIu64 " of %6" PRIu64 " calls, %6" PRIu64 " bytes, gaps %zu, overflows %zu\n",
	       err ? "FAILED" : "passed", totals->decoded, totals->calls, totals->bytes,
	       totals->gaps, totals->overflows);
	if (err) {
		fputs("    ", stdout);
		print_lines(error_text(), 2);
	}
}

static bool report_self_test(const struct check *check)
{
	struct json_object *all = check->json ? add_object(check->json, "self_test") : NULL;
	bool passed = true;

	if (!all)
		puts("\nSelf-test:");
	for (size_t i = 0; selftest_name(i); i++) {
		struct selftest_totals totals;
		int err;

		/* If the next stage takes the machine down, the report shows which it was. */
		fflush(stdout);
		err = selftest_run(i, &totals);
		passed &= !err || err == -EOPNOTSUPP;
		if (all)
			add_stage(add_object(all, selftest_name(i)), err, &totals);
		else
			print_stage(selftest_name(i), err, &totals);
	}
	if (!all)
		puts(passed ? "\nThe self-test passed." :
			      "\nThe self-test FAILED. Please report it, with all of this and 'sudo dmesg'.");
	return passed;
}

int check_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.doc = "Say whether this user can trace on this machine, and if not, why."
		       "\vIt succeeds if 'ptcap record -- COMMAND' would, and the self-test passes.",
	};
	struct check check = { 0 };
	bool good;
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &check))
		return EXIT_USAGE;
	report_system(&check);
	err = features_can_record();
	report_verdict(&check, err);
	if (!err)
		report_features(&check);
	good = !err && (!check.self_test || report_self_test(&check));
	if (check.json)
		puts(json_indented(check.json));
	json_object_put(check.json);
	if (flush_result()) {
		print_error();
		return EXIT_FAILURE;
	}
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

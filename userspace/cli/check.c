// SPDX-License-Identifier: GPL-2.0
/* ptcap check. The self-test is in check_self_test.c. */
#include "cli/check.h"

#include <argp.h>
#include <stdio.h>
#include <stdlib.h>

#include "check/features.h"
#include "check/system.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

enum { OPTION_JSON = 256, OPTION_SELF_TEST, OPTION_SAVE };

static const struct argp_option options[] = {
	{ "self-test", OPTION_SELF_TEST, NULL, 0,
	  "Also trace a built-in workload, decode it, and compare with what ran", 0 },
	{ "save", OPTION_SAVE, "FILE", 0,
	  "Run the self-test, and if it fails, write what a bug report needs to FILE", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct check *check = state->input;

	if (key == OPTION_JSON)
		check->quiet = true;
	else if (key == OPTION_SELF_TEST)
		check->self_test = true;
	else if (key == OPTION_SAVE)
		check->save = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

struct json_object *check_add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	json_object_object_add(parent, key, object);
	return object;
}

void check_add_explanation(struct json_object *object, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL, *rest = copy, *remedy = NULL;

	json_add_text(object, "cause", strsep(&rest, "\n"));
	for (const char *line; (line = strsep(&rest, "\n"));)
		remedy = reconcat(remedy, remedy ?: "", remedy ? " " : "", line + strspn(line, " "),
				  NULL);
	json_add_text(object, "remedy", remedy);
	free(remedy);
	free(copy);
}

void check_print_lines(const char *text, int indent)
{
	char *copy = xstrdup(text), *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		char *safe = printable(line);

		printf("%*s%s\n", line == copy ? 0 : indent, "", safe);
		free(safe);
	}
	free(copy);
}

static const struct {
	const char *key, *label;
} facts[NR_SYSTEM_FACTS] = {
	[SYSTEM_CPU] = { "cpu", "CPU:" },
	[SYSTEM_PT] = { "pt", "PT:" },
	[SYSTEM_KERNEL] = { "kernel", "Kernel:" },
	[SYSTEM_VERSIONS] = { "versions", "ptcap:" },
};

void check_add_system(struct json_object *object)
{
	for (int i = 0; i < NR_SYSTEM_FACTS; i++) {
		char *text = system_describe(i);

		json_add_text(object, facts[i].key, text);
		free(text);
	}
}

static void report_system(const struct check *check)
{
	check_add_system(check->json);
	for (int i = 0; i < NR_SYSTEM_FACTS && !check->quiet; i++) {
		printf("%-8s", facts[i].label);
		check_print_lines(json_object_get_string(json_object_object_get(check->json, facts[i].key)),
			    0);
	}
}

static void report_verdict(const struct check *check, int err)
{
	uint64_t largest = err ? 0 : features_largest_buffer();

	if (check->quiet) {
		json_add_bool(check->json, "can_record", !err);
		check_add_explanation(check->json, err ? error_text() : NULL);
		if (largest == UINT64_MAX)
			json_object_object_add(check->json, "largest_buffer", NULL);
		else if (!err)
			json_add_uint(check->json, "largest_buffer", largest);
	} else if (err) {
		fputs("\nThis user cannot record: ", stdout);
		check_print_lines(error_text(), 0);
	} else if (largest == UINT64_MAX) {
		puts("\nThis user can record.");
	} else {
		printf("\nThis user can record, with a --buffer of up to %s. 'ulimit -l' limits that.\n",
		       SIZE_TEXT(largest));
	}
}

static void report_features(const struct check *check)
{
	struct json_object *all = check->quiet ? check_add_object(check->json, "features") : NULL;

	if (!all)
		puts("\nFeatures:");
	for (const struct feature *feature = features; feature->name; feature++) {
		int err = feature->test();

		if (all) {
			struct json_object *object = check_add_object(all, feature->name);

			json_add_bool(object, "available", !err);
			check_add_explanation(object, err ? error_text() : NULL);
			continue;
		}
		printf("  %-12s %-20s %s\n", feature->name, feature->usage,
		       err ? "not available" : "available");
		if (err) {
			fputs("    ", stdout);
			check_print_lines(error_text(), 2);
		}
	}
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
	check.json = json_object_new_object();
	check.self_test |= !!check.save;
	report_system(&check);
	err = features_can_record();
	report_verdict(&check, err);
	if (!err)
		report_features(&check);
	good = !err && (!check.self_test || check_self_test(&check));
	if (check.quiet)
		puts(json_indented(check.json));
	json_object_put(check.json);
	if (flush_result()) {
		print_error();
		return EXIT_FAILURE;
	}
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

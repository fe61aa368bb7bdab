// SPDX-License-Identifier: GPL-2.0
/* ptcap check --self-test: runs each stage on each kind of core, and tells how they went. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "check/cores.h"
#include "check/decode.h"
#include "check/selftest.h"
#include "cli/check.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

struct self_test {
	struct core *cores;
	size_t nr_cores, nr_stages;
	/* A result for each stage on each core; see result_of(). */
	struct selftest_result *results;
};

static const char *const verdicts[] = {
	[SELFTEST_UNSUPPORTED] = "unsupported", [SELFTEST_SKIPPED] = "skipped",
	[SELFTEST_PASSED] = "passed", [SELFTEST_FAILED] = "failed",
};

static struct selftest_result *result_of(const struct self_test *test, size_t core, size_t stage)
{
	return &test->results[core * test->nr_stages + stage];
}

static double rounded(double value)
{
	return (double)(uint64_t)(value * 100 + 0.5) / 100;
}

static void print_stage(const char *name, const struct selftest_result *result)
{
	const struct selftest_totals *totals = &result->totals;

	printf("  %-12s ", name);
	if (result->verdict < SELFTEST_PASSED) {
		printf("%s: ", verdicts[result->verdict]);
		check_print_lines(result->text, 2);
		return;
	}
	printf("%s  %6" PRIu64 " of %6" PRIu64 " calls, %6" PRIu64 " bytes, gaps %zu, overflows %zu\n",
	       result->err ? "FAILED" : "passed", totals->decoded, totals->calls, totals->bytes,
	       totals->gaps, totals->overflows);
	for (size_t i = 0; i < result->nr_measurements; i++) {
		const struct measurement *measured = &result->measurements[i];

		printf("%s%s %g %s%s", i ? ", " : "    ", measured->before, rounded(measured->value),
		       measured->after, i + 1 == result->nr_measurements ? "\n" : "");
	}
	if (result->err) {
		fputs("    ", stdout);
		check_print_lines(result->text, 2);
	}
}

static void run_on_core(const struct self_test *test, size_t index, bool quiet)
{
	const struct core *core = &test->cores[index];

	if (!quiet && core->kind)
		printf("\nSelf-test on CPU %d (%s):\n", core->cpu, core->kind);
	else if (!quiet)
		puts("\nSelf-test:");
	for (size_t stage = 0; stage < test->nr_stages; stage++) {
		/* If the next stage takes the machine down, the report shows which it was. */
		fflush(stdout);
		selftest_run(stage, core->cpu, result_of(test, index, stage));
		if (!quiet)
			print_stage(selftest_name(stage), result_of(test, index, stage));
	}
}

static struct json_object *add_stage(struct json_object *all, size_t stage,
				     const struct selftest_result *result, const char *text)
{
	struct json_object *object = check_add_object(all, selftest_name(stage));

	json_add_text(object, "result", verdicts[result->verdict]);
	check_add_explanation(object, text);
	json_add_uint(object, "calls", result->totals.calls);
	json_add_uint(object, "decoded", result->totals.decoded);
	json_add_uint(object, "bytes", result->totals.bytes);
	json_add_uint(object, "gaps", result->totals.gaps);
	json_add_uint(object, "overflows", result->totals.overflows);
	return object;
}

/* Returns a stage's worst result on any core, with the totals of all cores. Do not free it. */
static struct selftest_result sum_up(const struct self_test *test, size_t stage)
{
	struct selftest_result worst = *result_of(test, 0, stage);
	struct selftest_totals sum = { 0 };

	for (size_t core = 0; core < test->nr_cores; core++) {
		const struct selftest_result *result = result_of(test, core, stage);

		if (result->verdict > worst.verdict)
			worst = *result;
		sum.calls += result->totals.calls;
		sum.decoded += result->totals.decoded;
		sum.bytes += result->totals.bytes;
		sum.gaps += result->totals.gaps;
		sum.overflows += result->totals.overflows;
	}
	worst.totals = sum;
	return worst;
}

static void add_hex(struct json_object *object, const char *key, uint64_t value)
{
	char text[20];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	json_add_text(object, key, text);
}

static void add_leaves(struct json_object *object, const struct core *core)
{
	for (const struct cpuid_leaf *at = core->leaves; at < core->leaves + NR_CORE_LEAVES; at++) {
		char key[24], text[40];

		snprintf(key, sizeof(key), "%x.%x", at->leaf, at->subleaf);
		snprintf(text, sizeof(text), "%08x %08x %08x %08x", at->eax, at->ebx, at->ecx, at->edx);
		json_add_text(object, key, text);
	}
}

static void add_measurements(struct json_object *object, const struct selftest_result *result)
{
	for (size_t i = 0; i < result->nr_measurements; i++) {
		double value = rounded(result->measurements[i].value);
		char text[32];

		snprintf(text, sizeof(text), "%.2f", value);
		json_object_object_add(object, result->measurements[i].key,
				       json_object_new_double_s(value, text));
	}
}

/*
 * The text of @result for a bug report. Other failures than a verdict on the trace may name a
 * process or a file, so they give only strerror().
 */
static const char *public_text(const struct selftest_result *result)
{
	if (result->verdict != SELFTEST_FAILED)
		return NULL;
	if (result->err == -EILSEQ || result->err == -ENODATA || result->err == -ETIME)
		return result->text;
	return strerror(-result->err);
}

static void add_trace(struct json_object *object, const struct selftest_result *result)
{
	char *text = xcalloc(2 * result->trace.len + 1, 1);

	for (size_t i = 0; i < result->trace.len; i++)
		sprintf(text + 2 * i, "%02x", result->trace.buf[i]);
	add_hex(object, "config", result->config);
	json_object_object_add(object, "trace", json_object_new_string(text));
	free(text);
}

static void add_cores(struct json_object *parent, const struct self_test *test, bool for_report)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(parent, "cores", array);
	for (size_t core = 0; core < test->nr_cores; core++) {
		struct json_object *object = json_object_new_object(), *measurements, *stages;

		json_object_array_add(array, object);
		json_add_int(object, "cpu", test->cores[core].cpu);
		json_add_text(object, "kind", test->cores[core].kind);
		add_leaves(check_add_object(object, "cpuid"), &test->cores[core]);
		measurements = check_add_object(object, "measurements");
		stages = check_add_object(object, "self_test");
		for (size_t i = 0; i < test->nr_stages; i++) {
			const struct selftest_result *result = result_of(test, core, i);
			struct json_object *stage =
				add_stage(stages, i, result, for_report ? public_text(result) : result->text);

			add_measurements(measurements, result);
			if (for_report && result->trace.len)
				add_trace(stage, result);
		}
	}
}

static int save_report(const struct self_test *test, const char *path)
{
	struct json_object *report = json_object_new_object();
	uint64_t address = (uintptr_t)workload_run;
	struct outfile file = { 0 };
	const char *text;
	int err;

	check_add_system(report);
	/*
	 * Given the load address, the same build of ptcap serves as the code for decoding a trace.
	 */
	add_hex(report, "load_address", address - decode_file_offset(address));
	add_cores(report, test, true);
	text = json_indented(report);
	err = outfile_open(&file, path) ?: outfile_write(&file, text, strlen(text)) ?:
	      outfile_write(&file, "\n", 1);
	json_object_put(report);
	return outfile_finish(&file, err);
}

static void conclude(const struct check *check, const struct self_test *test, bool passed)
{
	bool saved = !passed && check->save && !save_report(test, check->save);

	if (!passed && check->save && !saved)
		print_error();
	if (check->quiet)
		return;
	if (passed) {
		puts("\nThe self-test passed.");
		return;
	}
	fputs("\nThe self-test FAILED. Please report it, with 'sudo dmesg' and the file ", stdout);
	check_print_lines(saved ? check->save : "that --save FILE writes.", 0);
}

bool check_self_test(const struct check *check)
{
	struct self_test test = { 0 };
	struct json_object *all;
	bool passed = true;

	if (cores_find(&test.cores, &test.nr_cores)) {
		print_error();
		return false;
	}
	while (selftest_name(test.nr_stages))
		test.nr_stages++;
	test.results = xcalloc(test.nr_cores * test.nr_stages, sizeof(*test.results));
	for (size_t core = 0; core < test.nr_cores; core++)
		run_on_core(&test, core, check->quiet);

	all = check_add_object(check->json, "self_test");
	for (size_t stage = 0; stage < test.nr_stages; stage++) {
		struct selftest_result sum = sum_up(&test, stage);

		add_stage(all, stage, &sum, sum.text);
		passed &= sum.verdict != SELFTEST_FAILED;
	}
	add_cores(check->json, &test, false);
	conclude(check, &test, passed);

	for (size_t i = 0; i < test.nr_cores * test.nr_stages; i++)
		selftest_result_free(&test.results[i]);
	free(test.results);
	free(test.cores);
	return passed;
}

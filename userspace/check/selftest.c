// SPDX-License-Identifier: GPL-2.0
/* Lists the stages, and runs one if this user can. */
#include "check/selftest.h"

#include <errno.h>
#include <stdlib.h>

#include "check/cores.h"
#include "check/features.h"
#include "check/trial.h"
#include "diagnose/diagnose.h"
#include "util/array.h"
#include "util/error.h"

static const struct stage {
	const char *name;
	int (*run)(struct trial *trial);
	int (*needs)(void);
} stages[] = {
	{ "streaming", stage_streaming, NULL },
	{ "migration", stage_migration, NULL },
	{ "full-buffer", stage_full_buffer, NULL },
	{ "wrapping", stage_wrapping, NULL },
	{ "snapshots", stage_snapshots, NULL },
	{ "filter", stage_filter, features_filters },
	{ "kernel", stage_kernel, features_kernel_mode },
	{ "timestamps", stage_timestamps, NULL },
	{ "trigger", stage_trigger, diagnose_bpf },
	{ "window", stage_window, diagnose_bpf },
	{ "lossless", stage_lossless, features_lossless },
	{ "call-stack", stage_call_stack, features_call_stacks },
	{ "skid", stage_skid, NULL },
	{ "speed", stage_speed, NULL },
};

const char *selftest_name(size_t stage)
{
	return stage < ARRAY_SIZE(stages) ? stages[stage].name : NULL;
}

static int run_trial(const struct stage *stage, int cpu, struct selftest_result *result)
{
	struct trial trial = { .cpu = cpu, .result = result };
	int err;

	if (!cores_move_to(cpu))
		return fail(errno, "cannot move to CPU %d: %m", cpu);
	err = stage->run(&trial);
	result->config = trial.self.config;
	if (trial.self.bytes.len) {
		result->trace.len = 0;
		records_put(&result->trace, trial.self.bytes.buf, trial.self.bytes.len);
	}
	if (!err || (trial.self.flags & PTCAP_OPEN_KERNEL))
		records_free(&result->trace);
	self_close(&trial.self);
	free(trial.ran.items);
	return err;
}

void selftest_run(size_t stage, int cpu, struct selftest_result *result)
{
	int err = stages[stage].needs ? stages[stage].needs() : 0;

	*result = (struct selftest_result){
		.verdict = err == -EOPNOTSUPP ? SELFTEST_UNSUPPORTED : SELFTEST_SKIPPED,
	};
	if (!err) {
		err = run_trial(&stages[stage], cpu, result);
		result->verdict = err ? SELFTEST_FAILED : SELFTEST_PASSED;
	}
	result->err = err;
	result->text = err ? xstrdup(error_text()) : NULL;
}

void selftest_result_free(struct selftest_result *result)
{
	records_free(&result->trace);
	free(result->text);
}

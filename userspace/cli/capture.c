// SPDX-License-Identifier: GPL-2.0
/* Runs a capture for record or snapshot. */
#include <errno.h>
#include <stdlib.h>

#include "cli/capture_options.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/timing_text.h"
#include "record/session.h"
#include "sideband/cache.h"
#include "util/error.h"

static int check_strict(const struct capture_status *status)
{
	if (status->nr_lost)
		return fail(EIO, "--strict: a snapshot could not be written");
	if (status->output.reached_max_size)
		return fail(EFBIG, "--strict: the file reached --max-size");
	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++)
		if (status->gaps.by_cause[cause] && !gap_is_expected(cause))
			return fail(EIO, "--strict: the trace has a %s gap", ptcap_gap_name(cause));
	return status->output.bytes ? 0 : fail(ENODATA, "--strict: the trace is empty");
}

static int capture(const struct capture_options *options)
{
	struct session *session = session_new(options, &progress_hooks);
	int err = session_run(session);
	struct capture_status status = session_status(session);

	progress_clear_meter();
	if (!options->quiet)
		triggers_list_timings(options->triggers, timing_print_histogram);
	if (!err && !options->quiet)
		progress_advice(&status);
	if (!err && options->strict)
		err = check_strict(&status);
	if (err)
		print_error();
	if (status.output.path && !options->quiet)
		progress_summary(&status);
	/* Remove the probes before waiting for the command, which may run on for long. */
	triggers_free(options->triggers);
	session_wait(session);
	status = session_status(session);
	session_free(session);
	return err && !status.target.is_unrunnable ? EXIT_READER_FAILED : status.target.exit_status;
}

int run_capture(const struct argp *argp, int argc, char **argv, struct capture_request *request)
{
	struct capture_options *options = &request->options;
	char *cache;
	int status;

	warning_set_handler(progress_warning);
	argp_err_exit_status = EXIT_READER_FAILED;
	options->ready_fd = options->control_fd = options->ack_fd = -1;
	options->max_cache = DEFAULT_MAX_CACHE;
	options->argv = argv;
	options->output = "perf.data";
	options->triggers = triggers_new();
	if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, request))
		return EXIT_READER_FAILED;
	if (request->check)
		check_option(NULL, request->check(options));

	if (options->quiet)
		warning_mute();
	else
		triggers_on_threshold(options->triggers, timing_print_threshold);
	options->cache = cache = request->no_cache ? NULL : cache_default_directory();
	if (options->jit && !cache)
		check_option("--jit", fail(EINVAL, "it saves code in the build-ID cache; leave out "
					   "-N, and set HOME or PERF_BUILDID_DIR"));
	status = capture(options);
	event_free(&options->event);
	free(options->pids.items);
	free(options->tids.items);
	free(options->cpus.items);
	free(options->cgroup);
	free(options->delay.times_ns);
	free(options->filters);
	free(options->specs);
	free(cache);
	return status;
}

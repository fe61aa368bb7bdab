// SPDX-License-Identifier: GPL-2.0
/*
 * ptcap service: what ptcap@.service runs. It reads the settings itself, since systemd passes over
 * the lines that it does not understand, which would leave the unit active with no trigger.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/capture_options.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/settings.h"
#include "probes/bpf/cookie.h"
#include "record/events/cgroup.h"
#include "util/array.h"
#include "util/error.h"

#define OPTIONS "OPTIONS"

static int check_cgroup(const char *value)
{
	char *path = NULL;
	int err = cgroup_find(value, &path);

	free(path);
	return err;
}

static int check_count(const char *value)
{
	uint64_t count;

	return parse_count(value, INT_MAX, &count);
}

static int check_duration(const char *value)
{
	uint64_t duration;

	return parse_duration(value, MAX_DURATION_NS, &duration);
}

static int check_size(const char *value)
{
	uint64_t size;

	return parse_size(value, &size);
}

/* Each setting is a variable of the environment, where the unit puts its defaults. */
static const struct setting {
	const char *name, *option;
	int (*check)(const char *value);
} settings[] = {
	{ "CGROUP", "--cgroup", check_cgroup },
	{ "MAX_FILES", "--switch-max-files", check_count },
	{ "MIN_INTERVAL", "--min-interval", check_duration },
	{ "MAX_CACHE", "--max-cache", check_size },
	{ "ON_SNAPSHOT", "--on-snapshot", NULL },
	{ "PERF_BUILDID_DIR", NULL, NULL },
	{ OPTIONS, NULL, NULL },
};

struct service {
	const char *path;
	unsigned int options_line;	/* 0 if OPTIONS is not from the file */
};

/* Where OPTIONS came from. argp exits on a bad option, and blame_options() then prints this. */
static char *options_source;

static int take_options(struct service *service, const char *value, unsigned int line)
{
	const char *earlier = service->options_line ? getenv(OPTIONS) : NULL;

	if (earlier && strstr(earlier, "--trigger") && !strstr(value, "--trigger"))
		return fail(EINVAL, OPTIONS " is set again, which would drop the triggers of line %u",
			    service->options_line);
	if (earlier)
		notice("%s:%u: this " OPTIONS " replaces that of line %u", service->path, line,
		       service->options_line);
	service->options_line = line;
	return 0;
}

static int take_setting(void *context, const char *name, const char *value, unsigned int line)
{
	struct service *service = context;
	const struct setting *setting = settings;
	int err = 0;

	while (setting < settings + ARRAY_SIZE(settings) && strcasecmp(setting->name, name) != 0)
		setting++;
	if (setting == settings + ARRAY_SIZE(settings)) {
		notice("%s:%u: %s is no setting of ptcap's, and only goes into the environment",
		       service->path, line, name);
	} else {
		name = setting->name;
		if (setting->check)
			err = setting->check(value);
		else if (!strcmp(name, OPTIONS))
			err = take_options(service, value, line);
	}
	if (!err)
		setenv(name, value, true);
	return err;
}

static void blame_options(void)
{
	if (!options_source)
		return;
	fail(EINVAL, "%s: " OPTIONS " cannot be used as it is", options_source);
	print_error();
}

static int check_options(const struct capture_options *options)
{
	if (options->command)
		return fail(EINVAL, "'%s' is not an option", options->command[0]);
	if (!options->nr_specs)
		notice("%s: there is no --trigger, so only SIGUSR2 takes snapshots", options_source);
	free(options_source);
	options_source = NULL;
	return 0;
}

/* Returns the arguments of "ptcap snapshot", for freeargv(). */
static char **make_arguments(const char *name, const char *options, size_t *count)
{
	static const char *const fixed[] = { "--switch-output", "--rotate-earlier", "--max-snapshots=0",
					     "--no-exit-snapshot" };
	char **words = options[strspn(options, " \t\n")] ? buildargv(options) : NULL;
	char **argv = NULL, *directory = get_current_dir_name();

	*ARRAY_APPEND(argv, *count) = xstrdup(name);
	*ARRAY_APPEND(argv, *count) = xasprintf("--output=%s/perf.data", directory ?: ".");
	free(directory);
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		*ARRAY_APPEND(argv, *count) = xstrdup(fixed[i]);
	for (const struct setting *each = settings; each < settings + ARRAY_SIZE(settings); each++)
		if (each->option && getenv(each->name))
			*ARRAY_APPEND(argv, *count) = concat(each->option, "=", getenv(each->name), NULL);
	for (size_t i = 0; words && words[i]; i++)
		*ARRAY_APPEND(argv, *count) = xstrdup(words[i]);
	*ARRAY_APPEND(argv, *count) = NULL;
	--*count;
	freeargv(words);
	return argv;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct service *service = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name the file of settings");
	if (key != ARGP_KEY_ARG || service->path)
		return ARGP_ERR_UNKNOWN;
	service->path = arg;
	return 0;
}

int service_command(int argc, char **argv)
{
	const struct argp argp = {
		.parser = parse_option,
		.args_doc = "FILE",
		.doc = "Run a flight recorder with the settings in FILE, as ptcap@.service does."
		       "\vSnapshots go to the current directory. /etc/ptcap/example.conf describes "
		       "the settings.",
	};
	struct service service = { 0 };
	const char *options;
	size_t count = 0;
	int status;

	argp_err_exit_status = EXIT_READER_FAILED;
	if (argp_parse(&argp, argc, argv, 0, NULL, &service))
		return EXIT_READER_FAILED;
	check_option(NULL, settings_read(service.path, take_setting, &service));
	options = getenv(OPTIONS);
	if (!options) {
		fail(EINVAL, "%s has no " OPTIONS ", and so no trigger. Add '" OPTIONS "=--trigger crash', "
		     "or an empty '" OPTIONS "=' if only SIGUSR2 is to take snapshots", service.path);
		print_error();
		return EXIT_READER_FAILED;
	}
	options_source = service.options_line ? xasprintf("%s:%u", service.path, service.options_line) :
						xstrdup("the environment");
	atexit(blame_options);
	argv = make_arguments(argv[0], options, &count);
	status = run_snapshot((int)count, argv, check_options);
	freeargv(argv);
	return status;
}

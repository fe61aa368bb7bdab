// SPDX-License-Identifier: GPL-2.0
/* ptcap list: the functions and USDT probes that a trigger can name. */
#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/print.h"
#include "probes/catalog.h"
#include "probes/spec.h"
#include "symbols/program.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

enum { OPTION_JSON = 256 };

struct list {
	bool json;
	struct number_set pids;
	const char *arguments[2];
	size_t nr_arguments;
	/*
	 * wanted.name is the pattern. wanted.binary is FILE, or what follows
	 * the pattern's '@', or NULL.
	 */
	struct spec wanted;
	struct binary_set opened;
	/* The files to list. Only @binary is set in each site. */
	struct sites files;
	size_t nr_functions, nr_usdt, nr_refused, nr_untimed;
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID,...", 0, "List the executables and libraries of these processes", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 }
};

static void take_arguments(struct list *list, struct argp_state *state)
{
	size_t nr_files = !list->pids.count;

	if (list->nr_arguments < nr_files)
		argp_error(state, "name a program or a library, or give -p PID");
	if (list->nr_arguments > nr_files + 1)
		argp_error(state, "give -p or a file, and one pattern, in quotes if it has a '*'");
	if (spec_parse_window(list->nr_arguments > nr_files ? list->arguments[nr_files] : "*",
			      &list->wanted))
		argp_error(state, "the pattern must be NAME[@BINARY]");
	if (nr_files && !list->wanted.binary)
		list->wanted.binary = xstrdup(list->arguments[0]);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct list *list = state->input;

	switch (key) {
	case 'p':
		if (parse_number_list(arg, false, INT_MAX, &list->pids))
			argp_error(state, "-p: %s", printable(error_text()));
		if (number_set_has(&list->pids, 0))
			argp_error(state, "-p: no process has the ID 0");
		return 0;
	case OPTION_JSON:
		list->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (list->nr_arguments < ARRAY_SIZE(list->arguments))
			list->arguments[list->nr_arguments] = arg;
		list->nr_arguments++;
		return 0;
	case ARGP_KEY_END:
		take_arguments(list, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void add_file(struct list *list, struct binary *binary)
{
	sites_add(&list->files, &(struct site){ .binary = binary });
}

/* A FILE's libraries are left out, since only running its dynamic linker would find them. */
static int add_files_of(struct list *list, struct program *program)
{
	struct binary *binary;
	int err = program->pid ? program_find_executable(program) : 0;

	if (err && kill(program->pid, 0) && errno == ESRCH)
		return fail(ESRCH, "there is no process %d", program->pid);
	if (err)
		return err;
	if (list->wanted.binary) {
		err = program_find_binary(program, list->wanted.binary, &binary);
		if (!err)
			add_file(list, binary);
		return err;
	}
	add_file(list, program->executable);
	program_find_libraries(program);
	for (size_t i = 0; i < program->nr_libraries; i++)
		add_file(list, program->libraries[i]);
	return 0;
}

static int find_files(struct list *list)
{
	size_t count = list->pids.count ? list->pids.count : 1;
	int err = 0;

	if (list->wanted.binary && !strcasecmp(list->wanted.binary, KERNEL_BINARY))
		return fail(EINVAL, "the kernel decides which of its functions can be probed\n"
			    "  /sys/kernel/tracing/available_filter_functions lists them.");
	for (size_t i = 0; !err && i < count; i++) {
		struct program program = { .set = &list->opened };

		if (list->pids.count)
			program.pid = list->pids.items[i];
		err = add_files_of(list, &program);
		program_free(&program);
	}
	return err;
}

static struct json_object *offset_json(uint64_t offset)
{
	char text[sizeof("0x") + 2 * sizeof(offset)];

	snprintf(text, sizeof(text), "0x%" PRIx64, offset);
	return json_object_new_string(text);
}

static void print_item_json(const struct binary *binary, const struct catalog_item *item, bool first)
{
	struct json_object *object = json_object_new_object();

	json_add_text(object, "kind", item->symbol ? "function" : "usdt");
	json_add_text(object, "name", item->name);
	json_add_text(object, "symbol", item->symbol ? item->symbol->name : NULL);
	json_add_text(object, "file", binary->path);
	json_object_object_add(object, "offset", offset_json(item->offset));
	json_add_bool(object, "can_probe", item->can_probe);
	json_add_bool(object, "can_time", item->can_time);
	json_add_text(object, "reason", item->reason);
	printf("%s\n  %s", first ? "" : ",", json_one_line(object));
	json_object_put(object);
}

static void print_item(const struct binary *binary, const struct catalog_item *item, bool first)
{
	char *name = printable(item->name);

	if (first) {
		char *path = printable(binary->path);

		printf("%s:\n", path);
		free(path);
	}
	printf("  %#10" PRIx64 "  %s", item->offset, name);
	if (item->reason) {
		char *reason = printable(item->reason);

		printf("  [%s: %s]", item->can_probe ? "cannot be timed" : "refused", reason);
		free(reason);
	}
	putchar('\n');
	free(name);
}

static void list_file(struct list *list, struct binary *binary)
{
	struct catalog_item *items;
	size_t count = catalog_read(binary, list->wanted.name, &items);

	for (const struct catalog_item *item = items; item < items + count; item++) {
		if (list->json)
			print_item_json(binary, item, !list->nr_functions && !list->nr_usdt);
		else
			print_item(binary, item, item == items);
		list->nr_functions += !!item->symbol;
		list->nr_usdt += !item->symbol;
		list->nr_refused += !item->can_probe;
		list->nr_untimed += item->can_probe && item->reason;
	}
	catalog_free(items, count);
}

static int list_files(struct list *list)
{
	const struct binary *first = list->files.sites[0].binary;
	int err;

	if (list->json)
		printf("{ \"names\": [");
	for (size_t i = 0; i < list->files.count; i++)
		list_file(list, list->files.sites[i].binary);
	if (list->json)
		printf("\n] }\n");
	err = flush_result();
	if (err)
		return err;
	if (first->stripped)
		warning("%s is stripped, so only the functions that it exports have names; "
			"its debug symbols have the rest", first->path);
	if (!list->nr_functions && !list->nr_usdt)
		return fail(ENOENT, "no function or USDT probe matches '%s' in %s%s", list->wanted.name,
			    first->path, list->files.count > 1 ? " or its libraries" : "");
	fprintf(stderr, "ptcap: %zu function%s and %zu USDT site%s; %zu refused, %zu cannot be timed\n",
		list->nr_functions, list->nr_functions == 1 ? "" : "s", list->nr_usdt,
		list->nr_usdt == 1 ? "" : "s", list->nr_refused, list->nr_untimed);
	return 0;
}

int list_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "FILE [PATTERN]\n-p PID [PATTERN]",
		.doc = "List the functions and USDT probes that a trigger can name, and why not for "
		       "those that it cannot. This sets no probe, and needs no Intel PT."
		       "\vFILE is a path, a command, or a library such as 'libc'. PATTERN is a name "
		       "as a trigger takes it, such as 'ngx_http_*' or 'usdt:*'. Without a '*' it "
		       "also finds every name that contains it, in any letter case.",
	};
	struct list list = { 0 };
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &list))
		return EXIT_USAGE;
	err = find_files(&list);
	if (!err)
		err = list_files(&list);
	if (err)
		print_error();
	free(list.files.sites);
	binary_set_free(&list.opened);
	spec_free(&list.wanted);
	free(list.pids.items);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

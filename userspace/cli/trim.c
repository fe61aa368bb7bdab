// SPDX-License-Identifier: GPL-2.0
/* ptcap trim: join raw snapshots of one stream. */
#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "libptcap/join.h"
#include "libptcap/packet.h"
#include "libptcap/psb.h"
#include "perfdata/format.h"
#include "util/array.h"
#include "util/error.h"
#include "util/mapping.h"
#include "util/outfile.h"

/* Of gaps with one cause, this many get a line of their own. */
#define MAX_GAP_LINES 10

enum { OPTION_NO_TSC = 256, OPTION_OOO_TSC, OPTION_MARK_GAPS };

struct input {
	const char *path;
	struct mapping mapping;
	int64_t age;		/* its first TSC, relative to the first input that has one */
	size_t place;		/* on the command line */
};

struct trim {
	struct pt_sink sink;
	struct pt_joiner joiner;
	const char *output_path;
	bool mark_gaps;
	struct input *inputs, *held;
	size_t nr_inputs;
	struct outfile output;
	uint64_t bytes_in, bytes_kept, gaps;
	unsigned int gap_lines[PT_NR_RELATIONS];
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0, "Write the stream here; it may be one of the inputs", 0 },
	{ "no-tsc", OPTION_NO_TSC, NULL, 0,
	  "Make no use of TSC packets, and keep the order given", 0 },
	{ "ooo-tsc", OPTION_OOO_TSC, NULL, 0,
	  "TSCs may be out of order, as in a VM's trace; keep the order given", 0 },
	{ "mark-gaps", OPTION_MARK_GAPS, NULL, 0,
	  "Put an OVF packet at each gap, so that no decoder runs across it", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct trim *trim = state->input;
	struct input input = { .path = arg, .place = trim->nr_inputs };

	switch (key) {
	case 'o':
		trim->output_path = arg;
		return 0;
	case OPTION_NO_TSC:
		trim->joiner.have_tsc = false;
		return 0;
	case OPTION_OOO_TSC:
		trim->joiner.ooo_tsc = true;
		return 0;
	case OPTION_MARK_GAPS:
		trim->mark_gaps = true;
		return 0;
	case ARGP_KEY_ARG:
		*ARRAY_APPEND(trim->inputs, trim->nr_inputs) = input;
		return 0;
	case ARGP_KEY_END:
		if (!trim->nr_inputs)
			argp_error(state, "name at least one input");
		if (!trim->output_path || !*trim->output_path)
			argp_error(state, "name the output with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int write_trace(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	struct trim *trim = (struct trim *)sink;

	trim->bytes_kept += len;
	return outfile_write(&trim->output, buf, len);
}

static int write_gap(struct pt_sink *sink)
{
	struct trim *trim = (struct trim *)sink;

	trim->gaps++;
	if (!trim->mark_gaps)
		return 0;
	return outfile_write(&trim->output, PT_GAP_MARKER, PT_GAP_MARKER_SIZE);
}

static int open_input(struct input *input)
{
	const uint64_t magic = PERF_FILE_MAGIC;
	int err = input->mapping.buf ? 0 : mapping_open(&input->mapping, input->path, "");

	if (!err && input->mapping.len >= sizeof(magic) &&
	    !memcmp(input->mapping.buf, &magic, sizeof(magic)))
		return fail(EINVAL, "%s is a perf.data file, not raw trace; use 'ptcap extract'",
			    input->path);
	return err;
}

static int compare_inputs(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	return ORDER(a->age, b->age) ?: ORDER(a->place, b->place);
}

/* An input without TSC stays behind the one that was named before it. */
static int sort_inputs(struct trim *trim)
{
	uint64_t origin = 0, tsc;
	int64_t age = INT64_MIN;

	for (struct input *input = trim->inputs; input < trim->inputs + trim->nr_inputs; input++) {
		int err = open_input(input);

		if (err)
			return err;
		if (pt_first_tsc(input->mapping.buf, input->mapping.len, &tsc)) {
			if (age == INT64_MIN)
				origin = tsc;
			age = pt_tsc_distance(origin, tsc);
		}
		input->age = age;
		/* There may be more inputs than a process can have mappings. */
		if (!input->mapping.from_pipe)
			mapping_close(&input->mapping);
	}
	qsort(trim->inputs, trim->nr_inputs, sizeof(*trim->inputs), compare_inputs);
	return 0;
}

static void report_gap(struct trim *trim, const struct input *input, const struct pt_joint *joint)
{
	uint64_t offset = trim->bytes_kept + trim->mark_gaps * trim->gaps * PT_GAP_MARKER_SIZE;
	const char *problem = pt_joint_problem(joint);
	char *path;

	if (trim->gap_lines[joint->relation] == MAX_GAP_LINES)
		return;
	trim->gap_lines[joint->relation]++;
	if (problem) {
		warning("%s is kept whole, after a gap at offset %" PRIu64 ": %s", input->path,
			offset, problem);
		return;
	}
	path = printable(input->path);
	fprintf(stderr, "ptcap: %s follows a gap, at offset %" PRIu64 "\n", path, offset);
	free(path);
}

static int add_input(struct trim *trim, struct input *input)
{
	struct mapping *mapping = &input->mapping;
	uint64_t gaps = trim->gaps;
	struct pt_joint joint;
	int err;

	err = open_input(input) ?: pt_joiner_add(&trim->joiner, mapping->buf, mapping->len, &joint);
	if (err)
		return err;
	trim->bytes_in += mapping->len;

	if (joint.relation == PT_NO_TRACE)
		warning("skipping %s: %s", input->path,
			mapping->len ? "it has no whole PSB+, where a decoder could begin" :
				       "it is empty");
	if (joint.too_early)
		warning("%s begins %" PRIu64 " bytes before the trace that it continues, and "
			"those are left out; without TSC, name the oldest first",
			input->path, joint.too_early);
	if (trim->gaps != gaps)
		report_gap(trim, input, &joint);

	if (trim->joiner.held != mapping->buf) {
		mapping_close(mapping);
		return 0;
	}
	if (trim->held)
		mapping_close(&trim->held->mapping);
	trim->held = input;
	return 0;
}

static bool replaces_an_input(const struct trim *trim)
{
	struct stat output, input;

	if (stat(trim->output_path, &output))
		return false;
	for (size_t i = 0; i < trim->nr_inputs; i++)
		if (!stat(trim->inputs[i].path, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;
	return false;
}

static int join_inputs(struct trim *trim)
{
	int err = outfile_open(&trim->output, trim->output_path);

	if (err)
		return err;
	trim->output.durable = replaces_an_input(trim);
	if (trim->joiner.have_tsc && !trim->joiner.ooo_tsc)
		err = sort_inputs(trim);
	for (size_t i = 0; !err && i < trim->nr_inputs; i++)
		err = add_input(trim, &trim->inputs[i]);
	if (!err && !trim->held)
		err = fail(ENODATA, "no input has trace that begins at a PSB");
	return outfile_finish(&trim->output, err ?: pt_joiner_finish(&trim->joiner));
}

int trim_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "-o OUT IN...",
		.doc = "Join raw PT snapshots of one stream, and remove what they repeat."
		       "\vInputs are put in order by TSC. '-' is stdin, or stdout.",
	};
	struct trim trim = {
		.sink = { write_trace, write_gap },
		.joiner = { .sink = &trim.sink, .have_tsc = true },
	};
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &trim))
		return EXIT_USAGE;
	err = join_inputs(&trim);
	if (err)
		print_error();
	else
		print_trimmed(trim.bytes_kept, trim.bytes_in - trim.bytes_kept, trim.gaps);

	for (size_t i = 0; i < trim.nr_inputs; i++)
		mapping_close(&trim.inputs[i].mapping);
	free(trim.inputs);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

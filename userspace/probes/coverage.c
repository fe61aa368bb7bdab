// SPDX-License-Identifier: GPL-2.0
#include "probes/coverage.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "probes/process_code.h"
#include "symbols/program.h"
#include "util/array.h"
#include "util/error.h"

/* This many builds are remembered as searched. An older one is searched again if it comes back. */
#define MAX_SEARCHED 256

#define MOVED_CODE \
	"it has moved that code to memory that cannot have probes\n" \
	"  Turn that off in the program, which may call it huge or large pages for text."

struct coverage {
	struct setup *setup;
	bool searches_programs;
	coverage_search_fn search;
	void *context;
	/* The builds that were searched last, in a ring. It is emptied when a file loses its probes. */
	struct stat searched[MAX_SEARCHED];
	size_t nr_searched, nr_dropped;
};

/* One file of one process, among those that have probes or may need them. */
struct mapped_file {
	const struct process_code *code;
	const struct process_map *map;
	struct binary *binary;
	/* It may be a new build of a file that has probes. */
	bool is_watched;
};

/* A look at some processes, which opens each file once. */
struct survey {
	struct coverage *coverage;
	struct binary_set files;
	/* For each of @files, the threads whose processes lack its probes */
	struct number_set *lacking;
	size_t nr_lacking;
	/* For coverage_mend() */
	uint64_t bias;
	/* For coverage_insist() */
	bool insists;
	bool result;
};

struct coverage *coverage_new(struct setup *setup, bool searches_programs,
			      coverage_search_fn search, void *context)
{
	struct coverage *coverage = xcalloc(1, sizeof(*coverage));

	coverage->setup = setup;
	coverage->searches_programs = searches_programs;
	coverage->search = search;
	coverage->context = context;
	return coverage;
}

void coverage_free(struct coverage *coverage)
{
	free(coverage);
}

/* Returns false if that build was noted before. */
static bool note_searched(struct coverage *coverage, const struct binary *binary)
{
	size_t nr_dropped = uprobes_nr_dropped(coverage->setup->uprobes);

	if (coverage->nr_dropped != nr_dropped)
		coverage->nr_searched = 0;
	coverage->nr_dropped = nr_dropped;
	for (size_t i = 0; i < coverage->nr_searched && i < MAX_SEARCHED; i++)
		if (binary_is_version(binary, &coverage->searched[i]))
			return false;
	coverage->searched[coverage->nr_searched++ % MAX_SEARCHED] = binary->stat;
	return true;
}

void coverage_note_searched(struct coverage *coverage, const struct binary_set *files)
{
	for (size_t i = 0; i < files->count; i++)
		note_searched(coverage, files->binaries[i]);
}

static bool is_first_of_file(const struct process_code *code, const struct process_map *map)
{
	for (const struct process_map *earlier = map; earlier-- > code->maps;)
		if (process_maps_same_file(earlier, map))
			return false;
	return map->inode;
}

static bool runs_file(const struct process_code *code, const struct process_map *file)
{
	for (const struct process_map *map = file; map < code->maps + code->nr_maps; map++)
		if (process_maps_same_file(map, file) && (map->prot & PROT_EXEC))
			return true;
	return false;
}

static bool is_executable(struct program *program, const struct process_map *map)
{
	return !program_find_executable(program) && program->executable->stat.st_ino == map->inode;
}

static void visit_files(struct survey *survey, pid_t tid,
			void (*visit)(struct survey *survey, const struct mapped_file *file))
{
	struct program program = { .set = &survey->files, .pid = tid };
	const struct coverage *coverage = survey->coverage;
	struct process_code code;

	process_code_read(tid, &code);
	for (const struct process_map *map = code.maps; map < code.maps + code.nr_maps; map++) {
		struct mapped_file file = { .code = &code, .map = map };
		int err;

		file.is_watched = stems_have(coverage->setup->stems, map->name, ANY_TRIGGER) ||
				  (coverage->searches_programs && is_executable(&program, map));
		if ((!file.is_watched && !uprobes_may_have(coverage->setup->uprobes, map->inode)) ||
		    !is_first_of_file(&code, map))
			continue;
		err = program_open_mapping(&program, map, &file.binary);
		if (!err)
			visit(survey, &file);
		else if (err != -ENOENT && err != -ESRCH && runs_file(&code, map))
			setup_lose_calls(coverage->setup, setup_clock(), 0,
					 "process %d may lack probes: %s", tid, error_text());
	}
	process_code_free(&code);
	program_free(&program);
}

static bool end_survey(struct survey *survey)
{
	for (size_t i = 0; i < survey->nr_lacking; i++)
		free(survey->lacking[i].items);
	free(survey->lacking);
	binary_set_free(&survey->files);
	return survey->result;
}

static void lose_file(const struct survey *survey, const struct mapped_file *file, const char *why)
{
	setup_lose_calls(survey->coverage->setup, setup_clock(), 0,
			 "triggers and windows do not work in %s in process %d: %s",
			 file->binary->path, file->code->pid, why);
}

static enum probe_presence presence_in(const struct survey *survey, const struct mapped_file *file)
{
	const struct uprobe *probes;
	size_t count = uprobes_of(survey->coverage->setup->uprobes, file->binary, &probes);

	return process_code_has_probes(file->code, file->map, probes, count);
}

static bool has_ordinary_probes(const struct survey *survey, const struct mapped_file *file)
{
	const struct uprobe *probes;
	size_t count = uprobes_of(survey->coverage->setup->uprobes, file->binary, &probes);

	while (count && probes[count - 1].on_demand)
		count--;
	return count;
}

static void note_lacking(struct survey *survey, const struct mapped_file *file)
{
	size_t index = 0;

	while (survey->files.binaries[index] != file->binary)
		index++;
	while (survey->nr_lacking <= index)
		ARRAY_APPEND(survey->lacking, survey->nr_lacking)->count = 0;
	number_set_add(&survey->lacking[index], file->code->pid);
}

static void tell_if_moved(struct survey *survey, const struct mapped_file *file)
{
	const struct uprobe *probes;
	size_t count = uprobes_of(survey->coverage->setup->uprobes, file->binary, &probes);

	if (process_code_is_moved(file->code, file->map, probes, count))
		lose_file(survey, file, MOVED_CODE);
}

static void find_lacking(struct survey *survey, const struct mapped_file *file)
{
	struct coverage *coverage = survey->coverage;
	enum probe_presence presence;

	if (file->is_watched && runs_file(file->code, file->map) &&
	    !has_ordinary_probes(survey, file) && note_searched(coverage, file->binary))
		survey->result |= coverage->search(coverage->context, file->code->pid,
						   file->binary->path);
	tell_if_moved(survey, file);
	presence = presence_in(survey, file);
	if (presence == PROBES_PRESENT && !(survey->insists && has_ordinary_probes(survey, file)))
		return;
	if (!process_is_randomized(file->code->pid)) {
		lose_file(survey, file, NOT_RANDOMIZED);
		return;
	}
	note_lacking(survey, file);
	survey->result |= presence == PROBES_ABSENT;
}

static void tell_if_lacking(struct survey *survey, const struct mapped_file *file)
{
	if (presence_in(survey, file) == PROBES_ABSENT)
		lose_file(survey, file, "the kernel does not put probes into its mapping of that file\n"
			  "  If an overlay has copied the file up, restart the process.");
}

static bool give(struct survey *survey, const struct number_set *tids)
{
	struct setup *setup = survey->coverage->setup;

	for (size_t i = 0; i < tids->count; i++)
		visit_files(survey, tids->items[i], find_lacking);
	for (size_t i = 0; i < survey->nr_lacking; i++)
		if (survey->lacking[i].count &&
		    uprobes_insert(setup->uprobes, survey->files.binaries[i], &survey->lacking[i]))
			setup_lose_calls(setup, setup_clock(), 0, "%s", error_text());
	for (size_t i = 0; i < survey->nr_lacking; i++)
		for (size_t j = 0; j < survey->lacking[i].count; j++)
			visit_files(survey, survey->lacking[i].items[j], tell_if_lacking);
	return end_survey(survey);
}

bool coverage_give(struct coverage *coverage, const struct number_set *tids)
{
	return give(&(struct survey){ .coverage = coverage }, tids);
}

bool coverage_insist(struct coverage *coverage, pid_t tid)
{
	return give(&(struct survey){ .coverage = coverage, .insists = true },
		    &(struct number_set){ &tid, 1 });
}

static bool has_probes(const struct survey *survey, const struct mapped_file *file)
{
	return has_ordinary_probes(survey, file) && runs_file(file->code, file->map) &&
	       presence_in(survey, file) != PROBES_ABSENT;
}

static void note_if_probed(struct survey *survey, const struct mapped_file *file)
{
	survey->result |= has_probes(survey, file);
}

bool coverage_has(struct coverage *coverage, pid_t tid)
{
	struct survey survey = { .coverage = coverage };

	visit_files(&survey, tid, note_if_probed);
	return end_survey(&survey);
}

static void remove_probes(struct survey *survey, const struct mapped_file *file)
{
	pid_t tid = file->code->pid;

	if (has_probes(survey, file))
		survey->result |= !uprobes_remove(survey->coverage->setup->uprobes, file->binary,
						  &(struct number_set){ &tid, 1 });
}

bool coverage_take_away(struct coverage *coverage, pid_t tid)
{
	struct survey survey = { .coverage = coverage };

	visit_files(&survey, tid, remove_probes);
	return end_survey(&survey);
}

static void mend_copy(struct survey *survey, const struct mapped_file *file)
{
	const struct uprobe *probes;
	size_t count = uprobes_of(survey->coverage->setup->uprobes, file->binary, &probes);
	size_t size = count * sizeof(*probes);
	struct uprobe *copied = count ? xmemdup(probes, size, size) : NULL;
	int nr_copied = process_code_find_copies(file->code, file->binary, survey->bias, copied, count);
	int err = nr_copied > 0 ? uprobes_mend(file->binary, copied, nr_copied, file->code->pid) :
				  nr_copied;

	if (err)
		notice("process %d may have copied probes of %s, which would kill it: %s",
		       file->code->pid, file->binary->path, error_text());
	else if (nr_copied)
		lose_file(survey, file, MOVED_CODE);
	survey->result |= nr_copied > 0;
	free(copied);
}

bool coverage_mend(struct coverage *coverage, pid_t tid, uint64_t bias)
{
	struct survey survey = { .coverage = coverage, .bias = bias };

	process_await_mappings(tid);
	visit_files(&survey, tid, mend_copy);
	return end_survey(&survey);
}

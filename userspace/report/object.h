/* SPDX-License-Identifier: GPL-2.0 */
/* What perf does not tell of a binary: where its PLT is, and the functions that have no symbol. */
#ifndef PTCAP_REPORT_OBJECT_H
#define PTCAP_REPORT_OBJECT_H

#include "sideband/cache.h"
#include "symbols/binary.h"

enum object_state {
	OBJECT_FOUND,
	OBJECT_MISSING,		/* no file of that build is here */
	OBJECT_ANONYMOUS,	/* generated code that was not saved */
};

struct object {
	char *path;
	struct build_id id;
	enum object_state state;
	bool is_loader;		/* the dynamic linker */
	uint64_t nr_errors;	/* of the decoder, in this code */
	/* A Go program names its functions for its own runtime, so stripping leaves these. */
	struct symbol_table go_functions;

	/* private */
	uint64_t plt_start, plt_end;
	uint64_t *starts;
	size_t nr_starts;
};

/* @path is perf's name for it. @cache may be NULL. */
struct object *object_open(const char *path, struct build_id id, const struct cache *cache);
void object_close(struct object *object);

/* These take offsets in the file. */
bool object_in_plt(const struct object *object, uint64_t offset);

/* Where the function that holds @offset begins, by the unwind table; 0 if that does not tell. */
uint64_t object_function_start(const struct object *object, uint64_t offset);

#endif

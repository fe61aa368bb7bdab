/* SPDX-License-Identifier: GPL-2.0 */
/* What perf does not tell of a binary: where its PLT is, and the functions that have no symbol. */
#ifndef PTCAP_REPORT_OBJECT_H
#define PTCAP_REPORT_OBJECT_H

#include "report/debug_info.h"
#include "sideband/cache.h"
#include "symbols/binary.h"

enum object_state {
	OBJECT_FOUND,
	OBJECT_MISSING,		/* no file of that build is here */
	OBJECT_ANONYMOUS,	/* generated code that was not saved */
	OBJECT_FOREIGN,		/* a kernel that is not here, for which perf takes this machine's */
};

struct object {
	char *path;
	struct build_id id;
	enum object_state state;
	bool is_loader;		/* the dynamic linker */
	bool is_generated;	/* a copy of generated code, which --jit took after the code ran */
	bool is_unproven;	/* the recording has no build ID for it */
	uint64_t nr_errors;	/* of the decoder, in this code */
	/* Functions that perf may have no name for: from Go's own table, .gnu_debugdata or debuginfod */
	struct symbol_table unlisted;

	/* private */
	struct binary *binary;
	struct debug_info *debug_info;
	bool debug_info_read;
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

/* The best known of the names of the function that begins at @offset, or NULL. */
const char *object_name_at(struct object *object, uint64_t offset);

/* The target of the direct CALL that returns to @offset; 0 if there is none. */
uint64_t object_called_before(const struct object *object, uint64_t offset);

/* Read on first use. Returns NULL if the binary has no source lines. */
struct debug_info *object_debug_info(struct object *object);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "report/functions.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/match.h"
#include "util/array.h"

#include <libiberty/hashtab.h>

/* The trace has no stack pointer, so functions that change it are known by their names. */
static const struct {
	const char *pattern;
	enum role role;
} roles[] = {
	{ "*@plt", ROLE_STUB },
	{ "__x86_indirect_*thunk*", ROLE_STUB },
	{ "__llvm_retpoline_*", ROLE_STUB },
	{ "*_return_thunk", ROLE_STUB },
	{ "_Unwind_Resume", ROLE_UNWIND_ON },
	{ "_Unwind_RaiseException", ROLE_UNWIND },
	{ "_Unwind_ForcedUnwind", ROLE_UNWIND },
	{ "*longjmp", ROLE_UNWIND },
	{ "*longjmp_chk", ROLE_UNWIND },
	{ "*swapcontext", ROLE_SWITCH },
	{ "*setcontext", ROLE_SWITCH },
	{ "*jump_fcontext", ROLE_SWITCH },
	{ "runtime.mcall", ROLE_GO_PARK },
	{ "runtime.morestack", ROLE_GO_PARK },
	{ "runtime.morestack.abi0", ROLE_GO_PARK },
	{ "gogo", ROLE_GO_RUN },
	{ "runtime.recovery", ROLE_GO_RECOVER },
	{ "runtime.goexit1", ROLE_GO_EXIT },
	{ "__schedule", ROLE_SCHEDULE },
	{ "__switch_to", ROLE_SWITCH_TO },
};

static enum role role_of(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!fnmatch(roles[i].pattern, symbol, 0))
			return roles[i].role;
	return ROLE_PLAIN;
}

static hashval_t hash_function(const void *entry)
{
	const struct function *function = entry;

	return htab_hash_pointer(function->object) ^
	       (function->symbol ? htab_hash_string(function->symbol) : function->start);
}

static int same_function(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->object == b->object && a->start == b->start &&
	       !strcmp(a->symbol ?: "", b->symbol ?: "");
}

/* A new one has no name yet. */
static struct function *intern(struct functions *functions, struct function key)
{
	struct function **slot;

	if (!functions->table)
		functions->table = htab_create_alloc(1024, hash_function, same_function, NULL,
						     xcalloc, free);
	slot = (struct function **)htab_find_slot(functions->table, &key, INSERT);
	if (!*slot) {
		key.id = functions->count;
		key.symbol = key.symbol ? xstrdup(key.symbol) : NULL;
		*slot = xmemdup(&key, sizeof(key), sizeof(key));
		*ARRAY_APPEND(functions->all, functions->count) = *slot;
	}
	return *slot;
}

struct object *functions_object(struct functions *functions, const char *path, struct build_id id)
{
	for (size_t i = 0; i < functions->nr_objects; i++)
		if (build_id_equal(functions->objects[i]->id, id) &&
		    !strcmp(functions->objects[i]->path, path))
			return functions->objects[i];
	return *ARRAY_APPEND(functions->objects, functions->nr_objects) =
		object_open(path, id, functions->cache);
}

struct function *functions_named(struct functions *functions, struct object *object,
				 const char *symbol, bool *cold)
{
	struct symbol whole = { .name = xstrdup(symbol) };
	struct function *function;

	*cold = symbol_is_cold_part(&whole);
	if (*cold)
		*strstr(whole.name, ".cold") = '\0';
	function = intern(functions, (struct function){ .object = object, .symbol = whole.name });
	if (!function->name) {
		function->name = symbol_bare_name(whole.name) ?: xstrdup(whole.name);
		function->role = role_of(whole.name);
	}
	free(whole.name);
	return function;
}

struct function *functions_unnamed(struct functions *functions, struct object *object,
				   uint64_t start, enum role role)
{
	struct function *function =
		intern(functions, (struct function){ .object = object, .start = start, .role = role });

	if (!function->name) {
		const char *file = !object ? "unknown" : object->state == OBJECT_ANONYMOUS ?
				   "generated code" : lbasename(object->path);

		function->name = start ? xasprintf("%s+%#" PRIx64, file, start) :
				 file[0] == '[' ? xstrdup(file) : xasprintf("[%s]", file);
	}
	return function;
}

struct function *functions_label(struct functions *functions, const char *name, enum role role)
{
	struct function *function =
		intern(functions, (struct function){ .symbol = (char *)name, .role = role });

	function->name = function->name ?: xstrdup(name);
	return function;
}

void functions_free(struct functions *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		free(functions->all[i]->name);
		free(functions->all[i]->symbol);
		free(functions->all[i]);
	}
	for (size_t i = 0; i < functions->nr_objects; i++)
		object_close(functions->objects[i]);
	if (functions->table)
		htab_delete(functions->table);
	free(functions->all);
	free(functions->objects);
}

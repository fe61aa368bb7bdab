// SPDX-License-Identifier: GPL-2.0
#include "report/functions.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/match.h"
#include "symbols/unwinders.h"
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
	{ "runtime.mcall", ROLE_GO_PARK },
	{ "runtime.morestack", ROLE_GO_PARK },
	{ "runtime.morestack.abi0", ROLE_GO_PARK },
	{ "gogo", ROLE_GO_RUN },
	{ "runtime.recovery", ROLE_GO_RECOVER },
	{ "runtime.goexit1", ROLE_GO_EXIT },
	{ "__schedule", ROLE_SCHEDULE },
	{ "__switch_to", ROLE_SWITCH_TO },
};

static const char *const syscalls[] = {
#include "syscall_names.h"
};

static enum role role_of(const char *symbol)
{
	static const enum role of_unwinder[] = {
		[UNWINDER_NONE] = ROLE_PLAIN,		[UNWINDER_JUMPS] = ROLE_UNWIND,
		[UNWINDER_RESUMES] = ROLE_UNWIND_ON,	[UNWINDER_SETS_CONTEXT] = ROLE_SWITCH,
		[UNWINDER_SUSPENDS] = ROLE_SWITCH,
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!fnmatch(roles[i].pattern, symbol, 0))
			return roles[i].role;
	return of_unwinder[unwinder_named(symbol)];
}

static hashval_t hash_function(const void *entry)
{
	const struct function *function = entry;

	return htab_hash_pointer(function->object) ^ function->start ^ function->declared.line ^
	       (function->symbol ? htab_hash_string(function->symbol) : 0);
}

static int same_function(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->object == b->object && a->start == b->start && a->inlined == b->inlined &&
	       a->declared.line == b->declared.line && a->syscall == b->syscall &&
	       !strcmp(a->symbol ?: "", b->symbol ?: "");
}

/* Returns the function that equals @key, and adds it if need be. A new function has no name yet. */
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

/* Takes over @name. */
static void set_name(struct function *function, char *name)
{
	function->bare_name = name;
	function->name = xstrdup(name);
	function->short_name = xstrdup(name);
}

static void name_after_symbol(struct function *function)
{
	char *demangled = symbol_bare_name(function->symbol);

	set_name(function, demangled ? demangled : xstrdup(function->symbol));
}

struct source function_source(const struct function *function)
{
	struct debug_info *info;

	if (function->inlined || !function->object || !function->start)
		return function->declared;
	info = object_debug_info(function->object);
	return info ? debug_info_declaration(info, function->start) : function->declared;
}

/* Where the recording has no build ID, perf takes the file that this machine has, and its vDSO. */
static void judge_unidentified(struct object *object, const struct origins *origins)
{
	if (!strcmp(object->path, VDSO))
		object->state = origins_have_this_release(origins) ? OBJECT_FOUND : OBJECT_MISSING;
	object->is_unproven = object->state == OBJECT_FOUND && object->path[0] == '/';
}

struct object *functions_object(struct functions *functions, const char *path, struct build_id id)
{
	struct object *object;

	for (size_t i = 0; i < functions->nr_objects; i++)
		if (build_id_equal(functions->objects[i]->id, id) &&
		    !strcmp(functions->objects[i]->path, path))
			return functions->objects[i];
	object = object_open(path, id, functions->cache);
	if (functions->origins && !origins_identify(functions->origins, path))
		judge_unidentified(object, functions->origins);
	return *ARRAY_APPEND(functions->objects, functions->nr_objects) = object;
}

/* Reading a binary's symbols again takes long, so it is done only where aliases are usual. */
static bool may_be_alias(const struct object *object, const char *symbol)
{
	return !fnmatch("libc[.-]*", lbasename(object->path), 0) ||
	       (symbol[0] == '_' && symbol[1] != 'Z' && symbol[1] != 'R');
}

/* Returns the name that people know, to be freed. glibc calls itself by aliases such as __GI_abort. */
static char *known_name(struct object *object, const char *symbol, uint64_t start)
{
	const char *better = NULL;

	if (!fnmatch("*@plt", symbol, 0))
		return xstrdup(symbol);
	if (object && may_be_alias(object, symbol))
		better = object_name_at(object, start);
	if (better)
		symbol = better;
	if (!strncmp(symbol, "__GI_", strlen("__GI_")))
		symbol += strlen("__GI_");
	/* The name of generated code is free text, and may have an "@" of its own. */
	if (object && object->is_generated)
		return xstrdup(symbol);
	return xstrndup(symbol, strcspn(symbol + 1, "@") + 1);
}

struct function *functions_named(struct functions *functions, struct object *object,
				 const char *symbol, uint64_t start)
{
	struct function key = { .object = object, .symbol = known_name(object, symbol, start) };
	struct function *function = functions->table ? htab_find(functions->table, &key) : NULL;

	/* Its cold part was met first, and did not tell where it starts. */
	if (function && start) {
		htab_remove_elt(functions->table, function);
		function->start = start;
		*htab_find_slot(functions->table, function, INSERT) = function;
	}
	key.start = start;
	function = intern(functions, key);
	if (!function->name) {
		name_after_symbol(function);
		function->role = role_of(function->symbol);
	}
	free(key.symbol);
	return function;
}

struct function *functions_owner_of(struct functions *functions, struct object *object,
				    const char *symbol)
{
	struct function *owner = NULL;
	char *name;

	if (!symbol_is_cold_part(&(struct symbol){ .name = (char *)symbol }))
		return NULL;
	name = xstrndup(symbol, strstr(symbol, ".cold") - symbol);
	for (size_t i = functions->count; !owner && i--;) {
		struct function *function = functions->all[i];

		if (function->object == object && !function->inlined && function->symbol &&
		    !strcmp(function->symbol, name))
			owner = function;
	}
	if (!owner && *name)
		owner = functions_named(functions, object, name, 0);
	free(name);
	return owner;
}

struct function *functions_inlined(struct functions *functions, struct object *object,
				   const struct inlining *inlining)
{
	struct function key = { .object = object, .inlined = true, .role = ROLE_PLAIN,
				.symbol = (char *)inlining->symbol, .declared = inlining->declared };
	struct function *function;

	if (!strncmp(key.symbol, "__GI_", strlen("__GI_")))
		key.symbol += strlen("__GI_");
	function = intern(functions, key);
	if (!function->name)
		name_after_symbol(function);
	return function;
}

struct function *functions_unnamed(struct functions *functions, struct object *object,
				   uint64_t start, enum role role)
{
	struct function *function =
		intern(functions, (struct function){ .object = object, .start = start, .role = role });
	const char *file = "unknown";

	if (function->name)
		return function;
	if (object)
		file = object->state == OBJECT_ANONYMOUS ? "generated code" : lbasename(object->path);
	if (start)
		set_name(function, xasprintf("%s+%#" PRIx64, file, start));
	else
		set_name(function, xasprintf(file[0] == '[' ? "%s" : "[%s]", file));
	return function;
}

static struct function *intern_label(struct functions *functions, struct function key)
{
	struct function *function = intern(functions, key);

	if (!function->name)
		set_name(function, xstrdup(key.symbol));
	return function;
}

struct function *functions_label(struct functions *functions, const char *name, enum role role)
{
	return intern_label(functions, (struct function){ .symbol = (char *)name, .role = role });
}

struct function *functions_syscall(struct functions *functions, int number)
{
	return intern_label(functions, (struct function){
		.symbol = (char *)"[syscall]", .role = ROLE_KERNEL,
		.syscall = (size_t)number < ARRAY_SIZE(syscalls) ? syscalls[number] : NULL });
}

struct function *functions_gap(struct functions *functions, const char *cause)
{
	char *name = xasprintf("[gap: %s]", cause);
	struct function *label = functions_label(functions, name, ROLE_GAP);

	free(name);
	return label;
}

struct function *functions_unknown_caller(struct functions *functions)
{
	return functions_label(functions, "[unknown caller]", ROLE_UNKNOWN_CALLER);
}

void functions_free(struct functions *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		free(functions->all[i]->bare_name);
		free(functions->all[i]->name);
		free(functions->all[i]->short_name);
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

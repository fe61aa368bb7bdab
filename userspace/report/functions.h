/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that a trace runs through, each once. */
#ifndef PTCAP_REPORT_FUNCTIONS_H
#define PTCAP_REPORT_FUNCTIONS_H

#include "report/object.h"

enum role {
	/* Time that is no function's own. It is shown as a call all the same. */
	ROLE_KERNEL,
	ROLE_SLEEPING,
	ROLE_PREEMPTED,
	ROLE_SUSPENDED,		/* a fiber or goroutine, while its thread runs another */
	ROLE_GAP,

	ROLE_PLAIN,
	ROLE_SHAPELESS,		/* nothing tells where it begins and ends */
	ROLE_STUB,		/* a PLT entry or retpoline, which is not shown */
	ROLE_UNWIND,		/* it leaves for one of its callers */
	ROLE_UNWIND_ON,		/* and that is not the nearest */
	ROLE_SWITCH,		/* it leaves for another stack */
	ROLE_GO_PARK,		/* it calls Go's scheduler, on the thread's own stack */
	ROLE_GO_RUN,		/* it leaves that stack for a goroutine */
	ROLE_GO_RECOVER,	/* and that is the one which it has just left, after a panic */
	ROLE_GO_EXIT,
	ROLE_SCHEDULE,		/* the kernel's, in which every thread stops and goes on */
	ROLE_SWITCH_TO,		/* and the one in which perf takes the next to begin */
};

struct function {
	char *name;		/* demangled, without parameters */
	char *symbol;		/* as the binary has it; NULL if it has none */
	struct object *object;	/* NULL if it is no code, or nothing is mapped there */
	enum role role;
	bool in_kernel;
	uint32_t id;		/* its index */

	/* private */
	uint64_t start;
};

/* Starts zeroed, but for @cache. */
struct functions {
	const struct cache *cache;
	struct function **all;
	size_t count;
	struct object **objects;
	size_t nr_objects;

	/* private */
	struct htab *table;
};

static inline bool function_is_code(const struct function *function)
{
	return function->role >= ROLE_PLAIN;
}

struct object *functions_object(struct functions *functions, const char *path, struct build_id id);

/* The rarely run part of a function, "NAME.cold", is that function; *@cold tells. */
struct function *functions_named(struct functions *functions, struct object *object,
				 const char *symbol, bool *cold);

/* "FILE+0xSTART", or with a @start of 0 "[FILE]" */
struct function *functions_unnamed(struct functions *functions, struct object *object,
				   uint64_t start, enum role role);

/* One that has a name and nothing else, such as "[sleeping]" */
struct function *functions_label(struct functions *functions, const char *name, enum role role);

void functions_free(struct functions *functions);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that a trace runs through, each once. */
#ifndef PTCAP_REPORT_FUNCTIONS_H
#define PTCAP_REPORT_FUNCTIONS_H

#include "report/object.h"
#include "report/origins.h"

enum role {
	/* Time that is no function's own. It is shown as a call all the same. */
	ROLE_KERNEL,
	ROLE_SLEEPING,
	ROLE_PREEMPTED,
	ROLE_SUSPENDED,		/* a fiber or goroutine, while its thread runs another */
	ROLE_GAP,
	ROLE_UNEXPLAINED,	/* the trigger measured it, and neither the trace nor a gap has it */
	ROLE_UNKNOWN_CALLER,	/* it stands for the frames that the trace does not tell */

	ROLE_PLAIN,
	ROLE_SHAPELESS,		/* nothing tells where it begins and ends */
	ROLE_STUB,		/* a PLT entry or retpoline, which is not shown */
	ROLE_UNWIND,		/* it leaves for one of its callers */
	ROLE_UNWIND_ON,		/* like ROLE_UNWIND, but never for its direct caller */
	ROLE_SWITCH,		/* it leaves for another stack */
	ROLE_GO_PARK,		/* it calls Go's scheduler, on the thread's own stack */
	ROLE_GO_RUN,		/* it leaves the thread's own stack for a goroutine */
	ROLE_GO_RECOVER,	/* after a panic, it resumes the goroutine that was just left */
	ROLE_GO_EXIT,
	ROLE_SCHEDULE,		/* __schedule(), in which every thread stops and goes on */
	ROLE_SWITCH_TO,		/* __switch_to(), where perf takes the next thread to begin */
};

/* A function is a place in a binary. Several may have one symbol. */
struct function {
	char *bare_name;	/* demangled, without parameters */
	/* These differ from those of the binary's other functions; see names.h. */
	char *name, *short_name;
	char *symbol;		/* as the binary has it; NULL if it has none */
	struct object *object;	/* NULL if it is no code, or nothing is mapped there */
	uint64_t start;		/* its offset in the file; 0 if that is not known */
	enum role role;
	bool in_kernel;
	bool inlined;
	const char *syscall;	/* the system call that a "[syscall]" is, or NULL */
	uint32_t id;		/* its index */

	/* Generated code seems to call it, but that code may have been rewritten before it was saved. */
	bool called_by_generated;
	bool surely_ran;	/* a packet has its address, or code from a file leads to it */
	/* How often a stray return of this function has turned out to be no switch of stacks. */
	unsigned int nr_false_switches;

	/* private */
	struct source declared;	/* if it is inlined */
};

/* Starts zeroed, but for @cache and @origins. */
struct functions {
	const struct cache *cache;
	const struct origins *origins;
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

static inline bool function_is_absence(const struct function *function)
{
	return function->role >= ROLE_SLEEPING && function->role <= ROLE_SUSPENDED;
}

static inline bool function_is_doubtful(const struct function *function)
{
	return function->called_by_generated && !function->surely_ran;
}

/* Where it is declared. */
struct source function_source(const struct function *function);

struct object *functions_object(struct functions *functions, const char *path, struct build_id id);

/* @symbol is perf's name for the code at @start, which may be an alias or have a version. */
struct function *functions_named(struct functions *functions, struct object *object,
				 const char *symbol, uint64_t start);

/* The function whose rarely run part is @symbol, "NAME.cold"; NULL if it is no such part. */
struct function *functions_owner_of(struct functions *functions, struct object *object,
				    const char *symbol);

/* All the copies of one function that were inlined in @object are the same. */
struct function *functions_inlined(struct functions *functions, struct object *object,
				   const struct inlining *inlining);

/* "FILE+0xSTART", or with a @start of 0 "[FILE]" */
struct function *functions_unnamed(struct functions *functions, struct object *object,
				   uint64_t start, enum role role);

/* A label: a function that has a name and nothing else, such as "[sleeping]" */
struct function *functions_label(struct functions *functions, const char *name, enum role role);

/* "[syscall]", for the system call with that @number, or with -1 for any. */
struct function *functions_syscall(struct functions *functions, int number);

/* "[gap: CAUSE]" */
struct function *functions_gap(struct functions *functions, const char *cause);

struct function *functions_unknown_caller(struct functions *functions);

void functions_free(struct functions *functions);

#endif

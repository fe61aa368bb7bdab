// SPDX-License-Identifier: GPL-2.0
/* Decides which function or USDT probe a name means, or says why it cannot. */
#include "symbols/resolver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/instance.h"
#include "symbols/match.h"
#include "symbols/suggest.h"
#include "util/array.h"
#include "util/error.h"

#define MAX_LISTED 12

struct resolver {
	struct binary_set set;
	struct program *programs;
	size_t nr_programs;
	struct symbol_table kernel;
	bool is_redeploy;
};

/* The best matches for a name so far, and the files that were searched for them. */
struct search {
	struct resolver *resolver;
	const char *name;
	enum match match;
	struct sites best;
	struct binary **searched;
	size_t nr_searched;
};

struct resolver *resolver_new(const struct symbol_scope *scope)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	resolver->is_redeploy = scope->is_redeploy;
	resolver->nr_programs = scope->nr_pids ?: 1;
	resolver->programs = xcalloc(resolver->nr_programs, sizeof(*resolver->programs));
	for (size_t i = 0; i < resolver->nr_programs; i++) {
		resolver->programs[i].set = &resolver->set;
		if (scope->nr_pids)
			resolver->programs[i].pid = scope->pids[i];
		else
			resolver->programs[i].command = scope->command;
	}
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	for (size_t i = 0; i < resolver->nr_programs; i++)
		program_free(&resolver->programs[i]);
	free(resolver->programs);
	binary_set_free(&resolver->set);
	symbol_table_free(&resolver->kernel);
	free(resolver);
}

int resolve_table(struct resolver *resolver, struct binary *binary,
		  const struct symbol_table **table)
{
	*table = binary ? binary_symbols(binary) : &resolver->kernel;
	return binary || resolver->kernel.count ? 0 : symbol_table_read_kernel(&resolver->kernel);
}

static int find_binary(struct program *program, const char *name, struct binary **binary)
{
	*binary = NULL;
	return strcasecmp(name, KERNEL_BINARY) ? program_find_binary(program, name, binary) : 0;
}

void resolve_libraries(struct resolver *resolver, const char *name, struct sites *files)
{
	for (size_t i = 0; i < resolver->nr_programs; i++) {
		struct program *program = &resolver->programs[i];
		struct binary *binary;

		if (!program_find_executable(program))
			sites_add(files, &(struct site){ .binary = program->executable });
		if (!program_find_binary(program, name, &binary))
			sites_add(files, &(struct site){ .binary = binary });
	}
}

int resolve_binary(struct resolver *resolver, const char *name, struct binary **binary)
{
	int err = -ENOENT;

	for (size_t i = 0; i < resolver->nr_programs && err; i++)
		err = find_binary(&resolver->programs[i], name, binary);
	return err;
}

static const char *describe(const struct binary *binary)
{
	return binary ? binary->path : "the kernel";
}

/* Without CAP_SYSLOG every address in the kernel reads as 0, and a probe is set by name. */
static bool same_place(const struct site *a, const struct site *b)
{
	if (a->binary != b->binary || a->address != b->address)
		return false;
	if (a->binary || a->address || !a->symbol || !b->symbol)
		return true;
	return !strcmp(a->symbol->name, b->symbol->name);
}

bool sites_have(const struct sites *sites, const struct site *site)
{
	for (size_t i = 0; i < sites->count; i++)
		if (same_place(&sites->sites[i], site))
			return true;
	return false;
}

void sites_add(struct sites *sites, const struct site *site)
{
	if (!sites_have(sites, site))
		*ARRAY_APPEND(sites->sites, sites->count) = *site;
}

static void add_match(struct search *search, struct binary *binary, const struct symbol *symbol)
{
	const struct site site = { .binary = binary, .address = symbol->address, .symbol = symbol };
	struct sites *best = &search->best;
	struct site *last = best->count ? &best->sites[best->count - 1] : NULL;

	/* Aliases are neighbours in the table, and the best known comes last. */
	if (!last || !same_place(last, &site))
		last = ARRAY_APPEND(best->sites, best->count);
	*last = site;
}

static int search_binary(struct search *search, struct binary *binary, enum match at_least)
{
	const struct symbol_table *table;
	int err = resolve_table(search->resolver, binary, &table);

	if (err)
		return err;
	*ARRAY_APPEND(search->searched, search->nr_searched) = binary;
	for (size_t i = 0; i < table->count; i++) {
		enum match match = symbol_match(&table->symbols[i], search->name);

		if (match < at_least || match < search->match)
			continue;
		if (match > search->match)
			search->best.count = 0;
		search->match = match;
		add_match(search, binary, &table->symbols[i]);
	}
	return 0;
}

static void search_free(struct search *search)
{
	free(search->best.sites);
	free(search->searched);
}

/* Keep the global symbols, if there are any. Returns how many those are. */
static size_t prefer_global(struct sites *sites)
{
	size_t kept = 0;

	for (size_t i = 0; i < sites->count; i++)
		if (sites->sites[i].symbol->global)
			sites->sites[kept++] = sites->sites[i];
	sites->count = kept ?: sites->count;
	return kept;
}

static int search_program(struct search *search, struct program *program)
{
	int err = program_find_executable(program);

	if (!err)
		err = search_binary(search, program->executable, MATCH_WILDCARD);
	if (err || search->match > MATCH_PARTIAL)
		return err;

	/* A library's function wins over the executable's only if its name matches better. */
	enum match at_least = search->match + 1;

	program_find_libraries(program);
	for (size_t i = 0; i < program->nr_libraries && !err; i++)
		err = search_binary(search, program->libraries[i], at_least);
	/* The program cannot mean a library's private function if another library exports one. */
	if (search->match > MATCH_PARTIAL)
		prefer_global(&search->best);
	return err;
}

static char *near_names(const struct search *search)
{
	struct suggestions suggestions = { 0 };

	for (size_t i = 0; i < search->nr_searched; i++) {
		const struct symbol_table *table;

		if (!resolve_table(search->resolver, search->searched[i], &table))
			suggestions_collect(&suggestions, table, search->name);
	}
	return suggestions_finish(&suggestions);
}

/* Real names can have most of these characters too, so only a name that was not found is tested. */
static bool looks_like_regex(const char *name)
{
	size_t length = strlen(name);

	if (strstr(name, "operator"))
		return strstr(name, ".*");
	return strpbrk(name, "^|?\\+") || strstr(name, ".*") || strstr(name, "]*") ||
	       strstr(name, "[0-9]") || name[length - 1] == '$' ||
	       (name[0] == '/' && name[length - 1] == '/');
}

static int fail_unknown(const struct search *search)
{
	const struct binary *first = search->nr_searched ? search->searched[0] : NULL;
	char *near;

	if (looks_like_regex(search->name))
		return fail(ENOENT, "there is no function '%s' in %s, and a name is not a regular "
			    "expression\n  Write '*' for any text, as in 'handle_*'.", search->name,
			    describe(first));
	near = near_names(search);
	fail(ENOENT, "there is no function '%s' in %s%s%s%s", search->name, describe(first),
	     search->nr_searched > 1 ? " or its libraries" : "",
	     first && first->stripped ?
		     "\n  The file is stripped: install its debug symbols, or give 0xOFFSET." :
		     "\n  A function that was inlined everywhere has no symbol.",
	     near);
	free(near);
	return -ENOENT;
}

static int fail_ambiguous(const struct search *search, bool numbered)
{
	char *list = xstrdup("");

	for (size_t i = 0; i < search->best.count && i < MAX_LISTED; i++) {
		const struct site *site = &search->best.sites[i];
		char *name = instance_name(site->binary, site->symbol);
		char *place = numbered ? xasprintf("#%zu at %#" PRIx64, i + 1, site->address) :
					 xasprintf("%#" PRIx64 "@%s", site->address,
						   site->binary ? site->binary->path :
								  KERNEL_BINARY);

		list = reconcat(list, list, "\n    ", name, "  ", place, NULL);
		free(place);
		free(name);
	}
	fail(ENOTUNIQ, "'%s' names %zu functions; choose one by its full name or %s:%s%s",
	     search->name, search->best.count,
	     numbered ? "as 'NAME #N'" : "its offset, or all of them by adding '*'", list,
	     search->best.count > MAX_LISTED ? "\n    ..." : "");
	free(list);
	return -ENOTUNIQ;
}

static int take_only_match(const struct search *search, bool numbered, struct site *site)
{
	if (!search->best.count)
		return fail_unknown(search);
	if (search->best.count > 1)
		return fail_ambiguous(search, numbered);
	*site = search->best.sites[0];
	return 0;
}

int resolve_symbol(struct resolver *resolver, struct binary *binary, const char *name,
		   int occurrence, struct site *site)
{
	struct search search = { .resolver = resolver, .name = name };
	int err = search_binary(&search, binary, MATCH_PARTIAL);
	size_t count = search.best.count;

	if (count && occurrence == OCCURRENCE_GLOBAL && !prefer_global(&search.best))
		err = fail(ENOENT, "no '%s' in %s is global", name, describe(binary));
	else if (count && occurrence > 0 && (size_t)occurrence > count)
		err = fail(ENOENT, "there is no '%s #%d': %s has %zu of that name", name,
			   occurrence, describe(binary), count);
	else if (count && occurrence > 0)
		*site = search.best.sites[occurrence - 1];
	else if (!err)
		err = take_only_match(&search, true, site);
	if (!err && site->symbol && site->symbol->indirect)
		err = fail(EINVAL, "'%s' in %s is an IFUNC, which runs once to choose an "
			   "implementation: name that one", name, describe(binary));
	search_free(&search);
	return err;
}

static int find_offset(struct resolver *resolver, struct binary *binary, const char *text,
		       struct site *site)
{
	const struct symbol_table *table;
	uint64_t number;
	char *end;
	int err;

	errno = 0;
	number = strtoull(text, &end, 16);
	if (errno || *end)
		return fail(EINVAL, "'%s' is not a hexadecimal offset", text);
	err = resolve_table(resolver, binary, &table);
	if (err)
		return err;
	/* What nm prints for a file that is not position independent cannot be an offset. */
	if (binary && !binary_address_of(binary, number))
		number = binary_offset_of(binary, number, PF_X);
	*site = (struct site){ .binary = binary, .address = number };
	site->symbol = symbol_table_at(table, number);
	if (!number || (!binary && !site->symbol))
		return fail(ENOENT, "%s has no code at %s", describe(binary), text);
	return 0;
}

struct query {
	const char *provider, *name, *binary;
};

static int search_named(struct search *search, struct program *program, const struct query *query,
			struct binary *binary)
{
	return query->binary ? search_binary(search, binary, MATCH_WILDCARD) :
			       search_program(search, program);
}

/* Find "shop::total<u32>" among the symbols that are called "shop::total" and a hash. */
static void search_instances(struct search *search, struct program *program,
			     const struct query *query, struct binary *binary)
{
	const char *arguments = strstr(query->name, "::<") ?: strchrnul(query->name, '<');
	char *generic = xstrndup(query->name, arguments - query->name);
	struct search all = { .resolver = search->resolver, .name = generic };

	if (*arguments && *generic)
		search_named(&all, program, query, binary);
	for (size_t i = 0; i < all.best.count; i++) {
		const struct site *site = &all.best.sites[i];
		char *name = instance_name(site->binary, site->symbol);

		if (symbol_name_is(name, query->name))
			sites_add(&search->best, site);
		free(name);
	}
	search_free(&all);
	free(generic);
}

static int take_matches(const struct search *search, struct sites *sites)
{
	struct site site;
	int err = search->match == MATCH_WILDCARD ? 0 : take_only_match(search, false, &site);

	if (!err && search->best.count > MAX_WILDCARD_MATCHES)
		return fail(E2BIG, "'%s' names %zu functions, and the limit is %d", search->name,
			    search->best.count, MAX_WILDCARD_MATCHES);
	for (size_t i = 0; !err && i < search->best.count; i++)
		sites_add(sites, &search->best.sites[i]);
	return err;
}

static int find_function(struct resolver *resolver, struct program *program,
			 const struct query *query, struct sites *sites)
{
	struct search search = { .resolver = resolver, .name = query->name };
	struct binary *binary = NULL;
	struct site site = { 0 };
	int err = query->binary ? find_binary(program, query->binary, &binary) :
				  program_find_executable(program);

	if (err)
		return err;
	if (!strncasecmp(query->name, "0x", 2)) {
		if (resolver->is_redeploy)
			return fail(EINVAL, "an offset holds for one build, so it follows no redeploy");
		err = find_offset(resolver, query->binary ? binary : program->executable,
				  query->name, &site);
		if (!err)
			sites_add(sites, &site);
		return err;
	}
	err = search_named(&search, program, query, binary);
	if (!err && !search.best.count)
		search_instances(&search, program, query, binary);
	err = err ?: take_matches(&search, sites);
	search_free(&search);
	return err;
}

/* DTrace writes "-" where the note has "__". */
static bool same_probe_name(const char *noted, const char *typed)
{
	for (; *typed; typed++, noted++) {
		if (*typed == '-' && noted[0] == '_' && noted[1] == '_')
			noted++;
		else if (*typed != *noted)
			return false;
	}
	return !*noted;
}

/* Returns how many sites @binary has, and adds its other probes' names to @others. */
static size_t search_notes(struct binary *binary, const struct query *query, struct sites *sites,
			   struct symbol_table *others)
{
	struct usdt_note *notes;
	size_t count = binary_usdt_notes(binary, &notes), found = 0;

	for (const struct usdt_note *note = notes; count--; note++) {
		if (!strcmp(note->provider, query->provider) &&
		    same_probe_name(note->name, query->name)) {
			sites_add(sites, &(struct site){ .binary = binary,
							 .address = note->offset,
							 .semaphore = note->semaphore });
			found++;
		} else {
			char *name = concat(note->provider, ":", note->name, NULL);

			symbol_table_add(others, name, strlen(name));
			free(name);
		}
	}
	free(notes);
	return found;
}

static int fail_unknown_usdt(const struct query *query, const struct binary *binary,
			     const struct symbol_table *others)
{
	char *typed = concat(query->provider, ":", query->name, NULL), *near;
	struct suggestions suggestions = { 0 };

	suggestions_collect(&suggestions, others, typed);
	suggestions_collect(&suggestions, others, query->name);
	near = suggestions_finish(&suggestions);
	fail(ENOENT, "there is no USDT probe '%s' in %s%s\n  'ptcap list' shows those that it has.%s",
	     typed, binary->path, query->binary ? "" : " or its libraries", near);
	free(near);
	free(typed);
	return -ENOENT;
}

static int find_usdt(struct resolver *resolver __attribute__((unused)), struct program *program,
		     const struct query *query, struct sites *sites)
{
	struct symbol_table others = { 0 };
	struct binary *binary = NULL;
	size_t found;
	int err = query->binary ? program_find_binary(program, query->binary, &binary) :
				  program_find_executable(program);

	if (err)
		return err;
	binary = binary ?: program->executable;
	found = search_notes(binary, query, sites, &others);
	/* A probe in an inline function is in every file that uses it. */
	if (!query->binary) {
		program_find_libraries(program);
		for (size_t i = 0; i < program->nr_libraries; i++)
			found += search_notes(program->libraries[i], query, sites, &others);
	}
	if (!found)
		err = fail_unknown_usdt(query, binary, &others);
	symbol_table_free(&others);
	return err;
}

/* It is enough that one of the processes has what is asked for. */
static int find_in_programs(struct resolver *resolver, const struct query *query,
			    struct sites *sites,
			    int (*find)(struct resolver *resolver, struct program *program,
					const struct query *query, struct sites *sites))
{
	int err = 0;

	/* Backwards, so that the message that remains is about the first process. */
	for (size_t i = resolver->nr_programs; i-- > 0;) {
		err = find(resolver, &resolver->programs[i], query, sites);
		if (err && err != -ENOENT)
			return err;
	}
	return sites->count ? 0 : err;
}

const struct binary_set *resolver_files(struct resolver *resolver)
{
	return &resolver->set;
}

int resolve_function(struct resolver *resolver, const char *name, const char *binary,
		     struct sites *sites)
{
	const struct query query = { .name = name, .binary = binary };

	return find_in_programs(resolver, &query, sites, find_function);
}

int resolve_usdt(struct resolver *resolver, const char *provider, const char *name,
		 const char *binary, struct sites *sites)
{
	const struct query query = { provider, name, binary };

	return find_in_programs(resolver, &query, sites, find_usdt);
}

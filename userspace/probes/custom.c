// SPDX-License-Identifier: GPL-2.0
/*
 * Attaches a user's programs where their section names say. libbpf would set a uprobe in every
 * process, and knows fewer ways to name a function, so uprobes are set as those of the built-in
 * triggers are.
 */
#include "probes/custom.h"

#include <errno.h>
#include <stdlib.h>

#include "probes/functions.h"
#include "probes/spec.h"
#include "symbols/place.h"
#include "util/array.h"
#include "util/error.h"

int custom_open(struct custom *custom, const char *path)
{
	loader_reset_log();
	custom->object = bpf_object__open_file(path, NULL);
	if (!custom->object && (errno == ENOENT || errno == EACCES))
		return fail(errno, "cannot open %s: %m", path);
	if (!custom->object) {
		loader_fail(errno, "read", path);
		return fail(ENOEXEC, "%s\n  It must be compiled with 'clang -O2 -g -target bpf -c'.",
			    error_text());
	}
	if (!bpf_object__find_map_by_name(custom->object, HITS_MAP))
		return fail(EINVAL, "%s was not built with this ptcap's ptcap.bpf.h", path);
	if (!bpf_object__next_program(custom->object, NULL))
		return fail(EINVAL, "%s has no program: mark a function with SEC(\"...\")", path);
	return 0;
}

void custom_close(struct custom *custom)
{
	for (size_t i = 0; i < custom->nr_links; i++)
		bpf_link__destroy(custom->links[i]);
	free(custom->links);
	bpf_object__close(custom->object);
}

/* Returns what follows "@type/" in the section name, or NULL. */
static const char *place_of(const struct bpf_program *program, const char *type)
{
	const char *section = bpf_program__section_name(program);
	size_t length = strlen(type);

	return !strncmp(section, type, length) && section[length] == '/' ? section + length + 1 :
									   NULL;
}

bool custom_uses_uprobes(const struct custom *custom)
{
	struct bpf_program *program;

	/* This finds uprobe, uretprobe and usdt programs, with their variants. */
	bpf_object__for_each_program(program, custom->object)
		if (bpf_program__section_name(program)[0] == 'u')
			return true;
	return false;
}

/*
 * Turns libbpf's BINARY:NAME into our NAME@BINARY. Text that is in our form already stays as it
 * is: there a colon is doubled, as in C++, or is part of the binary's path.
 */
static char *to_function_syntax(const char *place)
{
	const char *colon = strchr(place, ':');

	if (!colon || colon[1] == ':' || strchr(colon, '@') ||
	    (place[0] != '/' && strchr(place, '@')))
		return xstrdup(place);
	return xasprintf("%s@%.*s", colon + 1, (int)(colon - place), place);
}

static int add_uprobe(const struct bpf_program *program, const char *place, bool on_return,
		      struct setup *setup, unsigned int number)
{
	char *function = to_function_syntax(place);
	struct sites sites = { 0 };
	struct spec spec;
	int err = spec_parse_window(function, &spec);

	free(function);
	if (err)
		return fail(EINVAL, "the section name '%s' does not end in FUNC[@BINARY]",
			    bpf_program__section_name(program));
	err = find_functions(setup->resolver, spec.name, spec.binary,
			     on_return ? USE_RETURN_PROBE : USE_PLACE, &sites);
	if (!err)
		err = setup_probe(setup, &sites, on_return, program, number);
	free(sites.sites);
	spec_free(&spec);
	return err;
}

static int add_tracepoint(const struct bpf_program *program, const char *place,
			  struct kernel_probes *probes)
{
	char *text = concat("tracepoint:", place, NULL);
	struct spec spec;
	int err = spec_parse_trigger(text, &spec);

	free(text);
	if (err)
		return fail(EINVAL, "the section name '%s' does not end in CATEGORY/NAME",
			    bpf_program__section_name(program));
	err = kernel_probes_add_tracepoint(probes, spec.group, spec.name,
					   (struct probe_action){ .program = program });
	spec_free(&spec);
	return err;
}

/*
 * Only libbpf can give a USDT program its arguments, so libbpf sets those probes. This first puts
 * each of their places through place_check().
 */
static int check_usdt(struct resolver *resolver, const char *place)
{
	char *copy = xstrdup(place), *name = copy;
	const char *path = strsep(&name, ":"), *provider = strsep(&name, ":");
	struct sites sites = { 0 };
	int err;

	/* libbpf looks for a bare name in its own way, and could find another file than we would. */
	if (!strchr(path, '/') || !name)
		err = fail(EINVAL, "a USDT section must be named usdt/PATH:PROVIDER:NAME, with a '/' in PATH");
	else
		err = resolve_usdt(resolver, provider, name, path, &sites);
	for (size_t i = 0; !err && i < sites.count; i++) {
		err = place_check(sites.sites[i].binary, sites.sites[i].address);
		if (err)
			fail(-err, "cannot probe %s: %s", place, error_text());
	}
	free(sites.sites);
	free(copy);
	return err;
}

/* libbpf would set a probe wherever the section's name says, without asking place_check(). */
static int check_section(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program), *place = strchr(section, '/');
	struct resolver *resolver;
	int err;

	if (section[0] != 'u' || !place)
		return 0;
	if (strncmp(section, "usdt", strlen("usdt")) != 0)
		return fail(EINVAL, "the places of the section '%s' cannot be checked\n"
			    "  Use uprobe/FUNC or uretprobe/FUNC, where '*' stands for any text.", section);
	resolver = resolver_new(&(struct symbol_scope){ 0 });
	err = check_usdt(resolver, place + 1);
	resolver_free(resolver);
	return err;
}

static int attach_program(struct custom *custom, const struct bpf_program *program,
			  struct setup *setup, unsigned int number)
{
	const char *place = place_of(program, "uprobe") ?: place_of(program, "uprobe.s");
	struct bpf_link *link;
	int err;

	if (place)
		return add_uprobe(program, place, false, setup, number);
	place = place_of(program, "uretprobe") ?: place_of(program, "uretprobe.s");
	if (place)
		return add_uprobe(program, place, true, setup, number);
	if (custom->attached)
		return 0;
	place = place_of(program, "tracepoint") ?: place_of(program, "tp");
	if (place)
		return add_tracepoint(program, place, setup->kernel_probes);

	err = check_section(program);
	if (err)
		return err;
	loader_reset_log();
	link = bpf_program__attach(program);
	if (!link && errno == EOPNOTSUPP)
		return fail(EINVAL, "the section name '%s' does not say where to attach %s()",
			    bpf_program__section_name(program), bpf_program__name(program));
	if (!link)
		return loader_fail(errno, "attach", bpf_program__section_name(program));
	*ARRAY_APPEND(custom->links, custom->nr_links) = link;
	return 0;
}

int custom_attach(struct custom *custom, struct setup *setup, unsigned int number)
{
	struct bpf_program *program;
	int err = 0;

	if (!custom->attached)
		err = loader_share_maps(&setup->loader, custom->object) ?:
		      bpf_object__load(custom->object);
	if (err)
		return loader_fail(-err, "load", "it");
	bpf_object__for_each_program(program, custom->object)
		if (!err && bpf_program__autoload(program))
			err = attach_program(custom, program, setup, number);
	custom->attached = true;
	return err;
}

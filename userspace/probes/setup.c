// SPDX-License-Identifier: GPL-2.0
#include "probes/setup.h"

#include <bpf/bpf.h>
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "probes/bpf/cookie.h"
#include "probes/functions.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

#define NAME "the built-in BPF programs"

int setup_opened(struct bpf_object *object)
{
	struct bpf_program *program;

	if (!object)
		return loader_fail(errno, "open", NAME);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	return 0;
}

struct bpf_program *setup_use(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
	return program;
}

int setup_load(struct setup *setup, struct bpf_object_skeleton *skeleton)
{
	int err = loader_share_maps(&setup->loader, *skeleton->obj);

	loader_pad_maps(*skeleton->obj);
	if (!err)
		err = bpf_object__load_skeleton(skeleton);
	if (err)
		return loader_fail(-err, "load", NAME);
	err = bpf_object__attach_skeleton(skeleton);
	if (err)
		return loader_fail(-err, "attach", NAME);
	return setup_watch(setup, bpf_object__find_map_by_name(*skeleton->obj, HITS_MAP),
			   setup->on_hit, setup->hit_context);
}

int setup_watch(struct setup *setup, const struct bpf_map *ring, ring_buffer_sample_fn handle,
		void *context)
{
	bool mapped;

	if (setup->rings) {
		mapped = !ring_buffer__add(setup->rings, bpf_map__fd(ring), handle, context);
	} else {
		setup->rings = ring_buffer__new(bpf_map__fd(ring), handle, context, NULL);
		mapped = setup->rings;
	}
	return mapped ? 0 : fail(errno, "cannot map a BPF ring buffer: %m");
}

int setup_probe(struct setup *setup, const struct sites *sites, bool on_return,
		const struct bpf_program *program, uint64_t cookie)
{
	const struct probe_action action = { program, cookie, on_return };
	int err = 0;

	/* The kernel's code does not change, so a later search has nothing to add there. */
	if (sites->count && !sites->sites[0].binary)
		return setup->is_attached ? 0 : kernel_probes_add(setup->kernel_probes, sites, action);
	for (size_t i = 0; !err && i < sites->count; i++) {
		stems_add(setup->stems, sites->sites[i].binary->path, COOKIE_TRIGGER(cookie));
		err = uprobes_add(setup->uprobes, &sites->sites[i], action);
	}
	return err;
}

int setup_probe_entries(struct setup *setup, const struct spec *spec, const struct sites *sites,
			struct recipe *recipes, struct probe_action action)
{
	int err = 0;

	/* All kernel functions have one convention, and are attached together. */
	if (sites->count && !sites->sites->binary) {
		saving_prepare(setup->saving, spec, sites->sites, recipes, &action.cookie);
		return setup_probe(setup, sites, false, action.program, action.cookie);
	}
	for (struct site *site = sites->sites; !err && site < sites->sites + sites->count; site++) {
		uint64_t cookie = action.cookie;

		saving_prepare(setup->saving, spec, site, recipes, &cookie);
		err = setup_probe(setup, &(struct sites){ site, 1 }, false, action.program, cookie);
	}
	return err;
}

int setup_find_places(const struct setup *setup, const char *provider, const char *name,
		      const char *binary, struct sites *sites)
{
	if (provider)
		return resolve_usdt(setup->resolver, provider, name, binary, sites);
	return find_entry_probes(setup->resolver, name, binary, sites);
}

int setup_run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		return fail(errno, "cannot run the BPF program %s: %m", bpf_program__name(program));
	return 0;
}

uint64_t setup_clock(void)
{
	uint64_t now = 0;

	verb_perform_once(PTCAP_VERB_CLOCK, &now);
	return now;
}

void setup_note_unfollowed(struct setup *setup, uint64_t from, uint64_t until)
{
	if (setup->ledger)
		ledger_add_not_followed(setup->ledger, -1, from, until);
}

/*
 * Tells whether @text differs from recent messages in more than its numbers. A service may start
 * many processes that all have the same trouble.
 */
static bool is_news(struct setup *setup, const char *text)
{
	uint32_t hash = 0;

	for (; *text; text++)
		if (!isxdigit((unsigned char)*text))
			hash = xcrc32((const unsigned char *)text, 1, hash);
	for (size_t i = 0; i < setup->nr_told && i < MAX_TOLD_LOSSES; i++)
		if (setup->told[i] == hash)
			return false;
	setup->told[setup->nr_told++ % MAX_TOLD_LOSSES] = hash;
	return true;
}

static __attribute__((format(printf, 2, 0))) void tell(struct setup *setup, const char *format,
						       va_list arguments)
{
	char *text = xvasprintf(format, arguments);

	if (is_news(setup, text))
		notice("%s", text);
	free(text);
}

void setup_tell(struct setup *setup, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	tell(setup, format, arguments);
	va_end(arguments);
}

void setup_lose_calls(struct setup *setup, uint64_t from, uint64_t until, const char *format, ...)
{
	va_list arguments;

	setup_note_unfollowed(setup, from, until);
	va_start(arguments, format);
	tell(setup, format, arguments);
	va_end(arguments);
}

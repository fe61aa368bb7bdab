// SPDX-License-Identifier: GPL-2.0
#include "probes/event_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

/* The skeleton uses the types above. */
#include "events.skel.h"

#define NOT_ENDED (-1)

static int open_once(struct events_bpf **events)
{
	if (*events)
		return 0;
	*events = events_bpf__open();
	return setup_opened(*events ? (*events)->obj : NULL);
}

int event_probes_add(struct events_bpf **events, struct setup *setup, const struct spec *spec,
		     unsigned int number)
{
	struct probe_action action = { .cookie = number };
	struct sites sites = { 0 };
	int err = open_once(events);

	if (err)
		return err;
	if (spec->kind == SPEC_TRACEPOINT) {
		action.program = setup_use((*events)->progs.on_tracepoint);
		return kernel_probes_add_tracepoint(setup->kernel_probes, spec->group, spec->name,
						    action);
	}
	action.program = setup_use((*events)->progs.on_probe);
	err = setup_find_places(setup, spec->group, spec->name, spec->binary, &sites);
	if (!err)
		err = setup_probe_entries(setup, spec, &sites, (*events)->bss->recipes, action);
	free(sites.sites);
	return err;
}

int event_probes_load(struct events_bpf **result, struct setup *setup,
		      const struct symbol_scope *scope)
{
	int err = scope->nr_pids ? open_once(result) : 0;
	struct events_bpf *events = *result;

	if (err || !events)
		return err;
	events->rodata->wanted_values = saving_wanted(setup->saving);
	bpf_program__set_autoload(events->progs.on_exit, scope->nr_pids);
	bpf_map__set_max_entries(events->maps.endings, scope->nr_pids ?: 1);
	err = setup_load(setup, events->skeleton);
	for (size_t i = 0; !err && i < scope->nr_pids; i++)
		bpf_map_update_elem(bpf_map__fd(events->maps.endings), &scope->pids[i],
				    &(int){ NOT_ENDED }, BPF_ANY);
	return err;
}

int event_probes_ending(const struct events_bpf *events, pid_t pid)
{
	int status = NOT_ENDED;

	if (events)
		bpf_map_lookup_elem(bpf_map__fd(events->maps.endings), &pid, &status);
	return status;
}

void event_probes_close(struct events_bpf *events)
{
	events_bpf__destroy(events);
}

// SPDX-License-Identifier: GPL-2.0
/* Chooses, configures and loads the built-in programs. */
#include "trigger/builtin.h"

#include <errno.h>
#include <stdlib.h>

#include "bpf/cookie.h"
#include "builtin.skel.h"
#include "trigger/functions.h"
#include "util/error.h"

#define NAME "the built-in BPF programs"

int builtin_open(struct builtin_bpf **builtin)
{
	struct bpf_program *program;

	loader_reset_log();
	*builtin = builtin_bpf__open();
	if (!*builtin)
		return loader_fail(errno, "open", NAME);
	bpf_object__for_each_program(program, (*builtin)->obj)
		bpf_program__set_autoload(program, false);
	bpf_map__set_autocreate((*builtin)->maps.kernel_calls, false);
	return 0;
}

void builtin_close(struct builtin_bpf *builtin)
{
	builtin_bpf__destroy(builtin);
}

static struct bpf_program *use(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
	return program;
}

/* The entry comes first, so that every return finds the time of its own call. */
static int add_slow(struct builtin_bpf *builtin, const struct sites *sites, uint64_t cookie,
		    struct probes *probes)
{
	struct bpf_program *entry = builtin->progs.on_user_entry;
	struct bpf_program *exit = builtin->progs.on_user_return;

	if (sites->sites[0].binary) {
		use(builtin->progs.on_fork);
	} else {
		entry = builtin->progs.on_kernel_entry;
		exit = builtin->progs.on_kernel_return;
		bpf_map__set_autocreate(builtin->maps.kernel_calls, true);
	}
	return probes_add(probes, sites, false, use(entry), cookie) ?:
	       probes_add(probes, sites, true, use(exit), cookie);
}

/* The return comes first, so that no thread enters a window that it will not leave. */
static int add_window(struct builtin_bpf *builtin, const struct sites *sites, struct probes *probes)
{
	return probes_add(probes, sites, true, use(builtin->progs.on_window_return), 0) ?:
	       probes_add(probes, sites, false, use(builtin->progs.on_window_entry), 0);
}

static int add_at_sites(struct builtin_bpf *builtin, const struct spec *spec, uint64_t cookie,
			struct resolver *resolver, struct probes *probes)
{
	struct sites sites = { 0 };
	int err = spec->kind == SPEC_USDT ?
			  resolve_usdt(resolver, spec->group, spec->name, spec->binary, &sites) :
			  find_probe_sites(resolver, spec->name, spec->binary,
					   spec->kind != SPEC_CALL, &sites);

	if (!err && spec->kind == SPEC_SLOW)
		err = add_slow(builtin, &sites, cookie, probes);
	else if (!err && spec->kind == SPEC_WINDOW)
		err = add_window(builtin, &sites, probes);
	else if (!err)
		err = probes_add(probes, &sites, false, use(builtin->progs.on_probe), cookie);
	free(sites.sites);
	return err;
}

int builtin_add(struct builtin_bpf *builtin, const struct spec *spec, unsigned int number,
		struct resolver *resolver, struct probes *probes)
{
	uint64_t cookie = COOKIE(number, spec->duration_ns);

	switch (spec->kind) {
	case SPEC_TRACEPOINT:
		return probes_add_tracepoint(probes, spec->group, spec->name,
					     use(builtin->progs.on_tracepoint), cookie);
	case SPEC_CRASH:
		builtin->rodata->crash_trigger = number;
		use(builtin->progs.on_signal);
		return 0;
	case SPEC_SIGNAL:
		builtin->rodata->signal_triggers[spec->signal] = number;
		use(builtin->progs.on_signal);
		return 0;
	default:
		return add_at_sites(builtin, spec, cookie, resolver, probes);
	}
}

int builtin_load(struct builtin_bpf *builtin, const struct loader *loader,
		 const struct probes *probes)
{
	int err;

	builtin->rodata->report_forks = probes_follow_forks(probes);
	if (builtin->rodata->report_forks)
		use(builtin->progs.on_fork);
	err = loader_load(loader, builtin->obj, NAME);
	if (err)
		return err;
	/* This passes over the programs whose section names no place. */
	err = builtin_bpf__attach(builtin);
	return err ? loader_fail(-err, "attach", NAME) : 0;
}

int builtin_hits_fd(const struct builtin_bpf *builtin)
{
	return bpf_map__fd(builtin->maps.ptcap_hits_v1);
}

int builtin_forks_fd(const struct builtin_bpf *builtin)
{
	return bpf_map__fd(builtin->maps.forks);
}

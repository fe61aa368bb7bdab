// SPDX-License-Identifier: GPL-2.0
#include "probes/setup.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "util/error.h"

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
	int err = loader_share_maps(&setup->loader, *skeleton->obj) ?:
		  bpf_object__load_skeleton(skeleton);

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

int setup_run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		return fail(errno, "cannot run the BPF program %s: %m", bpf_program__name(program));
	return 0;
}

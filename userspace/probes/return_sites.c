// SPDX-License-Identifier: GPL-2.0
#include "probes/return_sites.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "probes/bpf/cookie.h"
#include "probes/functions.h"
#include "symbols/program.h"
#include "util/array.h"
#include "util/error.h"

struct return_probe {
	struct site site;
	uint64_t cookie;
};

struct return_sites {
	struct setup *setup;
	const struct bpf_program *program;
	/*
	 * Reading a large file is slow, so the files stay open while the last process to ask
	 * lives.
	 */
	struct binary_set files;
	pid_t last_asker;
};

struct return_sites *return_sites_new(struct setup *setup, const struct bpf_program *program)
{
	struct return_sites *sites = xcalloc(1, sizeof(*sites));

	sites->setup = setup;
	sites->program = program;
	return sites;
}

void return_sites_free(struct return_sites *sites)
{
	if (sites)
		binary_set_free(&sites->files);
	free(sites);
}

void return_sites_tidy(struct return_sites *sites)
{
	if (sites->files.count && kill(sites->last_asker, 0) && errno == ESRCH)
		binary_set_free(&sites->files);
}

/*
 * A call instruction cannot have a probe. So if the caller's next step is another call, the probe
 * goes to the entry of that next callee. The frame there is the same as that of the call which
 * has ended, and the return address is further on by a distance that the cookie records.
 */
static int choose_place(struct binary *binary, uint64_t offset, struct return_probe *probe)
{
	uint64_t address = binary_address_of(binary, offset), seen;
	struct instruction place = { 0 };
	int err = find_probe_place(binary, address, &place);

	seen = place.address;
	if (err == -EOPNOTSUPP && place.flow == FLOW_CALL && place.target) {
		seen = place.next;
		probe->cookie |= COOKIE_AT_ADDRESS;
		err = find_probe_place(binary, place.target, &place);
	}
	if (err)
		return err;
	probe->cookie |= (seen - address) << COOKIE_DISTANCE_SHIFT;
	probe->site = site_at(binary, place.address);
	return 0;
}

uint64_t return_sites_probe(struct return_sites *sites, const struct return_request *request)
{
	struct return_probe probe = {
		.cookie = request->call.trigger | (request->call.owner ? COOKIE_GO : 0),
	};
	/* The first thread may have exited, and then has no mappings to show. */
	struct program program = { .set = &sites->files, .pid = request->tid };
	struct binary *binary;
	uint64_t offset;
	int err = program_find_code(&program, request->return_address, &binary, &offset);

	sites->last_asker = request->pid;
	if (!err)
		err = choose_place(binary, offset, &probe);
	if (!err)
		err = uprobes_demand(sites->setup->uprobes, &probe.site,
				     (struct probe_action){ sites->program, probe.cookie, false },
				     request->tid);
	if (err) {
		setup_tell(sites->setup, "calls that return to %#llx in process %u are not followed: %s",
			   request->return_address, request->pid, error_text());
		return 0;
	}
	return request->return_address - binary_address_of(binary, offset) +
	       binary_address_of(binary, probe.site.address);
}

// SPDX-License-Identifier: GPL-2.0
#include "probes/return_sites.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "probes/bpf/cookie.h"
#include "probes/functions.h"
#include "symbols/program.h"
#include "util/array.h"
#include "util/control.h"
#include "util/error.h"

struct return_probe {
	struct site site;
	uint64_t cookie;
	/* This process asked for it last, and its other threads may have asked too. */
	pid_t pid;
};

struct return_sites {
	struct probes *probes;
	const struct bpf_program *program;
	struct binary_set files;
	struct return_probe list[MAX_RETURN_SITES];
	size_t count;
	bool has_warned;
	int go_on_fd;
	uint64_t nr_tickets, highest_ticket, nr_released;
};

int return_sites_open(struct return_sites **result, struct probes *probes,
		      const struct bpf_program *program)
{
	struct return_sites *sites = xcalloc(1, sizeof(*sites));

	*result = sites;
	sites->probes = probes;
	sites->program = program;
	sites->go_on_fd = control_open(PTCAP_VERB_GO_ON);
	return MIN(sites->go_on_fd, 0);
}

void return_sites_free(struct return_sites *sites)
{
	if (!sites)
		return;
	if (sites->go_on_fd >= 0)
		close(sites->go_on_fd);
	binary_set_free(&sites->files);
	free(sites);
}

/*
 * The kernel imitates a call that it has displaced, and neither the LBR nor a
 * shadow stack sees that. So if the caller goes on with a call, the probe goes
 * into that callee, where the same frame has a return address a little further on.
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
	probe->cookie |= binary_is_32_bit(binary) ? COOKIE_32_BIT : 0;
	probe->site = site_at(binary, place.address);
	return 0;
}

static bool same_probe(const struct return_probe *a, const struct return_probe *b)
{
	return a->site.binary == b->site.binary && a->site.address == b->site.address &&
	       a->cookie == b->cookie;
}

static int set_probe(struct return_sites *sites, struct return_probe *wanted, pid_t pid, pid_t tid)
{
	struct return_probe *probe = sites->list;
	int err;

	while (probe < sites->list + sites->count && !same_probe(probe, wanted))
		probe++;
	if (probe == sites->list + MAX_RETURN_SITES)
		return fail(E2BIG, "calls have come from %d other places, which is the limit",
			    MAX_RETURN_SITES);
	if (probe == sites->list + sites->count)
		sites->list[sites->count++] = *wanted;
	if (probe->pid == pid)
		return 0;
	err = probes_demand(sites->probes, probe->site, sites->program, probe->cookie, pid, tid);
	probe->pid = err ? 0 : pid;
	return err;
}

bool return_sites_probe(struct return_sites *sites, const struct return_request *request)
{
	struct return_probe probe = {
		.cookie = request->call.trigger | (request->call.owner ? COOKIE_GO : 0),
	};
	/* The first thread may have exited, and then has no mappings to show. */
	struct program program = { .set = &sites->files, .pid = request->tid };
	struct binary *binary;
	uint64_t offset;
	int err = program_find_code(&program, request->return_address, &binary, &offset);

	err = err ?: choose_place(binary, offset, &probe);
	err = err ?: set_probe(sites, &probe, request->pid, request->tid);
	if (err && !sites->has_warned)
		warning("calls that return to %#llx in process %u are not followed: %s",
			request->return_address, request->pid, error_text());
	sites->has_warned |= !!err;
	return !err;
}

void return_sites_forget(struct return_sites *sites, const struct stat *file)
{
	size_t kept = 0;

	for (size_t i = 0; i < sites->count; i++)
		if (!binary_is_file(sites->list[i].site.binary, file))
			sites->list[kept++] = sites->list[i];
	sites->count = kept;
	binary_set_remove(&sites->files, file);
}

/* Threads on different CPUs may take their tickets in another order than their requests arrive. */
int return_sites_release(struct return_sites *sites, uint64_t ticket)
{
	int err = 0;

	if (!ticket)
		return 0;
	sites->highest_ticket = MAX(sites->highest_ticket, ticket);
	if (++sites->nr_tickets < sites->highest_ticket)
		return 0;
	for (; !err && sites->nr_released < sites->nr_tickets; sites->nr_released++)
		err = control_perform(sites->go_on_fd, NULL);
	return err;
}

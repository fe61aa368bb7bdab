/* SPDX-License-Identifier: GPL-2.0 */
/* The user's own programs: --trigger bpf:FILE.o. */
#ifndef PTCAP_PROBES_CUSTOM_H
#define PTCAP_PROBES_CUSTOM_H

#include "probes/setup.h"

/* Starts zeroed. */
struct custom {
	struct bpf_object *object;
	struct bpf_link **links;
	size_t nr_links;
	/* Attaching it again only adds the uprobes that are new. */
	bool attached;
};

/* Reads and checks the file, which needs no privilege. */
int custom_open(struct custom *custom, const char *path);
void custom_close(struct custom *custom);

bool custom_uses_uprobes(const struct custom *custom);

/* Load the programs. Uprobes and tracepoints become probes of @setup; the others are attached at once. */
int custom_attach(struct custom *custom, struct setup *setup, unsigned int number);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of --trigger SPEC and --window FUNC. */
#ifndef PTCAP_PROBES_SPEC_H
#define PTCAP_PROBES_SPEC_H

#include <stdbool.h>
#include <stdint.h>

enum spec_kind {
	SPEC_CALL,
	SPEC_SLOW,
	SPEC_STUCK,
	SPEC_SPAN,
	SPEC_USDT,
	SPEC_TRACEPOINT,
	SPEC_CRASH,
	SPEC_SIGNAL,
	SPEC_BPF,
	SPEC_WINDOW,
};

/* A parsed trigger or window. The members that its kind does not use are NULL or 0. */
struct spec {
	enum spec_kind kind;
	/* This is what the user typed. */
	char *text;
	/* This is a USDT provider, or a tracepoint's category. */
	char *group;
	/* This is a function, a probe, a tracepoint, or a BPF object file. */
	char *name;
	char *binary;
	uint64_t duration_ns;
	/* With pN in place of a duration: N, which is above 0 and below 100 */
	double percentile;
	int signal;
	/* Where a span ends. @group, @name and @binary are where it begins. */
	char *end_group, *end_name, *end_binary;
};

/* On failure these leave nothing to free. */
int spec_parse_trigger(const char *text, struct spec *spec);
int spec_parse_window(const char *text, struct spec *spec);

/* Tells whether it has probes in files, and not only in the kernel. */
bool spec_is_in_user_code(const struct spec *spec);

void spec_free(struct spec *spec);

#endif

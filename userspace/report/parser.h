/* SPDX-License-Identifier: GPL-2.0 */
/* Turning the output of perf and the dlfilter into events. */
#ifndef PTCAP_REPORT_PARSER_H
#define PTCAP_REPORT_PARSER_H

#include "report/event.h"

/* Starts zeroed, but for the first two. */
struct event_parser {
	int input;
	struct functions *functions;

	/* private */
	struct known_symbol *symbols;
	size_t nr_symbols;
	struct slot *slots;
	char buffer[1 << 16], *next;
	size_t left;		/* the bytes from @next on */
};

/* Returns 1, 0 after the last event, or an error. */
int event_parser_next(struct event_parser *parser, struct event *event);
void event_parser_free(struct event_parser *parser);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Turning the output of perf and the dlfilter into events. */
#ifndef PTCAP_REPORT_EVENT_PARSER_H
#define PTCAP_REPORT_EVENT_PARSER_H

#include "report/call_log.h"

struct event_parser;

/* The functions and spots that it meets are added to those of @calls. */
struct event_parser *event_parser_new(int input, struct call_log *calls);

/* Returns 1, 0 after the last event, or an error. */
int event_parser_next(struct event_parser *parser, struct event *event);

/* This warns if perf printed lines that the parser did not understand. */
void event_parser_free(struct event_parser *parser);

#endif

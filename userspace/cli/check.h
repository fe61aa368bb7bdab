/* SPDX-License-Identifier: GPL-2.0 */
/* What check.c and check_self_test.c share. */
#ifndef PTCAP_CLI_CHECK_H
#define PTCAP_CLI_CHECK_H

#include <stdbool.h>

#include "cli/json.h"

/* Each finding goes into @json, and unless @quiet onto the terminal as it is made. */
struct check {
	struct json_object *json;
	bool quiet, self_test;
	const char *save;
};

struct json_object *check_add_object(struct json_object *parent, const char *key);

/* The first line of @text, which may be NULL, is the cause, and the others are the remedy. */
void check_add_explanation(struct json_object *object, const char *text);

/* Adds the lines that describe the machine. */
void check_add_system(struct json_object *object);

/* Ends the line with @text, and indents its further lines. */
void check_print_lines(const char *text, int indent);

/* Returns whether the self-test has passed. */
bool check_self_test(const struct check *check);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Short ways to build and print json-c's objects. */
#ifndef PTCAP_CLI_JSON_H
#define PTCAP_CLI_JSON_H

#include <json-c/json.h>

/* A string from any bytes. Those that are not printable UTF-8 or ASCII controls become \xNN. */
struct json_object *json_text(const char *text);

void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_int(struct json_object *object, const char *key, int64_t value);
void json_add_uint(struct json_object *object, const char *key, uint64_t value);
void json_add_bool(struct json_object *object, const char *key, int value);

/* Valid until @value changes or is freed. */
const char *json_one_line(struct json_object *value);
const char *json_indented(struct json_object *value);

#endif

// SPDX-License-Identifier: GPL-2.0
/* json-c copies any byte into its output, so text from outside passes through here. */
#include "cli/json.h"

#include <stdlib.h>

#include "cli/print.h"
#include "util/array.h"

struct json_object *json_text(const char *text)
{
	char *copy = xmalloc(4 * strlen(text) + 1), *out = copy;
	struct json_object *string;

	while (*text) {
		size_t len = 0;
		char *part, *safe;

		while ((unsigned char)text[len] >= ' ')
			len++;
		part = xstrndup(text, len);
		safe = printable(part);
		out = stpcpy(out, safe);
		free(safe);
		free(part);
		text += len;
		/* JSON has escapes of its own for these. */
		if (*text)
			*out++ = *text++;
	}
	string = json_object_new_string_len(copy, out - copy);
	free(copy);
	return string;
}

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_text(text) : NULL);
}

void json_add_int(struct json_object *object, const char *key, int64_t value)
{
	json_object_object_add(object, key, json_object_new_int64(value));
}

void json_add_uint(struct json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_add_bool(struct json_object *object, const char *key, int value)
{
	json_object_object_add(object, key, json_object_new_boolean(!!value));
}

const char *json_one_line(struct json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED |
					      JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_indented(struct json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED |
					      JSON_C_TO_STRING_PRETTY |
					      JSON_C_TO_STRING_NOSLASHESCAPE);
}

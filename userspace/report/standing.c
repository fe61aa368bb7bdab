// SPDX-License-Identifier: GPL-2.0
#include "report/standing.h"

#include <fnmatch.h>

#include "util/array.h"

static const char *const library_binaries[] = { "/lib*/*.so*", "/usr/lib*/*.so*", "\\[*" };

static const char *const library_sources[] = {
	"/usr/include/*", "*/include/c++/*", "*/lib/gcc/*", "/rustc/*", "/rust/deps/*",
	"/usr/src/rustc*", "/usr/lib/go*", "/usr/share/go*", "/usr/local/go/*",
};

static const char *const library_names[] = {
	"std::*", "__gnu_cxx::*", "core::*", "alloc::*", "hashbrown::*", "<std::*", "<core::*",
	"<alloc::*", "<hashbrown::*", "runtime.*", "sync.*", "time.*", "syscall.*", "internal/*",
	"gogo", "py::*:/usr/lib/python*", "py::*:<frozen *", "* node:*", "Builtin*", "BytecodeHandler*",
};

static bool matches(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

#define MATCHES(text, patterns) matches(text, patterns, ARRAY_SIZE(patterns))

static bool is_library(const struct function *function, const struct function *timed)
{
	const struct object *object = function->object;

	if (function == timed || !object)
		return false;
	if (function->in_kernel || MATCHES(function->bare_name, library_names))
		return true;
	if ((!timed || timed->object != object) && MATCHES(object->path, library_binaries))
		return true;
	return MATCHES(function_source(function).file, library_sources);
}

enum standing standing_of(const struct function *function, const struct function *timed)
{
	if (!function->symbol || !function_is_code(function))
		return STANDING_NAMELESS;
	if (is_library(function, timed))
		return function->inlined ? STANDING_INLINED_LIBRARY : STANDING_LIBRARY;
	if (function->object &&
	    (function->object->is_generated || strstr(function->object->path, "/jitted-")))
		return STANDING_SCRIPT;
	return STANDING_OWN;
}

// SPDX-License-Identifier: GPL-2.0
#include "symbols/unwinders.h"

#include "util/array.h"

static const struct {
	const char *name;
	enum unwinder kind;
} unwinders[] = {
	{ "longjmp", UNWINDER_JUMPS },
	{ "siglongjmp", UNWINDER_JUMPS },
	{ "longjmp_chk", UNWINDER_JUMPS },
	{ "Unwind_RaiseException", UNWINDER_JUMPS },
	{ "Unwind_ForcedUnwind", UNWINDER_JUMPS },
	{ "Unwind_Resume", UNWINDER_RESUMES },
	{ "setcontext", UNWINDER_SETS_CONTEXT },
	{ "swapcontext", UNWINDER_SUSPENDS },
	{ "jump_fcontext", UNWINDER_SUSPENDS },
	{ "ontop_fcontext", UNWINDER_SUSPENDS },
};

static const char *without_prefix(const char *name, const char *prefix)
{
	name += strspn(name, "_");
	return strncmp(name, prefix, strlen(prefix)) ? name : name + strlen(prefix);
}

enum unwinder unwinder_named(const char *symbol)
{
	const char *name = without_prefix(without_prefix(symbol, "GI_"), "libc_");

	for (size_t i = 0; i < ARRAY_SIZE(unwinders); i++)
		if (!strcmp(name, unwinders[i].name))
			return unwinders[i].kind;
	return UNWINDER_NONE;
}

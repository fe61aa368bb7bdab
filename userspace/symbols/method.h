/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a Rust method's demangled name, such as "<shop::Cart as shop::Handler>::handle". */
#ifndef PTCAP_SYMBOLS_METHOD_H
#define PTCAP_SYMBOLS_METHOD_H

#include <stdbool.h>

struct method {
	/* The type lacks any "&", "mut" or "dyn". @trait is NULL for a method of the type's own. */
	const char *type, *trait;
	/* This is what follows the brackets, such as "::handle". */
	const char *rest;
};

/* Cut @name into the parts of @method. Returns false, with @name unchanged, if it is no method's. */
bool method_split(char *name, struct method *method);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Where a probe finds the arguments and the result of its function, or a USDT probe its arguments. */
#ifndef PTCAP_PROBES_VALUE_PLACES_H
#define PTCAP_PROBES_VALUE_PLACES_H

#include "probes/bpf/details.h"
#include "symbols/resolver.h"

/* @site is the probe for a function's entry. @strings is as for signature_assume(). */
struct recipe recipe_of_function(const struct site *site, unsigned int strings);
struct recipe recipe_of_usdt(const struct site *site);

/* @arguments are in the assembler's syntax, as in a USDT note: "8@%rdi -4@16(%rsp) 4@$5". */
struct recipe recipe_parse_usdt(const char *arguments);

#endif

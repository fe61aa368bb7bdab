/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_TESTS_UNIT_H
#define PTCAP_TESTS_UNIT_H

#include <check.h>

/* Check has an obsolete macro with the name of a function in util/error.h. */
#undef fail

/* Each NAME_test.c defines this, and becomes one program. */
void add_tests(TCase *tests);

#endif

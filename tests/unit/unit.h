/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_TESTS_UNIT_H
#define PTCAP_TESTS_UNIT_H

#include <check.h>

/* Each NAME_test.c defines this, and becomes one program. */
void add_tests(TCase *tests);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_TESTS_SAMPLE_H
#define PTCAP_TESTS_SAMPLE_H

void in_program(void);
void call_other_twin(void);
void in_library(void);
void slow_variant(void);
void fast_variant(void);
void old_versioned(void);
void new_versioned(void);

#endif

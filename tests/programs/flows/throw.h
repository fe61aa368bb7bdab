/* SPDX-License-Identifier: GPL-2.0 */
/* C++ exceptions, for a C program */
#ifndef PTCAP_TESTS_FLOWS_THROW_H
#define PTCAP_TESTS_FLOWS_THROW_H

#ifdef __cplusplus
extern "C" {
#endif

void throw_now(void);
/* Call @body, and then @after however that ends. */
void call_with_cleanup(void (*body)(int), void (*after)(int), int depth);
/* Call @body, and @handler if that throws. */
void call_and_catch(void (*body)(int), void (*handler)(int), int depth);

#ifdef __cplusplus
}
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Detects the kernel's lockdown. Only confidentiality mode matters: integrity mode, which Secure
 * Boot turns on, forbids nothing that ptcap does.
 */
#ifndef PTCAP_UTIL_LOCKDOWN_H
#define PTCAP_UTIL_LOCKDOWN_H

/* In confidentiality mode, fail() with the fact that it forbids @what. Otherwise 0. */
int lockdown_check(const char *what);

#endif

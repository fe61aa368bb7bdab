/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's lockdown. Its integrity mode, which Secure Boot turns on, takes no feature away. */
#ifndef PTCAP_UTIL_LOCKDOWN_H
#define PTCAP_UTIL_LOCKDOWN_H

/* In confidentiality mode, fail() with the fact that it forbids @what. Otherwise 0. */
int lockdown_check(const char *what);

#endif

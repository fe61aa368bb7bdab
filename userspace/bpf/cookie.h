/* SPDX-License-Identifier: GPL-2.0 */
/* What the reader tells a built-in program when it attaches it: whose it is, and how slow is slow. */
#ifndef PTCAP_BPF_COOKIE_H
#define PTCAP_BPF_COOKIE_H

#define COOKIE_TRIGGER_BITS 8
#define MAX_TRIGGERS ((1 << COOKIE_TRIGGER_BITS) - 1)
#define MAX_DURATION_NS (~0ULL >> COOKIE_TRIGGER_BITS)

#define COOKIE(trigger, duration) ((duration) << COOKIE_TRIGGER_BITS | (trigger))
#define COOKIE_TRIGGER(cookie) ((cookie) & MAX_TRIGGERS)
#define COOKIE_DURATION(cookie) ((cookie) >> COOKIE_TRIGGER_BITS)

/* Triggers are numbered from 1. */
#define NO_TRIGGER 0
#define MAX_SIGNAL 64

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The bits of the BPF cookie, which tell a built-in program its trigger and its probe's place. */
#ifndef PTCAP_BPF_COOKIE_H
#define PTCAP_BPF_COOKIE_H

/* The low bits are the trigger's number. Triggers are numbered from 1. */
#define COOKIE_TRIGGER_BITS 8
#define MAX_TRIGGERS ((1 << COOKIE_TRIGGER_BITS) - 1)
#define COOKIE_TRIGGER(cookie) ((cookie) & MAX_TRIGGERS)
#define NO_TRIGGER 0

/* The probe is in code that runs on a goroutine's stack. */
#define COOKIE_GO		(1 << 8)
/* The stack pointer is at a return address, as on entry and at a return instruction. */
#define COOKIE_AT_ADDRESS	(1 << 10)
/* At an entry: the function's exits are not known, so the call ends where it returns to. */
#define COOKIE_NO_EXITS		(1 << 11)
/* At an exit: the return instruction is the function's own, and not in code that it jumps to. */
#define COOKIE_OWN_EXIT		(1 << 12)
/* A span begins or ends here. One probe can do both. */
#define COOKIE_FROM		(1 << 13)
#define COOKIE_TO		(1 << 14)
/* A fiber is being suspended, and not unwound. */
#define COOKIE_SUSPENDS		(1 << 15)
/* The goroutine in RDX is about to run on this thread. */
#define COOKIE_RUNS		(1 << 16)

/* Where a call or a span begins, these bits say which recipe finds the values of --save. */
#define COOKIE_RECIPE_SHIFT	24
#define MAX_RECIPES		255
#define COOKIE_RECIPE(cookie)	((cookie) >> COOKIE_RECIPE_SHIFT & MAX_RECIPES)

/* A probe in the caller sees an address past the return address. These bits say by how much. */
#define COOKIE_DISTANCE_SHIFT 32

#define MAX_DURATION_NS ((1ULL << 56) - 1)
#define MAX_SIGNAL 64

#endif

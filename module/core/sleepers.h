/* SPDX-License-Identifier: GPL-2.0 */
/* Where the threads of a capture sleep while they wait for its reader. */
#ifndef PTCAP_SLEEPERS_H
#define PTCAP_SLEEPERS_H

#include <linux/jiffies.h>
#include <linux/wait.h>

#include "uapi/ptcap.h"

/**
 * struct pt_sleepers - the threads of a capture that are held, or wait
 * @queue: where they sleep
 * @wakeups: counts the notifications, so that a thread on its way to sleep misses none
 * @room_wanted: a ring is waiting for the reader to make room
 * @held_ns: for how long PTCAP_LOSSLESS has held threads, in all
 */
struct pt_sleepers {
	wait_queue_head_t queue;
	atomic_t wakeups;
	atomic_t room_wanted;
	atomic64_t held_ns;
};

/* Return: the time in jiffies at which a hold that begins now times out; never 0. */
static inline unsigned long pt_hold_deadline(u64 options)
{
	u32 timeout_ms = options >> PTCAP_HOLD_MS_SHIFT ?: PTCAP_HOLD_MS_DEFAULT;

	return (jiffies + msecs_to_jiffies(timeout_ms)) | 1;
}

/*
 * Asks for a notification at the next PTCAP_VERB_WAKE. Return: true if the caller must
 * look at its ring's tail once more, as the last WAKE may have come just too early.
 */
static inline bool pt_sleepers_want_room(struct pt_sleepers *sleepers)
{
	return !atomic_xchg(&sleepers->room_wanted, 1);
}

/* The exchange orders the reader's store to a tail against pt_sleepers_want_room(). */
static inline bool pt_sleepers_room_was_wanted(struct pt_sleepers *sleepers)
{
	return atomic_xchg(&sleepers->room_wanted, 0);
}

#endif

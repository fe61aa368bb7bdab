/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds trace events to their capture, and takes them out. The first event to join sets up
 * what the capture's options need, and the last to leave undoes that. All of this sleeps.
 */
#ifndef PTCAP_JOIN_H
#define PTCAP_JOIN_H

#include "core/capture.h"

struct pt_capture *pt_capture_join(struct perf_event *event);
void pt_capture_leave(struct pt_capture *capture, struct perf_event *event);

/*
 * Calls @act on the capture's follower, which cannot be freed meanwhile. Return: the result of
 * @act, -EACCES without CAP_PERFMON, or -EINVAL if the capture has no follower.
 */
int pt_capture_tell_follower(struct pt_capture *capture,
			     int (*act)(struct pt_follower *follower, void __user *argument),
			     void __user *argument);

#endif

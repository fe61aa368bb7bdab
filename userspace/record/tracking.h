/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a session that learns of its processes and their mappings, and passes that on. */
#ifndef PTCAP_RECORD_TRACKING_H
#define PTCAP_RECORD_TRACKING_H

#include "record/session.h"

/* Describe what was there before the events were opened. */
int tracking_describe_existing(struct session *session);

/* Describe the processes that have come into the cgroup other than by a fork or an exec in it. */
int tracking_describe_members(struct session *session);

/* Take what the tracking rings have. */
int tracking_read(struct session *session);

/* Before a file is flushed: the output learns of all the sideband, and all the gaps, so far. */
int tracking_catch_up(struct session *session);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replays a file's streams as a decoder needs them: each byte once, and no
 * packet that a gap cut off.
 */
#ifndef PTCAP_PERFDATA_REPLAY_H
#define PTCAP_PERFDATA_REPLAY_H

#include "libptcap/join.h"
#include "perfdata/contents.h"

int stream_replay(const struct perf_contents *contents, const struct trace_stream *stream,
		  struct pt_sink *sink);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The last step of reading a file: from its pieces to its streams. */
#ifndef PTCAP_PERFDATA_STREAMS_H
#define PTCAP_PERFDATA_STREAMS_H

#include "perfdata/contents.h"

/* Fill contents->streams. Unless they are snapshots, unpad the pieces and split them at gaps. */
int streams_gather(struct perf_contents *contents, struct trace_piece *pieces, size_t count);
void streams_free(struct perf_contents *contents);

/* Whether, by their offsets, @next begins where @piece ends. If so, take off @piece's padding. */
bool piece_abuts(struct trace_piece *piece, const struct trace_piece *next);

#endif

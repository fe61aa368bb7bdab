/* SPDX-License-Identifier: GPL-2.0 */
/* Makes perf's switch records from the module's log of one CPU; see perfdata/scheduling.h. */
#ifndef PTCAP_RECORD_EVENTS_RUNS_H
#define PTCAP_RECORD_EVENTS_RUNS_H

#include "perfdata/ledger.h"
#include "uapi/ptcap_follow.h"

struct runs;

/* The times in which a member has run untraced go into @ledger. */
struct runs *runs_new(int cpu, struct ledger *ledger);
void runs_free(struct runs *runs);

/* Add to @out the records for the next @count entries, which are all that the log has. */
void runs_convert(struct runs *runs, const struct ptcap_log_entry *entries, size_t count,
		  struct records *out);

/* The next entry is not the successor of the last, since the log has lapped. */
void runs_forget(struct runs *runs);

/* Tells whether a member may have had the CPU at the last entry. */
bool runs_is_busy(const struct runs *runs);

#endif

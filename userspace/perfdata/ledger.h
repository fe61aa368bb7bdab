/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ledger: a capture's list of gaps. Every reason why trace may be missing is entered here, and
 * so reaches the file, the summary on stderr, --strict and the verdict on a slow call. Any thread
 * may call these functions.
 */
#ifndef PTCAP_PERFDATA_LEDGER_H
#define PTCAP_PERFDATA_LEDGER_H

#include "perfdata/records.h"

/* When a ledger has so many gaps, those of each cause become one that spans them all. */
#define LEDGER_SIZE 65536

struct ledger;

/* The gaps in all the files of a capture, as "ptcap info" would count them. */
struct gap_totals {
	uint64_t by_cause[PTCAP_NR_GAP_CAUSES];
	char detached[GAP_PROGRAM_SIZE];	/* the program of the last PTCAP_GAP_DETACHED */
};

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* Enter @gap. If no file is open, it waits for the next one. */
void ledger_add(struct ledger *ledger, const struct trace_gap *gap);

/*
 * Enter that calls or threads which should have been traced were not, between two times in
 * perf's clock. @tid is -1 if it may be any thread, @from 0 for the start of the capture, and
 * @until 0 if the loss goes on.
 */
void ledger_add_not_followed(struct ledger *ledger, int32_t tid, uint64_t from, uint64_t until);

/* Add to @notes, and count, the gaps that begin by @time and that the file does not have yet. */
void ledger_write(struct ledger *ledger, uint64_t time, struct records *notes);

/* Returns the gaps of the present file, and those not yet written to it. Free the array. */
struct trace_gap *ledger_list(struct ledger *ledger, size_t *count);

struct gap_totals ledger_totals(struct ledger *ledger);

/*
 * The file has ended. Unless it @is_kept, its gaps no longer count. A thread or a CPU that is
 * still untraced is a gap in the next file too.
 */
void ledger_end_file(struct ledger *ledger, bool is_kept);

/*
 * The file could not be finished, and so lacks some gaps that were counted. Count instead the @gaps
 * that it has, and @more_overflows that are not listed there.
 */
void ledger_correct(struct ledger *ledger, const struct trace_gap *gaps, size_t count,
		    uint64_t more_overflows);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ledger of a capture. Whatever means that trace may be missing is entered here, and so
 * reaches the file, the last line, --strict and the verdict on a slow call.
 */
#ifndef PTCAP_PERFDATA_LEDGER_H
#define PTCAP_PERFDATA_LEDGER_H

#include "perfdata/gap.h"

struct ledger;

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* Any thread may call this, whether or not a file is open. */
void ledger_add(struct ledger *ledger, const struct trace_gap *gap);

/*
 * Enter that calls or threads which should have been traced were not, between two times in
 * perf's clock. @tid is -1 if it may be any thread, @from 0 for the start of the capture, and
 * @until 0 if the loss goes on.
 */
void ledger_add_not_followed(struct ledger *ledger, int32_t tid, uint64_t from, uint64_t until);

/* Returns the gaps that are in no file yet, for the caller to write and free. */
struct trace_gap *ledger_take(struct ledger *ledger, size_t *count);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When the module follows the target, the tracking events see every process. membership.c goes by
 * the module's news to pick out the members' records, and describes a process at the moment it
 * joins.
 */
#ifndef PTCAP_RECORD_EVENTS_MEMBERSHIP_H
#define PTCAP_RECORD_EVENTS_MEMBERSHIP_H

#include "perfdata/ledger.h"
#include "uapi/ptcap_follow.h"

struct membership;

/* The tracking events must be running. Threads that are missed, and lost records, go into @ledger. */
struct membership *membership_new(enum ptcap_follow_kind kind, struct ledger *ledger);
void membership_free(struct membership *membership);

/* Have the next membership_sift() describe every member anew. */
void membership_doubt(struct membership *membership);

/* What membership_sift() has found besides records */
#define MEMBERSHIP_JOINED	(1U << 0)	/* a process that no member has started */
#define MEMBERSHIP_CPU_ONLINE	(1U << 1)

/*
 * @records and @news are what the tracking rings and the module's log had when they were read,
 * which began at @now. This replaces @records with those that the file needs. Any that are later
 * than @now wait for the next call, since another CPU's ring may yet bring the fork before them.
 * Processes that join in the first call are described at time 0. Returns MEMBERSHIP_ bits.
 */
unsigned int membership_sift(struct membership *membership, struct records *records,
			     const struct ptcap_log_entry *news, size_t nr_news, uint64_t now);

#endif

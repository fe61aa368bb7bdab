/* SPDX-License-Identifier: GPL-2.0 */
/* What the model tells the outside: violations and totals. */
#ifndef MODEL_REPORT_H
#define MODEL_REPORT_H

#include "base.h"

enum stat_id {
	STAT_RTIT_READS,
	STAT_RTIT_WRITES,
	STAT_PMIS,
	STAT_BYTES,
	STAT_VIOLATIONS,
	STAT_STOPS,
	STAT_OVERFLOWS,
	STAT_ERRORS,
	STAT_STRAY_PMIS,
	STAT_COUNTER_PMIS,
	STAT_LBR_READS,
	STAT_LBR_WRITES,
	STAT_INSTRUCTIONS,
	STAT_USER_INSTRUCTIONS,
	NR_STATS
};

bool report_stats_to(const char *path);
bool report_violations_to(const char *path);
void violation(struct cpu *cpu, const char *rule, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Moves the violations so far into @text, which keeps them from failing the run. */
void report_forgive(GString *text);
void report_stats(GString *text);
void report_finish(void);

#endif

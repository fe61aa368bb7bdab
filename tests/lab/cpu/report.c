// SPDX-License-Identifier: GPL-2.0
/* Keeps the file of violations current, and formats the totals as JSON. */
#include <stdio.h>
#include <unistd.h>

#include "cpu.h"

/* A driver that breaks a rule at every context switch must not fill the disk. */
#define MAX_LOG_SIZE (32 << 10)

static const char *const stat_names[NR_STATS] = {
	[STAT_RTIT_READS] = "rtit_reads",
	[STAT_RTIT_WRITES] = "rtit_writes",
	[STAT_PMIS] = "pmis",
	[STAT_BYTES] = "bytes",
	[STAT_VIOLATIONS] = "violations",
	[STAT_STOPS] = "stops",
	[STAT_OVERFLOWS] = "overflows",
	[STAT_ERRORS] = "errors",
	[STAT_STRAY_PMIS] = "stray_pmis",
	[STAT_COUNTER_PMIS] = "counter_pmis",
	[STAT_LBR_READS] = "lbr_reads",
	[STAT_LBR_WRITES] = "lbr_writes",
	[STAT_INSTRUCTIONS] = "instructions",
	[STAT_USER_INSTRUCTIONS] = "user_instructions",
};

static FILE *stats_file, *violations_file;
static GMutex log_lock;
static char log_text[MAX_LOG_SIZE];

bool report_stats_to(const char *path)
{
	stats_file = fopen(path, "we");
	return stats_file;
}

bool report_violations_to(const char *path)
{
	violations_file = fopen(path, "ae");
	return violations_file;
}

void violation(struct cpu *cpu, const char *rule, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new(NULL);
	FILE *file = violations_file ?: stderr;
	va_list arguments;

	g_string_printf(line, "cpu %u: %s: ", cpu->index, rule);
	va_start(arguments, format);
	g_string_append_vprintf(line, format, arguments);
	va_end(arguments);
	g_string_append_c(line, '\n');

	g_mutex_lock(&log_lock);
	cpu->stats[STAT_VIOLATIONS]++;
	if (strlen(log_text) + line->len < sizeof(log_text)) {
		g_strlcat(log_text, line->str, sizeof(log_text));
		fputs(line->str, file);
		fflush(file);
	}
	g_mutex_unlock(&log_lock);
}

void report_forgive(GString *text)
{
	g_mutex_lock(&log_lock);
	g_string_append(text, log_text);
	log_text[0] = '\0';
	for (unsigned int i = 0; i < machine.nr_cpus; i++)
		machine.cpus[i].stats[STAT_VIOLATIONS] = 0;
	if (violations_file && ftruncate(fileno(violations_file), 0))
		perror("the CPU model cannot empty its file of violations");
	g_mutex_unlock(&log_lock);
}

static void append_members(GString *text, const u64 *stats)
{
	for (int id = 0; id < NR_STATS; id++)
		g_string_append_printf(text, "%s\"%s\": %llu", id ? ", " : "", stat_names[id], stats[id]);
}

void report_stats(GString *text)
{
	u64 totals[NR_STATS] = {};

	for (unsigned int i = 0; i < machine.nr_cpus; i++) {
		for (int id = 0; id < NR_STATS; id++)
			totals[id] += machine.cpus[i].stats[id];
	}
	g_string_append_c(text, '{');
	append_members(text, totals);
	g_string_append(text, ", \"cpus\": [");
	for (unsigned int i = 0; i < machine.nr_cpus; i++) {
		g_string_append(text, i ? ", {" : "{");
		append_members(text, machine.cpus[i].stats);
		g_string_append_c(text, '}');
	}
	g_string_append(text, "]}\n");
}

void report_finish(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!stats_file)
		return;
	report_stats(text);
	if (fputs(text->str, stats_file) == EOF || fflush(stats_file))
		perror("the CPU model cannot write its totals");
}

// SPDX-License-Identifier: GPL-2.0
/* The machine as a whole: the plugin's arguments, the map of RAM, reset and power-off. */
#include <stdio.h>

#include "clock.h"
#include "cpu.h"

#define MIB BIT(20)
#define GIB BIT(30)

struct machine machine;

static char *table;
static unsigned int nr_kinds;

static bool set_option(const char *name, const char *value)
{
	if (!strcmp(name, "table")) {
		table = g_strdup(value);
		return true;
	}
	if (!strcmp(name, "profile")) {
		nr_kinds = table ? profile_load(table, value, machine.kinds) : 0;
		return nr_kinds;
	}
	if (!strcmp(name, "ram")) {
		machine.ram = g_ascii_strtoull(value, NULL, 10);
		return machine.ram;
	}
	if (!strcmp(name, "misbehave"))
		return faults_select(value);
	if (!strcmp(name, "stats"))
		return report_stats_to(value);
	if (!strcmp(name, "violations"))
		return report_violations_to(value);
	return false;
}

bool machine_init(unsigned int nr_cpus, char **arguments, int count)
{
	for (int i = 0; i < count; i++) {
		g_auto(GStrv) pair = g_strsplit(arguments[i], "=", 2);

		if (!pair[0] || !pair[1] || !set_option(pair[0], pair[1])) {
			fprintf(stderr, "the CPU model cannot use %s\n", arguments[i]);
			if (g_str_has_prefix(arguments[i], "misbehave="))
				fprintf(stderr, "%s\n", faults_usage);
			return false;
		}
	}
	if (!nr_kinds || !machine.ram) {
		fprintf(stderr, "the CPU model needs table=FILE, profile=NAME and ram=BYTES\n");
		return false;
	}

	machine.nr_cpus = nr_cpus;
	machine.cpus = g_new0(struct cpu, nr_cpus);
	for (unsigned int i = 0; i < nr_cpus; i++) {
		machine.cpus[i].index = i;
		machine.cpus[i].profile = &machine.kinds[i % nr_kinds];
		machine.cpus[i].emulation.clock_samples = CLOCK_SAMPLES;
		lbr_reset(&machine.cpus[i]);
	}
	return true;
}

void machine_exit(void)
{
	for (unsigned int i = 0; i < machine.nr_cpus; i++) {
		if (machine.cpus[i].rtit.ctl & CTL_TRACE_EN)
			violation(&machine.cpus[i], "left-on", "TraceEn is set at power-off");
	}
	report_finish();
}

/*
 * q35 keeps all RAM below 4 GiB if it fits under 2.75 GiB, and otherwise 2 GiB of it.
 * The first MiB is the firmware's: only a stale or zeroed pointer leads there.
 */
bool machine_has_ram(u64 address, u64 size)
{
	u64 low = machine.ram < 2816 * MIB ? machine.ram : 2 * GIB;

	if (address >= 4 * GIB)
		return address + size <= 4 * GIB + machine.ram - low;
	return address >= MIB && address + size <= low;
}

/* After INIT or a wake from S3. */
void cpu_reset(struct cpu *cpu)
{
	if (cpu->rtit.ctl & CTL_TRACE_EN) {
		violation(cpu, "left-on", "TraceEn is set at reset");
		rtit_clear_trace_en(cpu, 0);
	}
	if (fault_selected(cpu, FAULT_LOSE_MSRS)) {
		cpu->rtit = (struct rtit){};
		lbr_reset(cpu);
	}
	cpu->in_vmx = false;
	cpu->pmi = (struct pmi){};
	cpu->emulation.clock_samples = CLOCK_SAMPLES;
}

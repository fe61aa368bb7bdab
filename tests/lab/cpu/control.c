// SPDX-License-Identifier: GPL-2.0
/* labctl's commands. Those that change a CPU act on the one that runs them. */
#include "control.h"
#include "count.h"
#include "cpu.h"

struct request {
	struct cpu *cpu;
	u64 ip;
	char **arguments;
	GString *answer;
};

static bool refuse(struct request *request, const char *reason)
{
	g_string_printf(request->answer, "%s\n", reason);
	return false;
}

static bool show_stats(struct request *request)
{
	report_stats(request->answer);
	return true;
}

static bool forgive_violations(struct request *request)
{
	report_forgive(request->answer);
	return true;
}

static bool misbehave(struct request *request)
{
	return faults_select(request->arguments[0]) || refuse(request, faults_usage);
}

static bool show_msrs(struct request *request)
{
	static const struct {
		const char *name;
		u32 msr;
	} msrs[] = {
		{ "ctl", MSR_RTIT_CTL },
		{ "status", MSR_RTIT_STATUS },
		{ "output_base", MSR_RTIT_OUTPUT_BASE },
		{ "output_mask", MSR_RTIT_OUTPUT_MASK },
		{ "cr3_match", MSR_RTIT_CR3_MATCH },
		{ "addr0_a", MSR_RTIT_ADDR0_A },
		{ "addr0_b", MSR_RTIT_ADDR0_A + 1 },
		{ "addr1_a", MSR_RTIT_ADDR0_A + 2 },
		{ "addr1_b", MSR_RTIT_ADDR0_A + 3 },
		{ "addr2_a", MSR_RTIT_ADDR0_A + 4 },
		{ "addr2_b", MSR_RTIT_ADDR0_A + 5 },
		{ "addr3_a", MSR_RTIT_ADDR0_A + 6 },
		{ "addr3_b", MSR_RTIT_ADDR0_A + 7 },
	};

	for (unsigned int n = 0; n < machine.nr_cpus; n++) {
		const struct cpu *cpu = &machine.cpus[n];

		g_string_append_printf(request->answer, "{\"cpu\": %u, \"trace_en\": %s", n,
				       cpu->rtit.ctl & CTL_TRACE_EN ? "true" : "false");
		for (size_t i = 0; i < G_N_ELEMENTS(msrs); i++) {
			if (rtit_exists(cpu, msrs[i].msr))
				g_string_append_printf(request->answer, ", \"%s\": \"0x%llx\"",
						       msrs[i].name, rtit_value(cpu, msrs[i].msr));
		}
		g_string_append_printf(request->answer, ", \"lbr_ctl\": \"0x%llx\"}\n", cpu->lbr.ctl);
	}
	return true;
}

static bool preset_status(struct request *request)
{
	g_auto(GStrv) names = g_strsplit(request->arguments[0], "+", 0);
	u64 status = 0;

	for (char **name = names; *name; name++) {
		if (!g_ascii_strcasecmp(*name, "error"))
			status |= STATUS_ERROR;
		else if (!g_ascii_strcasecmp(*name, "stopped"))
			status |= STATUS_STOPPED;
		else
			return refuse(request, "preset takes error, stopped or error+stopped");
	}
	output_halt(request->cpu, status);
	return true;
}

static bool switch_vmx(struct request *request)
{
	bool on = !g_ascii_strcasecmp(request->arguments[0], "on");

	if (!on && g_ascii_strcasecmp(request->arguments[0], "off"))
		return refuse(request, "vmx takes on or off");
	if (!has_trait(request->cpu->profile, NO_VMX_TRACE))
		return refuse(request, "only Broadwell has VMX here");
	if (on)
		rtit_clear_trace_en(request->cpu, request->ip);
	request->cpu->in_vmx = on;
	return true;
}

static bool parse_range(const char *text, struct range *range)
{
	char *end;

	range->start = g_ascii_strtoull(text, &end, 16);
	if (end == text || *end != '-')
		return false;
	range->end = g_ascii_strtoull(end + 1, &end, 16);
	return !*end && range->start < range->end;
}

static bool count_instructions(struct request *request)
{
	size_t count = g_strv_length(request->arguments);
	g_autofree struct range *ranges = g_new(struct range, count);

	if (count == 1 && !g_ascii_strcasecmp(request->arguments[0], "off")) {
		count_select(ranges, 0);
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		if (!parse_range(request->arguments[i], &ranges[i]))
			return refuse(request, "a range is START-END in hex, with START below END");
	}
	for (unsigned int i = 0; i < machine.nr_cpus; i++) {
		machine.cpus[i].stats[STAT_INSTRUCTIONS] = 0;
		machine.cpus[i].stats[STAT_USER_INSTRUCTIONS] = 0;
	}
	count_select(ranges, count);
	return true;
}

static bool dispatch(struct request *request, char **words)
{
	static const struct {
		const char *name;
		bool (*run)(struct request *request);
		unsigned int min_arguments, max_arguments;
	} commands[] = {
		{ "stats", show_stats, 0, 0 },
		{ "violations", forgive_violations, 0, 0 },
		{ "msrs", show_msrs, 0, 0 },
		{ "misbehave", misbehave, 1, 1 },
		{ "preset", preset_status, 1, 1 },
		{ "vmx", switch_vmx, 1, 1 },
		{ "count", count_instructions, 1, COUNT_MAX_RANGES },
	};

	for (size_t i = 0; words[0] && i < G_N_ELEMENTS(commands); i++) {
		unsigned int count = g_strv_length(words) - 1;

		if (strcmp(words[0], commands[i].name) != 0)
			continue;
		if (count < commands[i].min_arguments || count > commands[i].max_arguments)
			return refuse(request, "wrong number of arguments: see 'labctl --help'");
		request->arguments = words + 1;
		return commands[i].run(request);
	}
	return refuse(request, "no such command: see 'labctl --help'");
}

void control_serve(struct cpu *cpu, u64 mailbox_address, u64 ip)
{
	g_autofree struct mailbox *mailbox = g_new(struct mailbox, 1);
	g_autoptr(GString) answer = g_string_new(NULL);
	struct request request = { .cpu = cpu, .ip = ip, .answer = answer };
	g_auto(GStrv) words = NULL;

	if (!virtual_read(mailbox_address, mailbox, sizeof(*mailbox)))
		return;
	mailbox->text[sizeof(mailbox->text) - 1] = '\0';
	words = g_strsplit(mailbox->text, "\n", 0);
	mailbox->status = dispatch(&request, words) ? MAILBOX_DONE : MAILBOX_REFUSED;
	g_strlcpy(mailbox->text, answer->str, sizeof(mailbox->text));
	virtual_write(mailbox_address, mailbox, sizeof(*mailbox));
}

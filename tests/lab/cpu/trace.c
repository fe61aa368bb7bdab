// SPDX-License-Identifier: GPL-2.0
/*
 * The packet generation rules of the SDM. Control flow is traced while PacketEn holds, which is
 * TriggerEn && ContextEn && FilterEn && BranchEn.
 */
#include "cpu.h"
#include "segment.h"

static bool cpl_is_traced(const struct cpu *cpu)
{
	if (flow_in_user(&cpu->flow))
		return cpu->rtit.ctl & CTL_USER;
	return (cpu->rtit.ctl & CTL_OS) && !fault_selected(cpu, FAULT_NO_KERNEL);
}

/* MTC depends on TriggerEn alone, so it goes on in code that is not traced. */
static bool sends_every_mtc(const struct cpu *cpu)
{
	return fault_selected(cpu, FAULT_EVERY_MTC) && (cpu->rtit.ctl & CTL_MTC_EN);
}

bool trace_needs_blocks(const struct cpu *cpu)
{
	return rtit_trigger_en(&cpu->rtit) &&
	       (cpl_is_traced(cpu) || cpu->trace.starting || sends_every_mtc(cpu));
}

static bool context_en(const struct cpu *cpu)
{
	if (!cpl_is_traced(cpu))
		return false;
	return !(cpu->rtit.ctl & CTL_CR3_FILTER) ||
	       !((reg_read(CR3) ^ cpu->rtit.cr3_match) & BITS(51, 12));
}

/* Whether @ip lies in a range of that kind; @otherwise if none is configured. */
static bool in_range(const struct rtit *rtit, u64 kind, u64 ip, bool otherwise)
{
	if (!(rtit->ctl & CTL_ADDR_CFGS))
		return otherwise;
	for (int n = 0; n < MAX_ADDRESS_RANGES; n++) {
		if (FIELD(CTL_ADDR_CFG(n), rtit->ctl) != kind)
			continue;
		if (ip >= rtit->address[2 * n] && ip <= rtit->address[2 * n + 1])
			return true;
		otherwise = false;
	}
	return otherwise;
}

static bool packet_en(const struct cpu *cpu)
{
	return cpu->trace.context_en && cpu->trace.filter_en && (cpu->rtit.ctl & CTL_BRANCH_EN);
}

static void push_return(struct trace *trace, u64 address)
{
	trace->returns[++trace->top % RETURN_STACK_DEPTH] = address;
	trace->depth = MIN(trace->depth + 1, RETURN_STACK_DEPTH);
}

/* Returns whether the decoder can tell by itself that a return goes to @target. */
static bool pop_return(struct trace *trace, u64 target)
{
	if (!trace->depth)
		return false;
	trace->depth--;
	return trace->returns[trace->top-- % RETURN_STACK_DEPTH] == target;
}

static void send_mode(struct cpu *cpu)
{
	cpu->trace.code32 = segment_is_32_bit(cpu->flow.cs);
	packet_mode_exec(cpu, cpu->trace.code32);
}

static u32 psb_period(const struct cpu *cpu)
{
	return cpu->profile->pt & PT_PSB_CYC ? 2048 << FIELD(CTL_PSB_FREQ, cpu->rtit.ctl) : 4096;
}

static void send_psb(struct cpu *cpu, u64 ip)
{
	packet_psb(cpu);
	if (cpu->trace.context_en && (cpu->rtit.ctl & CTL_OS))
		packet_pip(cpu, reg_read(CR3));
	if (cpu->trace.packet_en) {
		send_mode(cpu);
		packet_ip(cpu, PACKET_FUP, ip);
	} else if (packet_en(cpu) && has_trait(cpu->profile, BDM70)) {
		send_mode(cpu);
		packet_stray_fup(cpu, ip);
	}
	packet_psbend(cpu);
	cpu->trace.depth = 0;
}

static void enable_packets(struct cpu *cpu, u64 ip)
{
	/* The period is not exact. A PSB that is nearly due comes here, where the erratum shows. */
	if (has_trait(cpu->profile, BDM70) && !cpu->trace.overflow &&
	    cpu->rtit.byte_count >= psb_period(cpu) / 8 * 7)
		send_psb(cpu, ip);
	packet_clock_resumed(cpu);
	send_mode(cpu);
	packet_ip(cpu, PACKET_TIP_PGE, ip);
	cpu->trace.packet_en = true;
}

/* Where execution goes is told only if it stays in a traced context. */
static void disable_packets(struct cpu *cpu, u64 ip, bool direct)
{
	if (cpu->trace.context_en && !(direct && has_trait(cpu->profile, SKL014)))
		packet_ip(cpu, PACKET_TIP_PGD, ip);
	else
		packet_no_ip(cpu, PACKET_TIP_PGD);
	cpu->trace.packet_en = false;
	cpu->trace.depth = 0;
}

static void end_overflow(struct cpu *cpu, u64 ip)
{
	cpu->trace.overflow = 0;
	cpu->trace.depth = 0;
	packet_overflow(cpu);
	if (cpu->trace.packet_en && !erratum_strikes(cpu, SKD010))
		packet_ip(cpu, PACKET_FUP, ip);
	else if (cpu->trace.context_en && !cpu->trace.filter_en && erratum_strikes(cpu, APL12))
		packet_stray_fup(cpu, ip);
}

/* What can happen only between two instructions, of which the second is at @ip. */
static void between_instructions(struct cpu *cpu, u64 ip)
{
	struct trace *trace = &cpu->trace;

	if (trace->overflow) {
		if (!--trace->overflow)
			end_overflow(cpu, ip);
	} else if (cpu->rtit.byte_count >= psb_period(cpu)) {
		send_psb(cpu, ip);
	} else if (fault_selected(cpu, FAULT_OVERFLOW) && fault_is_due(cpu, FAULT_OVERFLOW)) {
		trace->overflow = fault_random(cpu, 16, 512);
		packet_start_dropping(cpu);
	}
}

static void trace_stop_range(struct cpu *cpu, u64 ip)
{
	if (cpu->trace.overflow)
		end_overflow(cpu, ip);
	packet_trace_stop(cpu);
	output_halt(cpu, STATUS_STOPPED);
}

void trace_start(struct cpu *cpu, u64 ip)
{
	struct trace *trace = &cpu->trace;

	trace->starting = false;
	trace->packet_en = false;
	trace->overflow = 0;
	trace->depth = 0;
	trace->context_en = context_en(cpu);
	trace->filter_en = in_range(&cpu->rtit, ADDR_CFG_FILTER, ip, true);
	packet_start(cpu);
	if (cpu->rtit.byte_count)
		packet_clocks(cpu);
	else
		send_psb(cpu, ip);
	if (packet_en(cpu))
		enable_packets(cpu, ip);
}

void trace_stop(struct cpu *cpu, u64 ip)
{
	struct trace *trace = &cpu->trace;

	if (rtit_trigger_en(&cpu->rtit) && !trace->starting) {
		if (trace->overflow) {
			bool stray = trace->packet_en && erratum_strikes(cpu, APL11);

			trace->packet_en = false;
			end_overflow(cpu, ip);
			if (stray)
				packet_no_ip(cpu, PACKET_TIP_PGD);
		}
		if (trace->packet_en) {
			packet_fup_before_tip(cpu, ip);
			packet_no_ip(cpu, PACKET_TIP_PGD);
		}
	}
	trace->starting = false;
	trace->packet_en = false;
}

/* A branch that begins and ends with PacketEn set. */
static void send_branch(struct cpu *cpu, const struct branch *branch)
{
	struct trace *trace = &cpu->trace;

	switch (branch->kind) {
	case END_CONDITIONAL:
		packet_tnt(cpu, branch->taken);
		return;
	case END_JUMP:
		return;
	case END_CALL:
		/* A call to the next instruction only fetches the IP, and never returns. */
		if (branch->to != branch->next)
			push_return(trace, branch->next);
		return;
	case END_INDIRECT_CALL:
		push_return(trace, branch->next);
		break;
	case END_RETURN:
		if (pop_return(trace, branch->to) && !(cpu->rtit.ctl & CTL_DIS_RETC)) {
			packet_tnt(cpu, true);
			return;
		}
		break;
	case END_FAR:
		if (trace->code32 != segment_is_32_bit(cpu->flow.cs))
			send_mode(cpu);
		break;
	default:
		break;
	}
	packet_ip(cpu, PACKET_TIP, branch->to);
}

void trace_branch(struct cpu *cpu, const struct branch *branch)
{
	struct trace *trace = &cpu->trace;
	bool stop = false, enabled, left_context;

	if (branch->kind == END_FAR)
		trace->context_en = context_en(cpu);
	/* Ranges are matched against the targets of taken branches, not as code falls through. */
	if (branch->taken) {
		trace->filter_en = in_range(&cpu->rtit, ADDR_CFG_FILTER, branch->to, true);
		stop = trace->context_en && in_range(&cpu->rtit, ADDR_CFG_STOP, branch->to, false);
	}
	enabled = packet_en(cpu) && !stop;
	left_context = trace->packet_en && !trace->context_en;

	if (trace->packet_en && branch->interrupt) {
		if (enabled)
			packet_clock_resumed(cpu);
		packet_fup_before_tip(cpu, branch->from);
	}
	if (trace->packet_en && enabled)
		send_branch(cpu, branch);
	else if (trace->packet_en)
		disable_packets(cpu, branch->to, branch->kind == END_JUMP || branch->kind == END_CALL);
	else if (enabled)
		enable_packets(cpu, branch->to);
	else if (sends_every_mtc(cpu) || (!(cpu->rtit.ctl & CTL_BRANCH_EN) && trace->context_en))
		packet_keep_time(cpu);

	if (trace->overflow && left_context && erratum_strikes(cpu, APL11)) {
		end_overflow(cpu, branch->to);
		packet_no_ip(cpu, PACKET_TIP_PGD);
	}
	if (stop)
		trace_stop_range(cpu, branch->to);
	else
		between_instructions(cpu, branch->to);
}

void trace_cr3(struct cpu *cpu, u64 next_ip)
{
	struct trace *trace = &cpu->trace;

	trace->context_en = context_en(cpu);
	if (trace->context_en)
		packet_pip(cpu, reg_read(CR3));
	if (trace->packet_en && !packet_en(cpu))
		disable_packets(cpu, next_ip, false);
	else if (!trace->packet_en && packet_en(cpu))
		enable_packets(cpu, next_ip);
}

void trace_ptwrite(struct cpu *cpu, u64 ip, u64 payload, size_t size)
{
	bool with_ip = cpu->rtit.ctl & CTL_FUP_ON_PTW;

	if (!rtit_trigger_en(&cpu->rtit) || !(cpu->rtit.ctl & CTL_PTW_EN) ||
	    !cpu->trace.context_en || !cpu->trace.filter_en)
		return;
	packet_ptw(cpu, payload, size, with_ip);
	if (with_ip)
		packet_ip(cpu, PACKET_FUP, ip);
}

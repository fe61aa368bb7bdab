// SPDX-License-Identifier: GPL-2.0
/*
 * A branch is resolved when its successor is known: as the next block starts, or as an interrupt
 * arrives in its place. Blocks are followed only while something needs them. Far branches and
 * interrupts are always seen, so code at a privilege level that nobody traces runs at full speed.
 */
#include "count.h"
#include "cpu.h"
#include "segment.h"

#define RFLAGS_TF BIT(8)

/* How often followed code looks at the core counters. */
#define POLL_BLOCKS 64

static bool watched(const struct cpu *cpu)
{
	return rtit_trigger_en(&cpu->rtit) || lbr_enabled(&cpu->lbr) || count_active();
}

void flow_update(struct cpu *cpu)
{
	struct flow *flow = &cpu->flow;
	bool follow = trace_needs_blocks(cpu) || lbr_needs_blocks(cpu) || flow->far_branch ||
		      cpu->pmi.countdown || cpu->emulation.after || cpu->emulation.undoing ||
		      count_active();

	if (follow == flow->following)
		return;
	flow->following = follow;
	flow->in_block = false;
	qemu_report_blocks(cpu, follow);
}

/* The CPU aligns the stack to 16 bytes first, so an error code shows in the alignment. */
static bool frame_has_error_code(void)
{
	return !(reg_read(RSP) & 8);
}

bool flow_read_frame(struct frame *frame)
{
	return virtual_read(reg_read(RSP) | 8, frame, sizeof(*frame));
}

void flow_write_frame(const struct frame *frame)
{
	virtual_write(reg_read(RSP) | 8, frame, sizeof(*frame));
}

/* The code segment in which execution went on, even if an interrupt has left it since. */
static u32 successor_cs(bool interrupted)
{
	struct frame frame;

	return interrupted && flow_read_frame(&frame) ? frame.cs : reg_read(CS);
}

static void retire(struct cpu *cpu, const struct branch *branch)
{
	if (rtit_trigger_en(&cpu->rtit))
		trace_branch(cpu, branch);
	if (lbr_enabled(&cpu->lbr) && branch->taken)
		lbr_branch(cpu, branch);
}

static void retire_far(struct cpu *cpu, u64 from, u64 to, u32 cs, bool interrupt)
{
	struct branch branch = {
		.kind = END_FAR, .from = from, .to = to, .taken = true, .interrupt = interrupt,
		.from_user = flow_in_user(&cpu->flow),
	};

	cpu->flow.cs = cs;
	retire(cpu, &branch);
}

static void retire_last_instruction(struct cpu *cpu, u64 to, bool interrupted)
{
	struct flow *flow = &cpu->flow;
	u64 from = flow->start + flow->block.last_offset, next = from + flow->block.last_size;
	struct branch branch = {
		.kind = flow->block.ending, .from = from, .to = to, .next = next,
		.taken = flow->block.ending != END_CONDITIONAL || to != next,
		.from_user = flow_in_user(flow),
	};
	bool direct = branch.kind >= END_CONDITIONAL && branch.kind <= END_CALL;
	bool to_itself = direct && next + flow->block.displacement == from;

	/* It faulted, or QEMU is starting it again. */
	if (to == from && !to_itself)
		return;
	if (branch.kind == END_FAR)
		retire_far(cpu, from, to, successor_cs(interrupted), false);
	else if (branch.kind >= END_CONDITIONAL)
		retire(cpu, &branch);
	else if (branch.kind == END_WRITE_CR3 && rtit_trigger_en(&cpu->rtit))
		trace_cr3(cpu, to);
}

/* Execution has come to @ip: accounts for how it got there. */
static void arrive(struct cpu *cpu, u64 ip, bool interrupted)
{
	struct flow *flow = &cpu->flow;
	bool reached_end = qemu_take_block_end(cpu);

	if (flow->in_block) {
		if (reached_end)
			retire_last_instruction(cpu, ip, interrupted);
	} else if (flow->far_branch) {
		retire_far(cpu, UNKNOWN_IP, ip, successor_cs(interrupted), false);
	}
	flow->far_branch = false;
	if (cpu->trace.starting)
		trace_start(cpu, ip);
}

void flow_block(struct cpu *cpu, struct block block)
{
	struct flow *flow = &cpu->flow;
	u64 ip = segment_block_ip(cpu, reg_read(RIP));

	if (cpu->emulation.undoing)
		emulate_undo_fault(cpu);
	if (cpu->emulation.after)
		emulate_after(cpu);
	arrive(cpu, ip, false);
	flow->in_block = true;
	flow->block = block;
	flow->start = ip;

	if (count_active())
		count_block(cpu, ip, block.instructions);
	if (cpu->pmi.countdown)
		pmi_tick(cpu, block.ending == END_HALT);
	if (++flow->blocks % POLL_BLOCKS == 0)
		pmu_poll(cpu);
	flow_update(cpu);
}

void flow_far_branch(struct cpu *cpu)
{
	if (watched(cpu)) {
		cpu->flow.far_branch = true;
		flow_update(cpu);
	}
}

void flow_exception(struct cpu *cpu)
{
	cpu->flow.exception = true;
}

/* QEMU does not tell the vector. With TF set, little but #DB comes without an error code. */
static bool is_single_step(const struct flow *flow, u64 from)
{
	struct frame frame;

	if (flow->in_block && flow->block.ending == END_SOFTWARE_INTERRUPT &&
	    from == flow->start + flow->block.last_offset)
		return false;
	return flow->exception && !frame_has_error_code() && flow_read_frame(&frame) &&
	       (frame.rflags & RFLAGS_TF);
}

void flow_interrupt(struct cpu *cpu, u64 from, u64 to)
{
	struct flow *flow = &cpu->flow;

	from = emulate_interrupt(cpu, from);
	if (!cpu->emulation.undoing) {
		if (watched(cpu)) {
			from = segment_interrupted_ip(cpu, from);
			arrive(cpu, from, true);
			if (lbr_enabled(&cpu->lbr) && is_single_step(flow, from))
				lbr_debug_exception(cpu);
			retire_far(cpu, from, to, reg_read(CS), true);
		}
		pmu_poll(cpu);
	}
	flow->in_block = false;
	flow->far_branch = false;
	flow->exception = false;
	flow_update(cpu);
}

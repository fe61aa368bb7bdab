// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU always runs the instruction, and the model amends registers before and after it. Skipping
 * one in mid-block would lose the flags, which QEMU computes lazily. So an instruction that QEMU
 * lacks is left to raise #UD, which is then taken back.
 */
#include "clock.h"
#include "control.h"
#include "cpu.h"
#include "ptwrite.h"

#define CR0_PE			BIT(0)
#define CR4_PCE			BIT(8)
#define CR4_VMXE		BIT(13)
#define RFLAGS_RF		BIT(16)
/* QEMU keeps DF and the arithmetic flags outside its EFLAGS, where an interrupt leaves them. */
#define RFLAGS_KEPT_APART	0xcd5

/* QEMU raises #GP for this MSR because the profiles have no x2APIC. */
#define MSR_THAT_FAULTS		0x802

static bool in_kernel(void)
{
	return !(reg_read(CS) & 3);
}

static u64 read_edx_eax(void)
{
	return reg_read(RDX) << 32 | (u32)reg_read(RAX);
}

static void write_edx_eax(u64 value)
{
	reg_write(RAX, (u32)value);
	reg_write(RDX, value >> 32);
}

/* Meaningful while packets are enabled, since blocks are followed then. */
static u64 current_ip(const struct cpu *cpu)
{
	return cpu->flow.start + cpu->emulation.insn.offset;
}

static void after_cpuid(struct cpu *cpu)
{
	struct cpuid result = { reg_read(RAX), reg_read(RBX), reg_read(RCX), reg_read(RDX) };

	profile_cpuid(cpu->profile, cpu->emulation.value, cpu->emulation.subleaf, &result);
	reg_write(RAX, result.eax);
	reg_write(RBX, result.ebx);
	reg_write(RCX, result.ecx);
	reg_write(RDX, result.edx);
}

static void before_cpuid(struct cpu *cpu)
{
	u32 leaf = reg_read(RAX);

	if (leaf == CONTROL_LEAF) {
		control_serve(cpu, reg_read(RSI), current_ip(cpu));
		return;
	}
	cpu->emulation.value = leaf;
	cpu->emulation.subleaf = reg_read(RCX);
	cpu->emulation.after = after_cpuid;
}

static void restore_rcx(struct cpu *cpu, u64 ip G_GNUC_UNUSED)
{
	reg_write(RCX, cpu->emulation.value);
}

static void fault_msr_access(struct cpu *cpu)
{
	cpu->emulation.value = reg_read(RCX);
	cpu->emulation.on_fault = restore_rcx;
	reg_write(RCX, MSR_THAT_FAULTS);
}

static void after_rdmsr(struct cpu *cpu)
{
	write_edx_eax(cpu->emulation.value);
}

static void before_rdmsr(struct cpu *cpu)
{
	u64 *value = &cpu->emulation.value;
	u32 msr = reg_read(RCX);
	enum msr_result result = rtit_read(cpu, msr, value);

	if (result == MSR_UNKNOWN)
		result = pmu_read(cpu, msr, value);
	if (result == MSR_UNKNOWN)
		result = lbr_read(cpu, msr, value);
	if (result == MSR_DONE)
		cpu->emulation.after = after_rdmsr;
	else if (result == MSR_FAULT)
		fault_msr_access(cpu);
}

/* QEMU ignores writes to the MSRs that it does not know. */
static void before_wrmsr(struct cpu *cpu)
{
	u64 value = read_edx_eax();
	u32 msr = reg_read(RCX);
	enum msr_result result;

	/* This may turn on PT or the LBR, which need it from here on. */
	cpu->flow.cs = reg_read(CS);
	result = rtit_write(cpu, msr, value, current_ip(cpu));
	if (result == MSR_UNKNOWN)
		result = pmu_write(cpu, msr, value);
	if (result == MSR_UNKNOWN)
		result = lbr_write(cpu, msr, value);
	if (result == MSR_FAULT)
		fault_msr_access(cpu);
}

static void after_rdtsc(struct cpu *cpu)
{
	clock_learn(cpu->emulation.value, read_edx_eax());
}

static void before_rdtsc(struct cpu *cpu)
{
	if (cpu->emulation.clock_samples)
		cpu->emulation.clock_samples--;
	else if (++cpu->emulation.clock_reads % CLOCK_RECHECK)
		return;
	cpu->emulation.after = after_rdtsc;
	cpu->emulation.value = clock_host();
}

static void resume_at(struct cpu *cpu, u64 ip)
{
	struct emulation *emulation = &cpu->emulation;

	emulation->undoing = flow_read_frame(&emulation->resume);
	emulation->resume.rip = ip;
	emulation->resume.rflags &= ~RFLAGS_RF;
}

void emulate_undo_fault(struct cpu *cpu)
{
	const struct frame *resume = &cpu->emulation.resume;

	cpu->emulation.undoing = false;
	reg_write(CS, resume->cs);
	reg_write(SS, resume->ss);
	reg_write(RSP, resume->rsp);
	reg_write(RFLAGS, resume->rflags & ~RFLAGS_KEPT_APART);
	qemu_jump(resume->rip);
}

static void complete_rdpmc(struct cpu *cpu, u64 ip)
{
	write_edx_eax(pmu_rdpmc(cpu, reg_read(RCX)));
	resume_at(cpu, ip + cpu->emulation.insn.size);
}

static void complete_ptwrite(struct cpu *cpu, u64 ip)
{
	struct ptwrite insn;
	struct frame frame;

	if (!flow_read_frame(&frame) || !ptwrite_decode(ip, frame.rsp, &insn))
		return;
	trace_ptwrite(cpu, ip, insn.payload, insn.payload_size);
	resume_at(cpu, ip + insn.size);
}

static void show_vmxe(struct cpu *cpu)
{
	enum reg reg = cpu->emulation.insn.reg;

	reg_write(reg, reg_read(reg) | CR4_VMXE);
}

/* QEMU has no VMX, and must not see the bit come back. */
static void hide_vmxe(struct cpu *cpu)
{
	enum reg reg = cpu->emulation.insn.reg;
	u64 value = reg_read(reg);

	if (value & CR4_VMXE) {
		reg_write(reg, value & ~CR4_VMXE);
		cpu->emulation.after = show_vmxe;
	}
}

void emulate_before(struct cpu *cpu, struct special insn)
{
	cpu->emulation.insn = insn;
	switch (insn.kind) {
	case SPECIAL_CPUID:
		before_cpuid(cpu);
		break;
	case SPECIAL_RDMSR:
		if (in_kernel())
			before_rdmsr(cpu);
		break;
	case SPECIAL_WRMSR:
		if (in_kernel())
			before_wrmsr(cpu);
		break;
	case SPECIAL_RDTSC:
		before_rdtsc(cpu);
		break;
	case SPECIAL_RDPMC:
		if (in_kernel() || (reg_read(CR4) & CR4_PCE))
			cpu->emulation.on_fault = complete_rdpmc;
		break;
	case SPECIAL_PTWRITE:
		if (cpu->profile->pt & PT_PTWRITE)
			cpu->emulation.on_fault = complete_ptwrite;
		break;
	case SPECIAL_WRITE_CR0:
		/* Plugins are not told of a reset, but only a reset leads to real mode. */
		if (!(reg_read(CR0) & CR0_PE))
			cpu_reset(cpu);
		break;
	case SPECIAL_READ_CR4:
		if (cpu->in_vmx)
			cpu->emulation.after = show_vmxe;
		break;
	case SPECIAL_WRITE_CR4:
		if (has_trait(cpu->profile, NO_VMX_TRACE) && in_kernel())
			hide_vmxe(cpu);
		break;
	default:
		break;
	}
}

void emulate_after(struct cpu *cpu)
{
	if (cpu->emulation.after)
		cpu->emulation.after(cpu);
	cpu->emulation.after = NULL;
}

/* Whether the exception being delivered is the special instruction's, not its successor's. */
static bool special_faulted(const struct cpu *cpu, u64 from)
{
	u8 bytes[INSN_MAX + 1] = {};
	struct special insn = cpu->emulation.insn;

	return cpu->flow.exception && virtual_read(from, bytes, insn.size) &&
	       insn_special(bytes, insn.size, 0).kind == insn.kind;
}

u64 emulate_interrupt(struct cpu *cpu, u64 from)
{
	struct emulation *emulation = &cpu->emulation;

	/* An NMI has come before the #UD handler could start: it returns past the instruction. */
	if (emulation->undoing) {
		emulation->undoing = false;
		flow_write_frame(&emulation->resume);
		return emulation->resume.rip;
	}
	if (emulation->on_fault)
		emulation->on_fault(cpu, from);
	emulation->on_fault = NULL;
	if (emulation->after && special_faulted(cpu, from))
		emulation->after = NULL;
	emulate_after(cpu);
	return from;
}

/*
 * QEMU discards translations before it does a store, so another CPU can translate the old byte in
 * between and keep it. When Linux patches its text, that leaves an INT3 which it does not expect.
 * Writing the byte again discards the translation.
 */
void emulate_refetch(struct block block)
{
	u64 start = reg_read(RIP), address = start + block.last_offset;
	u8 byte;

	if (in_kernel() && virtual_read(address, &byte, 1) && byte != INSN_INT3 &&
	    virtual_write(address, &byte, 1))
		qemu_jump(start);
}

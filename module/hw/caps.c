// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <asm/cpufeature.h>
#include <asm/processor.h>

#include "compat/compat.h"
#include "hw/caps.h"

#define PT_CPUID_LEAF		0x14
#define TSC_CPUID_LEAF		0x15
#define VMX_MISC_PT_ALLOWED	BIT_ULL(14)

struct pt_caps pt_caps __ro_after_init;

static u32 __init pt_cpuid(u32 leaf, u32 subleaf, enum cpuid_regs_idx reg)
{
	u32 regs[4];

	cpuid_count(leaf, subleaf, &regs[CPUID_EAX], &regs[CPUID_EBX], &regs[CPUID_ECX],
		    &regs[CPUID_EDX]);
	return regs[reg];
}

static bool __init pt_is_broadwell(void)
{
	static const u8 models[] __initconst = { 0x3d, 0x47, 0x4f, 0x56 };

	return boot_cpu_data.x86 == 6 && memchr(models, boot_cpu_data.x86_model, sizeof(models));
}

static const char * __init pt_why_absent(void)
{
	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		return "this is not an Intel CPU";
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "the hypervisor does not offer it to this guest";
	return "this CPU lacks it";
}

#define PT_CAP_READ(name, subleaf, reg, high, low) \
	pt_caps.name = (pt_cpuid(PT_CPUID_LEAF, subleaf, CPUID_##reg) & GENMASK(high, low)) >> (low);

int __init pt_caps_init(void)
{
	u64 value;

	if (!boot_cpu_has(X86_FEATURE_INTEL_PT)) {
		pr_err("no Intel Processor Trace: %s\n", pt_why_absent());
		return -ENODEV;
	}

	PT_CAPS(PT_CAP_READ)
	if (!pt_caps.topa_output) {
		pr_err("this CPU's Processor Trace cannot write through ToPA tables\n");
		return -ENODEV;
	}
	pt_caps.nr_ranges = min_t(u32, pt_caps.num_address_ranges, PT_MAX_RANGES);
	pt_caps.needs_branch_en = pt_is_broadwell();

	rdmsrq(MSR_PLATFORM_INFO, value);
	pt_caps.max_nonturbo_ratio = (value >> 8) & 0xff;
	if (boot_cpu_data.cpuid_level >= TSC_CPUID_LEAF) {
		pt_caps.tsc_art_num = pt_cpuid(TSC_CPUID_LEAF, 0, CPUID_EBX);
		pt_caps.tsc_art_den = pt_cpuid(TSC_CPUID_LEAF, 0, CPUID_EAX);
	}
	if (boot_cpu_has(X86_FEATURE_VMX)) {
		rdmsrq(MSR_IA32_VMX_MISC, value);
		pt_caps.vmx_stops_trace = !(value & VMX_MISC_PT_ALLOWED);
	}
	return 0;
}

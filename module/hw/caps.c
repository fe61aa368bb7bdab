// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <asm/cpufeature.h>
#include <asm/processor.h>

#include "compat/compat.h"
#include "hw/caps.h"

#define PT_CPUID_LEAF		0x14
#define TSC_CPUID_LEAF		0x15
#define VMX_MISC_PT_ALLOWED	BIT_ULL(14)

struct pt_caps pt_caps __ro_after_init;

/* Each CPU fills in its own @caps once, and then sets @known. */
struct pt_cpu_caps {
	struct pt_caps caps;
	bool known;
};

static DEFINE_PER_CPU(struct pt_cpu_caps, pt_cpu_caps);
static enum cpuhp_state pt_caps_hotplug_state;

static u32 pt_cpuid(u32 leaf, u32 subleaf, enum cpuid_regs_idx reg)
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

#define PT_CAP_READ(name, subleaf, reg, high, low, kind) \
	.name = (pt_cpuid(PT_CPUID_LEAF, subleaf, CPUID_##reg) & GENMASK(high, low)) >> (low),

static void pt_caps_read(struct pt_caps *caps)
{
	*caps = (struct pt_caps){ PT_CAPS(PT_CAP_READ) };
}

#define PT_COMMON_BITS(a, b)	((a) & (b))
#define PT_COMMON_COUNT(a, b)	min(a, b)
#define PT_COMMON_FACT(a, b)	(a)

#define PT_CAP_NARROW(name, subleaf, reg, high, low, kind) \
	pt_caps.name = PT_COMMON_##kind(pt_caps.name, caps->name);
#define PT_CAP_COVERED(name, subleaf, reg, high, low, kind) \
	covered &= pt_caps.name == PT_COMMON_##kind(pt_caps.name, caps.name);

bool pt_caps_suffice(void)
{
	struct pt_caps caps;
	bool covered = true;

	pt_caps_read(&caps);
	PT_CAPS(PT_CAP_COVERED)
	return covered;
}

static int pt_caps_learn_cpu(unsigned int cpu)
{
	struct pt_cpu_caps *own = this_cpu_ptr(&pt_cpu_caps);

	if (own->known)
		return 0;
	pt_caps_read(&own->caps);
	/* This pairs with pt_caps_of(). */
	smp_store_release(&own->known, true);
	return 0;
}

const struct pt_caps *pt_caps_of(int cpu)
{
	const struct pt_cpu_caps *own = cpu < 0 ? NULL : per_cpu_ptr(&pt_cpu_caps, cpu);

	/* This pairs with pt_caps_learn_cpu(). */
	return own && smp_load_acquire(&own->known) ? &own->caps : NULL;
}

static void __init pt_caps_learn_here(void *unused)
{
	pt_caps_learn_cpu(smp_processor_id());
}

/* CPUs that are online are asked by interrupt: a real-time task can starve their hotplug threads. */
static int __init pt_caps_find_common(void)
{
	int cpu, state;

	cpus_read_lock();
	on_each_cpu(pt_caps_learn_here, NULL, true);
	state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "perf/x86/ptcap/caps:online",
						     pt_caps_learn_cpu, NULL);
	cpus_read_unlock();
	if (state < 0)
		return state;
	pt_caps_hotplug_state = state;

	preempt_disable();
	pt_caps_read(&pt_caps);
	preempt_enable();
	for_each_possible_cpu(cpu) {
		const struct pt_caps *caps = pt_caps_of(cpu) ?: &pt_caps;

		PT_CAPS(PT_CAP_NARROW)
	}
	return 0;
}

void pt_caps_exit(void)
{
	cpuhp_remove_state_nocalls(pt_caps_hotplug_state);
}

int __init pt_caps_init(void)
{
	u64 value;
	int err;

	if (!boot_cpu_has(X86_FEATURE_INTEL_PT)) {
		pr_err("no Intel Processor Trace: %s\n", pt_why_absent());
		return -ENODEV;
	}

	err = pt_caps_find_common();
	if (err)
		return err;
	if (!pt_caps.topa_output) {
		pt_caps_exit();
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

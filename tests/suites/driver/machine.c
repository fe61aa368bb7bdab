// SPDX-License-Identifier: GPL-2.0
/* What the rest of the machine does to a running trace: VMX, hotplug, suspend and going down. */
#include <sys/reboot.h>

#include "tracer.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

static struct tracer *start_tracing_on(int cpu)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer = tracer_open(&attr, MiB, STREAM);
	char filter[128] = "";

	/* So that the ranges, too, must survive what follows. */
	filter_on(filter, sizeof(filter), "filter", alpha);
	filter_on(filter, sizeof(filter), "filter", beta);
	if (pmu_number(PTCAP_PMU_NAME, "nr_addr_filters"))
		expect(!ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filter));
	move_to_cpu(cpu);
	enable(tracer);
	call(alpha, 100);
	expect(hardware_is_tracing());
	return tracer;
}

static void finish_tracing(struct tracer *tracer, size_t gaps)
{
	struct decoded decoded;

	call(beta, 200);
	disable(tracer);
	decoded = decode(tracer);
	expect_number(decoded.alphas, ==, 100);
	expect_number(decoded.betas, ==, 200);
	expect_number(tracer->nr_gaps, ==, gaps);
	tracer_close(tracer);
}

CASE(vmx)
{
	long gaps = module_total("gaps_vmx");
	struct tracer *tracer = start_tracing_on(0);

	ask_model("vmx\non");
	for (int i = 0; i < 5; i++) {
		call(alpha, 10);
		usleep(1000);
	}
	disable(tracer);
	enable(tracer);
	ask_model("vmx\noff");
	usleep(1000);
	collect(tracer);
	expect_number(tracer->gaps[0].flags, ==, PERF_AUX_FLAG_PARTIAL);
	finish_tracing(tracer, 1);
	expect_number(module_total("gaps_vmx") - gaps, ==, 1);
}

/* The PMI is raised, VMXON comes, and only then does the handler run. */
CASE(vmx_races_with_pmi)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer = tracer_open(&attr, 16 * KiB, STREAM);

	move_to_cpu(0);
	for (unsigned long run = 0; run < 100; run++) {
		enable(tracer);
		call(alpha, 100 + 7 * run);
		ask_model("vmx\non");
		call(alpha, 1000);
		disable(tracer);
		ask_model("vmx\noff");
		collect(tracer);
	}
	trace_calls(tracer, beta, 100);
	expect_number(decode(tracer).betas, ==, 100);
	expect_number(tracer->nr_gaps, >=, 100);
	tracer_close(tracer);
}

CASE(hotplug)
{
	struct perf_event_attr built_in = trace_attr(BUILTIN_PMU_NAME);
	struct tracer *tracer = start_tracing_on(1);

	write_file(CPU1_ONLINE, "0");
	write_file(CPU1_ONLINE, "1");
	expect_number(pmu_open_event(&built_in, -1, 1), ==, -EBUSY);
	move_to_cpu(1);
	finish_tracing(tracer, 0);

	/* A CPU that was away when the claim was made */
	write_file(CPU1_ONLINE, "0");
	tracer = start_tracing_on(0);
	write_file(CPU1_ONLINE, "1");
	move_to_cpu(1);
	finish_tracing(tracer, 0);
}

CASE(hotplug_cpu_wide)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer = tracer_map(must_open(&attr, -1, 1), 64 * KiB, OVERWRITE);

	move_to_cpu(0);
	enable(tracer);
	expect(hardware_is_tracing());
	write_file(CPU1_ONLINE, "0");
	expect(!hardware_is_tracing());
	write_file(CPU1_ONLINE, "1");
	expect(!hardware_is_tracing());
	tracer_close(tracer);
}

CASE(suspend)
{
	struct tracer *tracer = start_tracing_on(0);

	/* If the alarm rings before a slow guest is asleep, nothing will wake it. */
	write_file("/sys/class/rtc/rtc0/wakealarm", "+20");
	write_file("/sys/power/state", "mem");
	call(beta, 1);
	expect(hardware_is_tracing());
	move_to_cpu(1);
	expect(hardware_is_tracing());
	disable(tracer);
	expect_number(decode(tracer).betas, ==, 1);
	expect_number(decode(tracer).alphas, ==, 100);
	tracer_close(tracer);
}

/* These three end the guest from a thread that is being traced. */
CASE(kexec)
{
	start_tracing_on(0);
	expect(!reboot(RB_KEXEC));
}

CASE(reboot)
{
	start_tracing_on(0);
	expect(!reboot(RB_AUTOBOOT));
}

CASE(panic)
{
	start_tracing_on(0);
	write_file("/proc/sysrq-trigger", "c");
}

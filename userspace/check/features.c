// SPDX-License-Identifier: GPL-2.0
#include "check/features.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check/self_trace.h"
#include "diagnose/diagnose.h"
#include "libptcap/pmu.h"
#include "perfdata/kcore.h"
#include "record/events/attrs.h"
#include "record/events/cpu_caps.h"
#include "uapi/ptcap.h"
#include "util/error.h"

static size_t nr_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN);
}

uint64_t features_largest_buffer(void)
{
	return diagnose_largest_buffer(nr_cpus(), attrs_overhead);
}

/* Opening an event does not show that the CPU will trace, so take a short trace. */
static int try_tracing(void)
{
	struct self_trace self = { 0 };
	int err = self_open(&self, &(struct self_options){ .buffer_size = 32 << 10 });

	if (!err) {
		ptcap_start(self.trace);
		ptcap_stop(self.trace);
		err = self_collect(&self);
	}
	if (!err && !self.bytes.len)
		err = fail(ENODATA,
			   "the CPU accepts a trace, but writes none\n"
			   "  Please report this, with the output of 'ptcap check --self-test'.");
	self_close(&self);
	return err;
}

int features_can_record(void)
{
	int err = diagnose_pmu(PTCAP_PMU_NAME);

	if (err < 0)
		return err;
	err = diagnose_vmx();
	if (!err && !features_largest_buffer())
		err = diagnose_mmap(EPERM, PTCAP_PMU_NAME, nr_cpus(), attrs_overhead,
				    PTCAP_MIN_STREAM_SIZE);
	return err ?: try_tracing();
}

static int try_event(uint64_t config1, bool kernel, pid_t pid, int cpu)
{
	const struct self_options options = { .config1 = config1,
					      .flags = kernel ? PTCAP_OPEN_KERNEL : 0 };
	struct perf_event_attr attr;
	int fd, err = self_attr(&options, &attr);

	if (err)
		return err;
	fd = pmu_open_event(&attr, pid, cpu);
	if (fd < 0)
		return diagnose_open(-fd, PTCAP_PMU_NAME, &attr, pid);
	close(fd);
	return 0;
}

int features_kernel_mode(void)
{
	return try_event(0, true, 0, -1);
}

static int test_kernel(void)
{
	return features_kernel_mode() ?: kcore_check();
}

static int test_whole_cpus(void)
{
	return try_event(0, false, -1, sched_getcpu());
}

static int need_cap(const char *cap, const char *what, const char *since)
{
	if (cpu_caps_common(PTCAP_PMU_NAME, cap, &(struct number_set){ 0 }))
		return 0;
	return fail(EOPNOTSUPP, "this CPU has no %s\n  Use %s or later.", what, since);
}

int features_filters(void)
{
	return need_cap("ip_filtering", "address filters", "Skylake");
}

static int test_timing(void)
{
	return need_cap("mtc", "MTC packets", "Skylake") ?:
	       need_cap("psb_cyc", "CYC packets", "Skylake");
}

static int test_ptwrite(void)
{
	return need_cap("ptwrite", "PTWRITE", "Alder Lake, Sapphire Rapids");
}

/* The module refuses a lossless trace of the reader itself, so the test needs a child process. */
int features_lossless(void)
{
	pid_t parent = getpid(), child = fork();
	int err;

	if (child < 0)
		return fail(errno, "cannot start a process: %m");
	if (!child) {
		if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent)
			pause();
		_exit(EXIT_SUCCESS);
	}
	err = try_event(PTCAP_LOSSLESS, false, child, -1);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return err;
}

int features_call_stacks(void)
{
	return try_event(PTCAP_CALL_STACK, false, 0, -1);
}

const struct feature features[] = {
	{ "kernel", "-e ptcap//k", test_kernel },
	{ "whole-cpus", "-a, -C", test_whole_cpus },
	{ "filters", "--filter", features_filters },
	{ "timing", "-e ptcap/mtc,cyc/", test_timing },
	{ "ptwrite", "-e ptcap/ptw/", test_ptwrite },
	{ "lossless", "--lossless", features_lossless },
	{ "triggers", "--trigger, --window", diagnose_bpf },
	{ "call-stacks", "--call-stack", features_call_stacks },
	{ NULL, NULL, NULL },
};

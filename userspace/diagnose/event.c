// SPDX-License-Identifier: GPL-2.0
/* Why the kernel refused an event, or why an open one traces nothing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "diagnose/rights.h"
#include "diagnose/users.h"
#include "libptcap/pmu.h"
#include "uapi/ptcap.h"
#include "util/error.h"
#include "util/sysfile.h"
#include "util/verbs.h"

/*
 * The kernel lets the LBR run beside PT only on the CPU models that it knows, and names the PMU
 * of any other "generic". There the module's own claim on PT is what keeps the LBR busy.
 */
static bool kernel_parts_lbr_from_pt(void)
{
	char name[PMU_TEXT_SIZE];

	return !strncmp(pmu_read(name, "cpu", "caps", "pmu_name"), "generic", strlen("generic"));
}

static int explain_lbr_apart(void)
{
	return fail(EOPNOTSUPP,
		    "this kernel does not know this CPU, and so keeps the LBR and Processor Trace apart\n"
		    "  Call stacks need both. Use a kernel that is newer than the CPU.");
}

/* The kernel does not say whose event is in the way. A mapped AUX area is the best sign. */
static int explain_busy(const struct perf_event_attr *attr)
{
	char *tracers = users_list(users_maps_aux);
	char *suspects = tracers ? NULL : users_list(users_has_event);
	const char *what = attr->config1 & PTCAP_CALL_STACK ? "Processor Trace or the LBR" :
							      "Processor Trace";

	if (tracers)
		fail(EBUSY, "%s is held by %s\n  Wait for that trace to end, or stop it.", what,
		     tracers);
	else if (suspects)
		fail(EBUSY,
		     "%s is in use, and perf events are open in %s\n"
		     "  Stop the one that uses PT, BTS or the LBR (perf record -b, --call-graph lbr).",
		     what, suspects);
	else if (!rights_capable(CAP_SYS_PTRACE))
		fail(EBUSY,
		     "%s is held by a process that this user cannot see\n"
		     "  'sudo ptcap check' names it.", what);
	else
		fail(EBUSY,
		     "%s is held outside this PID namespace, by the kernel, or by a debugger\n"
		     "  Run 'ptcap check' on the host, and unload other tracing modules.", what);
	free(suspects);
	free(tracers);
	return -EBUSY;
}

/* Returns the option that the kernel was built without and that the module needs for @options. */
static const char *missing_kernel_option(uint64_t options)
{
	if ((options & (PTCAP_LOSSLESS | PTCAP_CALL_STACK | PTCAP_WINDOWED)) &&
	    !pmu_cap(PTCAP_CONTROL_PMU_NAME, "tracepoints"))
		return "CONFIG_TRACEPOINTS";
	if ((options & (PTCAP_LOSSLESS | PTCAP_CALL_STACK)) &&
	    !pmu_cap(PTCAP_CONTROL_PMU_NAME, "user_return"))
		return "CONFIG_USER_RETURN_NOTIFIER, which comes with KVM";
	return NULL;
}

static int explain_unsupported(const char *pmu, const struct perf_event_attr *attr)
{
	const char *missing = missing_kernel_option(attr->config1);

	if ((attr->config1 & PTCAP_LOSSLESS) && !pmu_cap(pmu, "topa_multiple_entries"))
		return fail(EOPNOTSUPP,
			    "a lossless trace needs multi-entry ToPA, which this CPU lacks\n"
			    "  It came with Skylake. A larger --buffer makes gaps less likely.");
	if (missing)
		return fail(EOPNOTSUPP,
			    "this kernel was built without %s\n"
			    "  Use your distribution's standard kernel.", missing);
	if ((attr->config1 & PTCAP_CALL_STACK) && !pmu_cap(PTCAP_CONTROL_PMU_NAME, "call_stack"))
		return fail(EOPNOTSUPP,
			    "call stacks need Arch LBR, which this CPU or its hypervisor does not offer\n"
			    "  It came with Alder Lake and Sapphire Rapids.");
	return fail(EOPNOTSUPP, "%s does not support this event on this CPU and kernel", pmu);
}

static int explain_invalid(const char *pmu, const struct perf_event_attr *attr, pid_t pid)
{
	if ((attr->config1 & PTCAP_LOSSLESS) && (pid < 0 || !attr->exclude_kernel))
		return fail(EINVAL,
			    "a lossless trace is for the user mode of a command or process\n"
			    "  Leave out -a, -C and the event's 'k'.");
	return fail(EINVAL,
		    "%s refuses config %#llx on this CPU\n"
		    "  Compare the event's terms with /sys/bus/event_source/devices/%s/%s.",
		    pmu, attr->config, pmu, strcmp(pmu, PTCAP_PMU_NAME) ? "caps" : "cpu_caps");
}

static int explain_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return fail(EMFILE,
		    "each thread takes descriptors on each CPU, and the limit of %lu is reached\n"
		    "  Raise 'ulimit -n', or trace whole CPUs with -a.", limit.rlim_cur);
}

int diagnose_held_thread(pid_t tid)
{
	pid_t holder = verb_holder(tid);
	char *name = holder ? sysfile_field("Name", "/proc/%d/status", holder) : NULL;

	if (name)
		fail(EBUSY,
		     "thread %d is held by %s (PID %d), and a thread can be in only one capture\n"
		     "  Wait for that trace to end, or stop it. A 'ptcap snapshot' takes one on SIGUSR2.",
		     tid, name, holder);
	else
		fail(EBUSY,
		     "thread %d is held by a capture that this user cannot see\n"
		     "  Run this with sudo, or outside the container, to learn whose it is.", tid);
	free(name);
	return -EBUSY;
}

int diagnose_open(int errnum, const char *pmu, const struct perf_event_attr *attr, pid_t pid)
{
	switch (errnum) {
	case EACCES:
	case EPERM:
		return rights_explain(errnum, attr, pid);
	case EBUSY:
		if ((attr->config1 & PTCAP_CALL_STACK) && kernel_parts_lbr_from_pt())
			return explain_lbr_apart();
		return pid > 0 && verb_holder(pid) ? diagnose_held_thread(pid) : explain_busy(attr);
	case EOPNOTSUPP:
		return explain_unsupported(pmu, attr);
	case EINVAL:
		return explain_invalid(pmu, attr, pid);
	case EMFILE:
		return explain_descriptors();
	case ESRCH:
		return fail(errnum, "there is no process %d", pid);
	case ENOENT:
		/* The module may have been unloaded since its type was read. */
		if (diagnose_pmu(pmu) < 0)
			return -errnum;
		break;
	default:
		break;
	}
	return fail(errnum, "cannot open an event of %s: %m", pmu);
}

/* From Linux 6.12, KVM enters VMX operation when it is loaded, not with the first guest. */
static bool kvm_always_on(void)
{
	char *at_load = sysfile_line("/sys/module/kvm/parameters/enable_virt_at_load");
	bool on = at_load && *at_load == 'Y' && !access("/sys/module/kvm_intel", F_OK);

	free(at_load);
	return on;
}

int diagnose_vmx_gap(void)
{
	char *guests = users_list(users_has_vm);

	fail(EBUSY, "this CPU cannot trace in VMX operation, which %s%s has turned on\n  %s",
	     guests ? "the virtual machine of " : "a hypervisor", guests ?: "",
	     kvm_always_on() ?
		     "Stop all virtual machines, then run: sudo modprobe -r kvm_intel" :
		     "Stop all virtual machines.");
	free(guests);
	return -EBUSY;
}

int diagnose_vmx(void)
{
	char *guests;
	bool in_vmx;

	if (pmu_type(PTCAP_CONTROL_PMU_NAME) < 0 || pmu_cap(PTCAP_CONTROL_PMU_NAME, "trace_in_vmx"))
		return 0;
	guests = users_list(users_has_vm);
	in_vmx = guests || kvm_always_on();
	free(guests);
	return in_vmx ? diagnose_vmx_gap() : 0;
}

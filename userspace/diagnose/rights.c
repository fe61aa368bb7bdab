// SPDX-License-Identifier: GPL-2.0
/* Which of the kernel's rules stands between this user and a trace. */
#include "diagnose/rights.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "uapi/ptcap.h"
#include "util/array.h"
#include "util/error.h"
#include "util/process.h"
#include "util/sysfile.h"

/* The kernel gives the first user namespace this inode, as PROC_USER_INIT_INO. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

/*
 * The highest perf_event_paranoid at which a user may trace user mode, the kernel, and whole
 * CPUs. Levels above 2 are Debian's and Ubuntu's.
 */
#define PARANOID_USER	2
#define PARANOID_KERNEL	1
#define PARANOID_CPU	0

static bool in_user_namespace(void)
{
	struct stat namespace;

	return !stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE;
}

bool rights_capable(int capability)
{
	char *text = sysfile_field("CapEff", "/proc/self/status");
	uint64_t effective = text ? strtoull(text, NULL, 16) : 0;

	free(text);
	return (effective >> capability & 1) && !in_user_namespace();
}

bool rights_capable_or_admin(int capability)
{
	return rights_capable(capability) || rights_capable(CAP_SYS_ADMIN);
}

long rights_paranoid_level(void)
{
	return sysfile_number(PARANOID_USER, "/proc/sys/kernel/perf_event_paranoid");
}

static int explain_paranoid(int errnum, long level, long needed, const char *what)
{
	return fail(errnum,
		    "kernel.perf_event_paranoid is %ld, which forbids this user to trace %s\n"
		    "  Run as root%s, or: sudo sysctl kernel.perf_event_paranoid=%ld",
		    level, what, in_user_namespace() ? " outside the container" : "", needed);
}

/* Reading this link takes the same right as tracing the process. */
static bool may_inspect(pid_t pid)
{
	char path[64], target[1];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, target, sizeof(target)) >= 0 || errno != EACCES;
}

int rights_explain(int errnum, const struct perf_event_attr *attr, pid_t pid)
{
	bool perfmon = rights_capable_or_admin(CAP_PERFMON);
	long level = rights_paranoid_level();

	if (!perfmon && (attr->config1 & PTCAP_CALL_STACK))
		return fail(errnum,
			    "call stacks take the LBR of every CPU, which needs CAP_PERFMON\n"
			    "  Run as root.");
	if (!perfmon && pid > 0 && !may_inspect(pid))
		return fail(errnum,
			    "process %d belongs to another user, or has privileges that this one lacks\n"
			    "  Run as root.", pid);
	if (!perfmon && pid < 0 && level > PARANOID_CPU)
		return explain_paranoid(errnum, level, PARANOID_CPU, "whole CPUs");
	if (!perfmon && !attr->exclude_kernel && level > PARANOID_KERNEL)
		return explain_paranoid(errnum, level, PARANOID_KERNEL, "the kernel");
	if (errnum == EACCES && level > PARANOID_USER && !rights_capable(CAP_SYS_ADMIN))
		return explain_paranoid(errnum, level, PARANOID_USER, "anything");
	if ((attr->config1 & PTCAP_LOSSLESS) && pid > 0 && kill(pid, 0) && errno == EPERM)
		return fail(errnum,
			    "a lossless trace holds process %d, which needs the right to signal it\n"
			    "  Run as its owner or as root.", pid);
	if (errnum == EPERM && process_status(getpid(), "Seccomp") > 0)
		return fail(errnum,
			    "a seccomp filter, as containers have, forbids perf_event_open\n"
			    "  Start the container with --cap-add PERFMON, or trace it from the host with -p.");
	return fail(errnum,
		    "a security policy forbids perf events: %m\n"
		    "  Look for SELinux or AppArmor in 'sudo dmesg'.");
}

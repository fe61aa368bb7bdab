// SPDX-License-Identifier: GPL-2.0
/*
 * The locked-memory budget. The kernel charges perf's mappings first to an
 * allowance that all processes of a user share, perf_event_mlock_kb for each
 * online CPU, and the rest to the process's own RLIMIT_MEMLOCK.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "diagnose/rights.h"
#include "diagnose/users.h"
#include "libptcap/pmu.h"
#include "uapi/ptcap.h"
#include "util/error.h"
#include "util/numbers.h"
#include "util/process.h"
#include "util/sysfile.h"

#define KIB 1024ULL

/* The page allocator's largest block, which bounds the buffer of a CPU with single-entry ToPA */
#define LARGEST_BLOCK (4 * KIB * KIB)

/* What this user's other processes hold of the allowance. VmPin is what they hold beyond it. */
static uint64_t allowance_taken(void)
{
	int *pids;
	size_t count = sysfile_list(&pids, "/proc");
	uint64_t taken = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t mapped, pinned;

		if (pids[i] == getpid() || (uid_t)process_status(pids[i], "Uid") != getuid())
			continue;
		mapped = users_mapped_bytes(pids[i]);
		pinned = mapped ? process_status(pids[i], "VmPin") * KIB : 0;
		if (mapped > pinned)
			taken += mapped - pinned;
	}
	free(pids);
	return taken;
}

static uint64_t budget(void)
{
	uint64_t allowance, taken, page = getpagesize();
	struct rlimit limit;

	if (rights_capable(CAP_IPC_LOCK) || rights_paranoid_level() < 0 ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	allowance = sysfile_number(0, "/proc/sys/kernel/perf_event_mlock_kb") * KIB / page * page *
		    sysconf(_SC_NPROCESSORS_ONLN);
	taken = allowance_taken();
	return limit.rlim_cur / page * page + (allowance > taken ? allowance - taken : 0);
}

uint64_t diagnose_largest_buffer(size_t rings, overhead_fn *overhead)
{
	uint64_t total = budget(), share = total / (rings ?: 1);

	if (total == UINT64_MAX)
		return UINT64_MAX;
	for (uint64_t size = 1ULL << 62; size >= PTCAP_MIN_STREAM_SIZE; size /= 2)
		if (size + overhead(size) <= share)
			return size;
	return 0;
}

static int explain_budget(size_t rings, overhead_fn *overhead, uint64_t aux_size)
{
	uint64_t largest = diagnose_largest_buffer(rings, overhead);
	uint64_t needed_kib = rings * (aux_size + overhead(aux_size)) / KIB;
	char smaller[80] = "";

	if (largest && largest < aux_size)
		snprintf(smaller, sizeof(smaller), "\n  The largest that fits is --buffer %" PRIu64 "K.",
			 (uint64_t)(largest / KIB));
	return fail(EPERM,
		    "a buffer of %s for each of %zu CPUs is more than this user may lock in memory%s\n"
		    "  For more, run as root, raise 'ulimit -l' to %" PRIu64 ", or raise kernel.perf_event_mlock_kb.",
		    SIZE_TEXT(aux_size), rings, smaller, needed_kib);
}

int diagnose_mmap(int errnum, const char *pmu, size_t rings, overhead_fn *overhead,
		  uint64_t aux_size)
{
	if (errnum == EPERM)
		return explain_budget(rings, overhead, aux_size);
	if (errnum != ENOMEM)
		return fail(errnum, "cannot map a buffer of %s: %m", SIZE_TEXT(aux_size));
	if (!pmu_cap(pmu, "topa_multiple_entries"))
		return fail(errnum,
			    "this CPU needs its buffer in one piece, and the kernel has no free piece of %s\n"
			    "  Choose a smaller --buffer; no piece is larger than %s.",
			    SIZE_TEXT(aux_size), SIZE_TEXT(LARGEST_BLOCK));
	return fail(errnum,
		    "there is no memory for a buffer of %s for each of %zu CPUs\n"
		    "  Choose a smaller --buffer, or fewer CPUs with -C.", SIZE_TEXT(aux_size), rings);
}

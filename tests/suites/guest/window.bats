#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# --window. The workload prints the calls that it made inside the window, and makes others outside.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts
load triggers

# bats test_tags=kernels,rt
@test "window: the decoded calls are those made inside, as threads sleep, migrate, recurse and fork" {
	guest ptcap record --strict --window window -- bracketing wander >counts
	assert_exact_counts perf.data counts
}

# bats test_tags=kernels
@test "window: with -a it shows no other thread's work" {
	guest_sh '
		WORKLOAD_READY=busy counting forever &>/dev/null & await test -e busy
		ptcap record -a --strict --window "window@$(which bracketing)" -- bracketing wander >counts'
	assert_exact_counts perf.data counts
	[ "$(perf script -i perf.data --itrace=b -F comm | sort -u | xargs)" = bracketing ]
}

@test "window: a snapshot has it too, and longjmp ends one" {
	guest ptcap snapshot --window window -- bracketing jump >counts
	assert_exact_counts perf.data counts
}

@test "window: a kernel function can be one" {
	guest ptcap record -e ptcap//k --window __x64_sys_getppid@kernel -- counting syscall 20
	decode_calls perf.data >calls
	[ "$(count_getppid <calls)" = 20 ]
	[ -z "$(count_calls '^do_syscall_64$' <calls)" ]
	diff /dev/null <(only_errors <calls)
}

# bats test_tags=kernels,rt
@test "window: 10,000 threads under -a leave no object behind, nor does a reader that is killed" {
	run -0 guest_sh '
		objects() { cat '"$PMU"'/stats/task_objects; }
		at_most() { (($(objects) <= $1)); }
		ready=$(mktemp -p /dev/shm)
		ptcap snapshot -a --window "window@$(which bracketing)" --ready-fd 3 3>$ready & reader=$!
		await test -s $ready
		before=$(objects)
		((before > 10))
		bracketing threads 10000
		await at_most $((before + 20))

		bracketing threads 1000000 &>/dev/null & await test -d /proc/$!/task
		kill -KILL $reader
		await at_most 0
		await rmmod ptcap 2>/dev/null
		! grep ptcap /proc/slabinfo'
	[[ $output == *'counted_inside 15000'* ]]
}

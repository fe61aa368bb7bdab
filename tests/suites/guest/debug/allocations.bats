#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Fails each allocation that the module makes or causes. Only the debug kernel can.
# shellcheck disable=SC2016 # the guest expands the scripts
load ../guest

setup() {
	guest_setup
	guest_sh 'mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
		cd /sys/kernel/debug
		echo 0 | tee {failslab,fail_page_alloc}/{ignore-gfp-wait,verbose} \
			fail_page_alloc/{min-order,ignore-gfp-highmem} >/dev/null'
}

# usage: fail_only_below FUNCTION
# It lasts for the guest's life, so the tests that use it come last.
fail_only_below() {
	guest cp /proc/kallsyms .
	mapfile -t range < <(sort kallsyms | awk '{ print $1, $3 }' | grep -A1 " $1$" | cut -d ' ' -f 1)
	guest_sh "for allocator in /sys/kernel/debug/{failslab,fail_page_alloc}; do
			echo 0x${range[0]} >\$allocator/require-start
			echo 0x${range[1]} >\$allocator/require-end
			echo 32 >\$allocator/stacktrace-depth
		done"
}

# usage: fail_each MINIMUM CASE ARGUMENTS
fail_each() {
	GUEST_TIMEOUT=3600 run -0 guest_sh "driver $2 ptcap $3"
	echo "# $2: $output allocations failed" >&3
	((output >= $1))
}

@test "allocations: opening, mapping and forking under a per-task capture" {
	fail_each 20 no_memory_per_task /proc/thread-self/fail-nth
}

@test "allocations: the same system-wide, with data for every thread" {
	fail_each 60 no_memory_cpu_wide /proc/thread-self/fail-nth
}

# The kernel's own hotplug callbacks run in that thread too, and must not fail.
@test "allocations: taking PT and the LBR of a CPU that comes online" {
	fail_only_below pt_create_cpu_event
	run -0 --separate-stderr guest_sh 'online=/sys/devices/system/cpu/cpu1/online
		nth=/proc/$(pgrep -x cpuhp/1)/fail-nth
		ptcap snapshot -N --call-stack --ready-fd 3 -- sleep inf 3>ready &
		await test -s ready
		for ((n = 1; ; n++)); do
			echo 0 >$online
			echo $n >$nth
			echo 1 >$online
			(($(<$nth) == 0)) || break
		done
		echo 0 >$nth
		kill $!
		exits 143 wait $!
		echo $((n - 1))'
	echo "# $output allocations failed" >&3
	((output >= 3))
}

# Only those under the module's init: the kernel's loader warns when one of its own fails.
@test "allocations: loading the module" {
	guest cp /opt/lab/stage/modules/debug/ptcap.ko /tmp
	fail_only_below do_one_initcall
	fail_each 100 no_memory_to_load '/proc/thread-self/fail-nth /tmp/ptcap.ko'
}

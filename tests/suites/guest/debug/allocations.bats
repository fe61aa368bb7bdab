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

@test "allocations: taking PT and the LBR, in the hotplug thread of the second CPU" {
	fail_each 3 no_memory_per_task '/proc/$(pgrep -x cpuhp/1)/fail-nth'
}

# Only those under the module's init: the kernel's loader warns when one of its own fails.
@test "allocations: loading the module" {
	guest_sh 'cp /opt/lab/stage/modules/debug/ptcap.ko /tmp
		mapfile -t range < <(grep -A1 " do_one_initcall$" /proc/kallsyms | cut -d " " -f 1)
		for allocator in /sys/kernel/debug/{failslab,fail_page_alloc}; do
			echo "0x${range[0]}" >$allocator/require-start
			echo "0x${range[1]}" >$allocator/require-end
			echo 32 >$allocator/stacktrace-depth
		done'
	fail_each 100 no_memory_to_load '/proc/thread-self/fail-nth /tmp/ptcap.ko'
}

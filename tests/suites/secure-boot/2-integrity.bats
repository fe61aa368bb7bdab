#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The key is enrolled, and the kernel is in the lockdown that Secure Boot gives.
# The last two tests raise it, which lasts until the next boot.
# shellcheck disable=SC2016 # the guest expands the scripts
load machine

setup_file() {
	boot
}

teardown_file() {
	shut_down
}

@test "with the key enrolled, modprobe loads what DKMS built, and a trace is exact" {
	assert_lockdown integrity
	copy_installation
	run -0 guest modprobe -v ptcap
	[[ $output == "insmod /lib/modules/$RELEASE/updates/dkms/ptcap.ko"* ]]
	# It is out of tree, and lacks the E of an unverified signature.
	[ "$(guest cat /sys/module/ptcap/taint)" = O ]
	assert_captures
}

@test "integrity: every feature is available, and every stage of the self-test passes" {
	assert_self_test '' ''
}

@test "integrity: a kernel trace decodes" {
	guest ptcap record -e ptcap//uk -- counting syscall 50 >counts
	assert_exact_counts perf.data counts
	[ "$(decode_calls perf.data | count_getppid)" = 50 ]
}

@test "integrity: uprobes, kprobes, tracepoints, signals and a user's BPF program fire" {
	compile_bpf "$BATS_TEST_DIRNAME/../../../userspace/examples/failed_call.bpf.c" failed_call.o
	for pair in call:getppid,getppid slow:700ms:hrtimer_nanosleep@kernel,sleep \
		usdt:provoking:reached,usdt tracepoint:syscalls:sys_enter_getppid,getppid \
		signal:SEGV,signal bpf:failed_call.o,requests; do
		tid=$(guest ptcap snapshot --trigger "${pair%,*}" -- provoking "${pair#*,}")
		assert_fired "${pair%,*}" "$tid"
	done
	run -139 --separate-stderr guest ptcap snapshot --trigger crash -- provoking crash
	assert_fired crash "$output"
}

@test "integrity: a window holds just its calls" {
	guest ptcap record --window window -- bracketing jump >counts
	assert_exact_counts perf.data counts
}

@test "integrity: a snapshot has the call stack" {
	assert_takes_call_stack
}

@test "a trigger that was set before lockdown rose to confidentiality still fires" {
	tid=$(guest_sh '
		ptcap snapshot --trigger call:hit -- provoking waiting &
		await test -e waiting
		echo confidentiality >/sys/kernel/security/lockdown
		: >go
		wait $!')
	assert_lockdown confidentiality
	assert_fired call:hit "$tid"
}

@test "after lockdown has risen, every trigger and window is refused with the reason" {
	assert_refuses_probes
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The key is enrolled, and the kernel boots with lockdown=confidentiality.
# shellcheck disable=SC2154 # bats sets $stderr
load machine

setup_file() {
	boot --append lockdown=confidentiality
}

teardown_file() {
	shut_down
}

@test "confidentiality: the module loads, and a trace is exact, also lossless or of all CPUs" {
	assert_lockdown confidentiality
	copy_installation
	guest modprobe ptcap
	assert_captures
	assert_captures --lossless
	assert_captures -a
}

@test "confidentiality: check names lockdown for what is lost, and the other stages pass" {
	assert_self_test 'kernel triggers' 'trigger window'
}

@test "confidentiality: a kernel trace is recorded, with a warning that it will not decode" {
	run -0 --separate-stderr guest ptcap record -e ptcap//uk -- counting syscall 50
	[[ $stderr == *'will not decode: lockdown=confidentiality'*/proc/kcore*integrity* ]]
	[ -f perf.data ]
}

@test "confidentiality: every trigger and window is refused with the reason" {
	assert_refuses_probes
}

@test "confidentiality: it is named without securityfs, as in a container, and to an ordinary user" {
	run -125 guest unshare --mount sh -c 'umount /sys/kernel/security && ptcap snapshot --trigger crash true'
	[[ $output == *lockdown=confidentiality* ]]
	run -0 guest_sh 'echo 1 >/proc/sys/kernel/perf_event_paranoid; as user1 ptcap check --json'
	jq -e '.features | all(.kernel, .triggers; .cause | contains("lockdown=confidentiality"))' <<<"$output"
}

@test "confidentiality: a snapshot by SIGUSR2 has the call stack" {
	assert_takes_call_stack
}

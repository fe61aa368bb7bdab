#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What was written against a release keeps working. See tests/suites/released/README.md.
load guest
load counts
load triggers

RELEASES=$BATS_TEST_DIRNAME/../released

@test "released: the PMUs have the sysfs files that they had, and each term its bits" {
	guest_sh 'cd /sys/bus/event_source/devices
		grep -r "" ptcap/format ptcap_control/format
		find ptcap/ ptcap_control/ -type f' >now
	run -1 grep -hvxFf now "$RELEASES"/*/sysfs
}

@test "released: the JSON of check has the keys that it had" {
	guest ptcap check --self-test --json >check.json
	jq -r 'paths(type != "object") | map(strings) | join(".")' check.json >now
	run -1 grep -hvxFf now "$RELEASES"/*/check-keys
}

@test "released: record and snapshot exit as they did" {
	touch not-executable
	for command in record snapshot; do
		run -7 guest ptcap "$command" -- sh -c 'exit 7'
		run -143 guest ptcap "$command" -- sh -c 'kill $$'
		run -126 guest ptcap "$command" -- ./not-executable
		run -127 guest ptcap "$command" -- ./missing
	done
}

# bats test_tags=kernels
@test "released: a BPF object that was built against an old header still freezes the trace" {
	for object in "$RELEASES"/*/failed_call.bpf.o; do
		cp "$object" failed_call.o
		tid=$(guest ptcap snapshot --trigger bpf:failed_call.o -- provoking requests)
		assert_fired bpf:failed_call.o "$tid"
		[ "$(decoded_counts perf.data)" = 'counted_inside 7' ]
	done
}

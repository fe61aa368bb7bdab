#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# --control, -D, -t and -q, which behave as in perf record.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load service

STEERED='stepping outside 5 order enable inside 10 order disable outside 5 order ping \
	order enable inside 20 order disable outside 5'

@test "control: a command steers its own trace as it does under perf, and -q says nothing" {
	run -0 --separate-stderr service_sh '
		ptcap record -q --strict -D -1 --control "fifo:$fifos/control,$fifos/ack" -- '"$STEERED"
	[ -z "$stderr" ]
	assert_calls 30
}

# bats test_tags=slow
@test "control: perf itself gives the same calls for that script" {
	service_sh 'perf record -e intel_pt//u -D -1 --control fd:3,4 -- '"$STEERED"
	[ "$(decoded_counts perf.data)" = 'counted_inside 30' ]
}

@test "control: snapshot, stop and unknown commands, with no trigger while it is disabled" {
	run -143 service_sh '
		start snapshot --trigger call:hit --control fd:3,4 -- \
			stepping await go hit 1 tell missed await never
		printf "enabled\n\n%01000d\n" 0 >&3
		order " Disable "
		: >go
		await test -e missed
		order enable snapshot
		cp perf.data acknowledged
		order stop
		wait $reader'
	[ "$(grep -c 'is not enable, disable' log)" = 2 ]
	[ "$(snapshots .trigger acknowledged)" = control ]
	[ "$(snapshots '"\(.trigger) \(.passed_over)"')" = 'control 0' ]
}

# bats test_tags=slow
@test "delay: the trace holds just the ranges of time that were asked for" {
	run -124 guest ptcap record -D 2s-4000,6000-8s -- timeout 10 stepping thread 1 await never
	perf script -f -i perf.data --itrace=c -F time,ip,addr,sym |
		awk '/counted_outside$/ { print $1 + 0 }' >moments
	awk 'NR == 1 { first = $1 } $1 - last > 1 && NR > 1 { pauses++ } { last = $1 }
		END { exit pauses != 1 || last - first < 5 || last - first > 7 }' moments
}

@test "threads: -t traces just that one, and ends with it" {
	service_sh '
		stepping thread 2 tell tid await go inside 11 spawn 1 &
		await test -s tid
		start record --strict -t "$(<tid)"
		: >go
		wait $reader'
	assert_calls 11
	[ "$(perf script -f -i perf.data --itrace=c -F tid | sort -u | xargs)" = "$(<tid)" ]
}

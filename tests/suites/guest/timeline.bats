#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap timeline shows the calls that a program logged.
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load capture
load timelines

@test "timeline: tail calls, stubs, exceptions, longjmp, signals, fibers and system calls" {
	guest_sh 'ptcap record --lossless -- flows 1 8 >log'
	# The seed reaches every kind of step.
	diff <(sed -n 's/^STEP(\([a-z_]*\)).*/step_\1/p' "$BATS_TEST_DIRNAME/../../programs/flows/flows.c" | sort -u) \
		<(cut -d ' ' -f 3 log | sort -u)
	assert_timeline_is_log perf.data log
	PTCAP_PERF=perf-6.1 assert_timeline_is_log perf.data log
	[ "$(callers_of qsort | cut -d ' ' -f 2)" = step_library ]
	[ "$(callers_of flows::raise | cut -d ' ' -f 2)" = throw_now ]
	grep -F '[sleeping]' nested.txt
	run -1 grep -E '@plt|\[gap|\[not traced' nested.txt
}

@test "timeline: retpolines and return thunks" {
	guest_sh 'ptcap record --lossless -- flows-retpoline 2 8 >log'
	assert_timeline_is_log perf.data log
	run -1 grep _thunk nested.txt
}

@test "timeline: the instructions that probes displace" {
	# That sets probes on entries, returns and tail calls, and where the libraries change stacks.
	guest_sh 'ptcap snapshot --buffer 16M --trigger "slow:1h:step_*" -- flows 3 8 >log'
	assert_timeline_is_log perf.data log
	run -1 grep -E '\[gap|\[not traced' nested.txt
}

@test "timeline: each window is one call" {
	guest_sh 'ptcap record --lossless --window step_library -- flows 3 8 >log'
	[ "$(callers_of step_library)" = "$(grep -c step_library log) " ]
}

# bats test_tags=slow
@test "timeline: goroutines" {
	GOCACHE=$PWD/cache go build -o flows-go "$BATS_TEST_DIRNAME/../../programs/flows/flows.go"
	guest_sh 'ptcap record --lossless -- ./flows-go 1 40 >log'
	assert_timeline_is_log perf.data log

	# Debian's Go programs have no symbols.
	GOCACHE=$PWD/cache go build -ldflags=-s -o stripped \
		"$BATS_TEST_DIRNAME/../../programs/flows/flows.go"
	guest_sh 'ptcap record --lossless -- ./stripped 2 40 >log'
	assert_timeline_is_log perf.data log
}

# bats test_tags=slow
@test "timeline: a trace of the kernel too" {
	guest_sh 'ptcap snapshot --buffer 32M -e ptcap//uk -- flows 3 4 >log'
	assert_timeline_is_log perf.data log
	[ "$(callers_of '[sleeping]' | cut -d ' ' -f 2)" = __schedule ]
	report '.kernel_ns >= (.functions | map(select(.file == "[kernel.kallsyms]").self_ns) | add | numbers)'
}

# bats test_tags=slow
@test "timeline: a file from perf record" {
	guest_sh 'perf record -e intel_pt//u -m,16M --no-bpf-event --no-buildid-mmap -- flows 4 8 >log'
	assert_timeline_is_log perf.data log
}

@test "timeline: gaps show with their cause, and no call lies across one" {
	guest_sh 'labctl misbehave overflow; trap "labctl misbehave ${LAB_MISBEHAVE:-none}" EXIT
		ptcap record --lossless -- flows 1 8 >log'
	[ "$(callers_of '[gap: hardware-overflow]')" = "$(ptcap info --json perf.data | jq '.gaps | length') " ]

	guest taskset -c 0 ptcap snapshot --max-snapshots 2 --trigger call:serve -- stumbling slow
	# The gap has one part for each time that the thread was on the CPU during the freeze.
	[[ $(callers_of '[gap: frozen]') =~ ^[0-9]+\ $ ]]
}

@test "timeline: with per-thread events, a setuid exec ends its thread's track with a gap" {
	guest_sh 'install -o user1 -m 4755 /bin/true /tmp/privileged
		without-perfmon ptcap record -- env /tmp/privileged'
	run -0 --separate-stderr callers_of '[gap: detached]'
	[[ $output == '1 ' && $stderr == *'stopped tracing a thread at an exec'* ]]
}

# bats test_tags=slow
@test "timeline: it goes on for as long as --after did" {
	guest ptcap snapshot --trigger slow:700ms:serve --after 1min -- stumbling slow
	ptcap timeline -o out.json
	jq -e '.traceEvents | (.[] | select(.ph == "i").ts) as $trigger |
		map(select(.name == "serve") | .ts > $trigger) | sort == [false] + [range(9) | true]' out.json
	report '.functions[] | select(.name == "serve") | .calls == 1'
}

@test "timeline: short calls are merged on request, and the forms agree" {
	guest ptcap snapshot --trigger slow:700ms:serve -- stumbling slow
	ptcap timeline
	zcat trace.json.gz >all.json
	jq -e '[.traceEvents[] | select(.name == "look_up")] | length == 1001' all.json
	jq -e '[.traceEvents[] | select(.ph == "i") | .name] == ["slow:700ms:serve"]' all.json

	run -0 ptcap timeline --min-duration '500 MS' -o merged.JSON
	[[ $output == *'calls that are shorter than 500 ms; --min-duration 0ns keeps every call'* ]]
	nested merged.JSON >nested.txt
	grep -w rebuild_index nested.txt
	run -1 grep -w look_up nested.txt

	ptcap timeline -o out.svg
	(($(grep -c '<title>look_up$' out.svg) == 1001))
	ptcap timeline -o out.folded
	grep -E '^stumbling;.*serve;rebuild_index;sleep;.*\[sleeping\] [0-9]{9,10}$' out.folded
	report ".duration_ns == $(awk '/;serve[; ]/ { sum += $NF } END { printf "%.0f", sum }' out.folded)"
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# A probed program lives and computes the same, whatever it does to its code and whatever the
# reader does.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load service

# bats test_tags=kernels
@test "harmless: a program that moves its code lives, and one that copies it dies with the reason" {
	run -0 --separate-stderr guest ptcap record -q --window triple@rewriting -- \
		sh -c 'rewriting remap; rewriting refill; rewriting elsewhere; echo $?'
	[ "$(xargs <<<"$output")" = '135 135 133' ]
	[[ $stderr == *'do not work in '*'has moved that code'*"SIGTRAP, and ptcap's probes"* ]]
	info perf.data '[.gaps[].cause] | unique == ["not-followed"]'
}

# bats test_tags=slow,kernels
@test "harmless: code can move to hugetlbfs, and probes come back after madvise" {
	gcc -O2 -D_GNU_SOURCE -DHUGE -no-pie -o huge "$BATS_TEST_DIRNAME/../../programs/workloads/rewriting.c"
	run -0 --separate-stderr guest_sh 'echo 2 >/proc/sys/vm/nr_hugepages
		trap "echo 0 >/proc/sys/vm/nr_hugepages" EXIT
		ptcap snapshot --trigger slow:1s:triple -- ./huge refill'
	[[ $output == 135 && $stderr == *'has moved that code'* ]]

	guest ptcap snapshot --trigger call:triple -- rewriting discard
	[ "$(snapshots .trigger)" = call:triple ]
}

# bats test_tags=slow,kernels
@test "harmless: with -t, a thread that is not traced can move the code" {
	service_sh '
		rewriting beside ready go >sum &
		target=$!
		await test -e ready
		start snapshot --trigger slow:1s:triple -t $target
		: >go
		wait $target
		wait $reader'
	[ "$(<sum)" = 135 ]
	grep 'has moved that code' log
}

# bats test_tags=slow,kernels
@test "harmless: code that was moved before the reader came is told of" {
	service_sh '
		rewriting remap moved go >sum &
		await test -e moved
		start snapshot -q --trigger slow:1s:triple -p $!
		await logged 1 "has moved that code"
		: >go
		wait'
	[ "$(<sum)" = 135 ]
}

# bats test_tags=slow,kernels
@test "harmless: a program that moves its code while the reader is stopped waits for it, and lives" {
	service_sh '
		start snapshot -G "$group" --trigger "slow:1s:triple@$(which rewriting)"
		kill -STOP $reader
		rewriting remap >outsider
		in_group rewriting remap >member &
		is_waiting() { grep -qs pt_wait /proc/[0-9]*/wchan; }
		await is_waiting
		sleep 3
		kill -CONT $reader
		wait $!
		finish'
	[ "$(cat outsider member | xargs)" = '135 135' ]
}

# bats test_tags=kernels
@test "harmless: calls from a plug-in that comes back at the same address are followed" {
	gcc -O2 -D_GNU_SOURCE -DPLUGIN -shared -fPIC -o one.so \
		"$BATS_TEST_DIRNAME/../../programs/workloads/rewriting.c"
	cp one.so two.so
	assert_followed forward rewriting reload ./one.so ./two.so
}

# bats test_tags=kernels
@test "harmless: a reader that is stopped costs the target one wait, and the window a gap" {
	service_sh '
		rewriting callers 8 ready go &
		target=$!
		await test -e ready
		start record -q --window forward -p $target
		kill -STOP $reader
		before=$SECONDS
		: >go
		wait $target
		echo $((SECONDS - before)) >waited
		kill -CONT $reader
		wait $reader'
	# Each of the eight calls would wait 2 s.
	(($(<waited) < 8))
	info perf.data 'any(.gaps[]; .cause == "not-followed")'
}

# bats test_tags=slow,kernels
@test "harmless: the reader ends promptly with hundreds of probes" {
	service_sh '
		start record -G "$group" --strict --window "forward@$(which rewriting)"
		in_group rewriting callers 300
		before=$SECONDS
		finish
		echo $((SECONDS - before)) >ending'
	(($(<ending) < 10))
	assert_calls 300
}

# bats test_tags=slow,kernels
@test "harmless: a debugger's breakpoint on a probed function outlasts the reader" {
	service_sh '
		stepping tell started await go serve 0 tell served &
		target=$!
		await test -e started
		start snapshot --trigger slow:10s:serve -p $target
		gdb -q -nx -batch -iex "set auto-solib-add off" -iex "set breakpoint always-inserted on" \
			-p $target -ex "break *serve" \
			-ex "shell touch broken; until test -e ended; do sleep 0.1; done" -ex detach &
		debugger=$!
		await test -e broken
		finish
		: >ended
		wait $debugger
		keeper_is_gone() { ! pgrep -r DRS -x ptcap-probes; }
		await keeper_is_gone
		: >go
		wait $target'
	[ -e served ]
	grep 'has a debugger' log
}

# bats test_tags=slow,kernels
@test "harmless: probes that would make the trace undecodable are refused" {
	run -125 guest setarch -R ptcap snapshot --trigger slow:1s:serve -- stepping serve 0
	[[ $output == *'without address randomization'* ]]

	run -0 guest ptcap record -q --window serve@stepping -- setarch -R stepping peek seen serve 0
	[[ $output == *'without address randomization'* && $(<seen) == clean ]]
	info perf.data '[.gaps[].cause] | unique == ["not-followed"]'

	echo 'void serve(void) {} void _start(void) { serve(); }' |
		gcc -m32 -nostdlib -static -x c -o narrow -
	run -125 guest ptcap snapshot --trigger slow:1s:serve -- ./narrow
	[[ $output == *32-bit* ]]
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# libptcap, through tests/programs/library/client.c and the two examples.
# shellcheck disable=SC2016 # the guest expands them
load guest

# bats test_tags=kernels,profiles,oldest
@test "library: each run begins with a PSB and has just its own calls, also where the ring wraps" {
	guest library-client runs
	guest library-client wrapping
}

# bats test_tags=kernels,profiles,oldest
@test "library: a full buffer is a gap, and the trace goes on after it" {
	guest library-client full
}

# bats test_tags=profiles
@test "library: a snapshot has only what is new, and says when that was overwritten" {
	guest library-client snapshots
}

@test "library: traces in four threads of an ordinary user do not disturb each other" {
	guest_sh 'sysctl -q kernel.perf_event_paranoid=2; as user1 library-client threads'
}

@test "library: just the runs in which the CPU overflowed have that gap" {
	guest_sh 'trap "labctl misbehave none" EXIT
		labctl misbehave overflow
		library-client overflows'
}

@test "library: options of an older or a newer size work, and bad ones are refused" {
	guest library-client options
	guest_sh 'rmmod ptcap; library-client absent'
}

@test "library: the example reader writes all that the CPU did, and passes the status on" {
	run -0 --separate-stderr guest_sh 'before=$(labctl stats | jq .bytes)
		example-reader trace.pt counting indirect 500000 >/dev/null
		echo $(($(labctl stats | jq .bytes) - before))'
	# shellcheck disable=SC2154 # run sets it
	[ -z "$stderr" ]
	((output > 1 << 20))
	[ "$(stat -c %s trace.pt)" = "$output" ]
	ptpackets trace.pt >/dev/null
	run -3 guest example-reader trace.pt sh -c 'exit 3'
}

@test "library: the example reader reports the gap of a real program that outruns it" {
	run -0 guest_sh 'example-reader trace.pt perl -e "kill STOP => getppid; \$n += \$_ for 1 .. 3e5;
		kill CONT => getppid" & wait -f $!'
	[[ $output == *'gap by byte '*': buffer-full'* ]]
}

@test "library: the example fuzzer finds the planted bug" {
	run -0 guest example-fuzzer
	[[ $output == 'found "crash" in '*' runs' ]]
}

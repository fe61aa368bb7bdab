#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Seeded call trees, from tests/programs/languages/trees.cc, against slow:, stuck: and --window.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest
load counts
load triggers

# One line for each snapshot, with the steps that perf decodes before it.
decoded_slow_calls() {
	perf script -f -i perf.data --itrace=c -F event,ip,addr,sym |
		awk '/=>/ && $NF == "counted_step" { steps++ } /ptcap:slow/ { print "slow after", steps }'
}

# usage: check_trees SEED COMPILER OPTIMISATION
check_trees() {
	local slow_ms

	echo "seed $1, $2 $3"
	"$2" -std=c++17 "$3" -Wall -Wextra -Werror -DSEED="$1" -o trees \
		"$BATS_TEST_DIRNAME/../../programs/languages/trees.cc"
	./trees >expected
	guest ptcap snapshot --window 'probed<*>' --buffer 16M -- ./trees >output
	diff expected output
	assert_exact_counts perf.data expected

	# Only a pause may make a call slow, however long the probes take on this kernel and machine.
	slow_ms=$((4 * $(<longest_ms)))
	slow_ms=$((slow_ms > 1000 ? slow_ms : 1000))
	guest_sh 'log=$(mktemp -p /dev/shm) slow_ms='$slow_ms'
		ptcap snapshot --trigger "slow:${slow_ms}ms:probed<*>" --max-snapshots 0 --buffer 16M -- \
			./trees slow $log $((slow_ms + 100)) 2>$log || { cat $log; exit 1; }' >output
	diff expected output
	diff <(grep '^slow' expected) <(decoded_slow_calls)
}

# usage: check_none_is_stuck
# The trigger is off until the trees are done, since on a slow machine any call may take long.
check_none_is_stuck() {
	guest_sh 'fifo=$(mktemp -u -p /dev/shm)
		mkfifo $fifo
		ptcap snapshot --trigger "stuck:10ms:probed<*>" -D -1 --control fifo:$fifo -- \
			./trees rest 3<>$fifo' >output
	diff expected output
	[ "$(snapshots .trigger)" = exit ]
}

@test "trees: just the slow calls fire, and the window holds just the steps inside" {
	check_trees 1 g++ -O2
	grep '^slow' expected
}

# bats test_tags=slow
@test "trees: so it is for three more seeds, by gcc and clang, at -O0 and -O2" {
	for seed in 2 3 4; do
		for compiler in g++ clang++; do
			for optimisation in -O0 -O2; do
				check_trees "$seed" "$compiler" "$optimisation"
				check_none_is_stuck
			done
		done
	done
}

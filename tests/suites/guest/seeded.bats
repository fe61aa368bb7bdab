#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What perf decodes is what the threads logged, but for the gaps that were reported.
# To keep the files of a seed that fails: tests/suites/seeded/run SEED SEED
load guest

teardown() {
	guest labctl misbehave none
}

# usage: assert_seeds SEED...
assert_seeds() {
	GUEST_TIMEOUT=7200 guest seeded-scenario "$@"
	seeded-judge "$@"
}

@test "seeded: in a few scenarios, each difference from the log lies in a gap" {
	# Release 0.1.0 fails with each of these.
	assert_seeds 4 11 12
}

# bats test_tags=slow
@test "seeded: in 200 scenarios, each difference from the log lies in a gap" {
	local first status=0

	# The files of so many would not all fit in memory.
	for first in {1..200..20}; do
		assert_seeds $(seq "$first" $((first + 19))) || status=1
	done
	return $status
}

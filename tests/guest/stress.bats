#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Random use of the module. For another seed or a longer run: tests/lab/run -- stress SEED SECONDS
load guest

@test "stress: a minute of random use hangs nothing and leaves nothing behind" {
	run -0 guest stress 1 60
	# A run in which some kind of operation never worked has not tested it.
	[ -z "$(awk 'NF == 4 && $3 == 0' <<<"$output")" ]
	for operation in open_task open_intel_pt mmap filter redirect drain verb exec; do
		[ "$(awk -v name="$operation" '$1 == name { print $4 }' <<<"$output")" -gt 0 ]
	done
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Random use of the module. For another seed or a longer run: tests/lab/run -- stress SEED SECONDS
load guest

# usage: tested_everything <COUNTS
# A run in which some kind of operation never worked has not tested it.
tested_everything() {
	awk 'NF == 4 && $3 == 0 { missing = 1 }
		$1 ~ /^(open_task|open_intel_pt|mmap|filter|redirect|drain|verb|exec)$/ && $4 > 0 {
			unprivileged++
		}
		END { exit missing || unprivileged != 8 }'
}

@test "stress: a minute of random use hangs nothing and leaves nothing behind" {
	run -0 guest stress 1 60
	# A minute can miss an operation: a slow guest has few rounds, and their options are random.
	tested_everything <<<"$output" || run -0 guest stress 1 300
	tested_everything <<<"$output"
}

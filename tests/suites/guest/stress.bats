#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Random use of the module. For another seed or a longer run: tests/suites/stress/run SEED SECONDS
load guest

# bats test_tags=rt
@test "stress: random use from seed 1 hangs nothing and leaves nothing behind" {
	run -0 guest stress 1 45
	# Each option is asked for in at least a tenth of the opens.
	awk '$1 ~ /^open_(task|cpu)$/ { opens += $2 }
		$1 ~ /^(psb_on_start|abs_head|skip_uprobes|lossless|windowed|call_stack)$/ {
			fair += 10 * $2 >= opens
		}
		END { exit fair != 6 }' <<<"$output"
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What report and timeline do with bad input, and with files whose binaries are elsewhere
# shellcheck disable=SC2154 # run sets $stderr
load traces

make_file() {
	ptgen 8000 tsc=1 >s
	mkperf file stream begin 1 trace 0 0 s end >perf.data
}

@test "a missing or failing perf gets a message with the remedy, and no output" {
	make_file
	PTCAP_PERF=./nowhere run -1 ptcap report
	[[ $output == *'cannot run ./nowhere'*'apt install linux-perf'* ]]

	printf '#!/bin/sh\necho "unknown option dlfilter" >&2; exit 129\n' >old-perf
	chmod +x old-perf
	echo before >trace.json.gz
	PTCAP_PERF=./old-perf run -1 ptcap timeline
	[[ $output == *'needs perf 6.1 or later'*'unknown option dlfilter' ]]
	[ "$(cat trace.json.gz*)" = before ]
}

@test "wrong usage of report and timeline is explained" {
	run -2 ptcap timeline -o out.png
	[[ $output == *'must end in .json.gz, .json, .svg or .folded'* ]]
	run -2 ptcap timeline --min-duration soon
	[[ $output == *--min-duration*soon* ]]
	run -2 ptcap report --snapshot 0
	[[ $output == *'the first has the number 1'* ]]
	run -2 ptcap report --all one two
	[[ $output == *'only one file'* ]]
}

@test "a file that cannot be decoded is refused, with the reason" {
	run -1 ptcap report
	[[ $output == *'perf.data: No such file'* ]]
	make_file
	run -1 ptcap report --snapshot 3
	[[ $output == *'there is no snapshot 3: perf.data has 0' ]]
	run -1 ptcap report - < <(cat perf.data)
	[[ $output == *'cannot come from a pipe'* ]]
	TMPDIR=$PWD/nowhere run -1 ptcap report
	[[ $output == *'TMPDIR names another place' ]]
}

@test "a recording from another machine shows gaps, and names the binaries that it lacks" {
	need_real_traces
	PERF_BUILDID_DIR=$PWD run -0 --separate-stderr ptcap report --json "$REAL/perf.data.intel_pt-4.14"
	[[ $stderr == *'ld-2.23.so is missing or is another build'* ]]
	jq -e '.gaps | any(.name == "[gap: missing binary]")' <<<"$output"
}

@test "another machine's kernel gets none of this machine's names" {
	need_real_traces
	PERF_BUILDID_DIR=$PWD run -0 --separate-stderr ptcap report --json "$REAL/perf.data.intel_pt-4.14"
	[[ $stderr == *"the kernel that was traced is not this machine's"* ]]
	jq -e '.functions | all(.name | startswith("["))' <<<"$output"
}

@test "when perf fails, its own reason is given, and its version is not blamed" {
	need_real_traces
	run -1 ptcap report "$REAL/perf.data.piped.intel_pt-4.14"
	[[ $output == *'bad event header size'* && $output != *'6.1 or later'* ]]
}

@test "a line of perf's that is not understood gets a warning" {
	make_file
	printf '#!/bin/sh\necho "  7/7  [000] 1.5: PERF_RECORD_SWITCH ASIDE"; echo novelty\n' >new-perf
	chmod +x new-perf
	PTCAP_PERF=./new-perf run -0 --separate-stderr ptcap report
	[[ $stderr == *'perf printed 2 lines that ptcap does not understand'*'SWITCH ASIDE'* ]]
}

@test "several files are grouped by cause, and one that is damaged costs only itself" {
	mkdir night
	for name in one two; do
		cp "$BATS_TEST_DIRNAME/../released/0.1.0/snapshots.data" "night/$name"
	done
	echo damaged >night/perf.data.1
	mkfifo night/control

	run -0 --separate-stderr ptcap report --json night
	[[ $stderr == *'night/perf.data.1 is left out'* ]]
	jq -e '.skipped == ["night/perf.data.1"] and ([.groups[].count] | add) == 4 and
		all(.groups[]; [.snapshots[].file] | unique == ["night/one", "night/two"])' <<<"$output"
	run -0 --separate-stderr ptcap report night/one night/two night/one
	[[ ${lines[0]} == '4 snapshots with '* && $output == *'ptcap report --snapshot '[12]' night/'* ]]
	run -1 ptcap report night/perf.data.1 night/none
	[[ $output == *'no snapshot could be read'* ]]
}

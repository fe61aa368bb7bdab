#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What report and timeline do with bad input, with missing binaries, and with made-up branches
# shellcheck disable=SC2154 # run sets $stderr
load traces

make_file() {
	ptgen 8000 tsc=1 >s
	mkperf file stream begin 1 trace 0 0 s end >perf.data
}

# usage: make_crash FILE BINARY STEP_NS FUNCTION...
# FILE gets a snapshot of a SIGSEGV, and FILE.wire the calls that led to it, as mkwire takes them.
# From then on, ptcap runs a perf that prints FILE.wire and then runs the shell command $AFTER_PERF.
make_crash() {
	ptgen 8000 tsc=1 >s
	mkperf file stream begin 1 trace 1 0 s snapshot 4 crash "${@: -1}" "$4" end >"$1"
	mkwire "${@:2}" >"$1.wire"
	cat >fake-perf <<-'END'
		#!/bin/sh
		while [ "$1" != --input ]; do shift; done
		cat "$2.wire" && eval "$AFTER_PERF"
	END
	chmod +x fake-perf
	export PTCAP_PERF=$PWD/fake-perf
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

@test "the last snapshot ends at its time, past which only some CPUs have trace" {
	local file=$BATS_TEST_DIRNAME/../released/0.2.0/snapshots.data end

	cat >fake-perf <<-'END'
		#!/bin/sh
		echo "$@" >arguments
	END
	chmod +x fake-perf
	PTCAP_PERF=./fake-perf run ptcap timeline --all "$file"
	end=$(sed -E 's/.*--time=[0-9.]+,([0-9]*)\.?([0-9]*).*/\1\2/' arguments)
	[ "$end" = "$(ptcap info --json "$file" | jq '.snapshots[-1] | .time + .after_ns')" ]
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

@test "crashes are grouped by where they happened, whatever led there and whatever the address" {
	mkdir night
	make_crash night/a "$BUILD/samples/pie" 1000 main in_program
	make_crash night/b "$BUILD/samples/pie" 5000 main twin in_program
	make_crash night/c "$BUILD/samples/pie" 1000 main in_program twin
	make_crash night/d "$BUILD/samples/pie" 1000 main in_program 0x1234
	make_crash night/e "$BUILD/samples/pie" 1000 main in_program 0x5678

	ptcap report --json night | jq -r '.groups[] | "\([.snapshots[].file] | sort | join(" ")): \(.cause)"' |
		sed -E 's/:[0-9]+\)$/)/' | sort >groups
	diff - groups <<-'END'
		night/a night/b: SIGSEGV in in_program (program.c)
		night/c: SIGSEGV in twin (program.c)
		night/d night/e: SIGSEGV: in_program called an address with no code (program.c)
	END
}

@test "a debug file that is truncated during a report does not end it, nor one that was before" {
	cp "$BUILD"/samples/split{,.debug} .
	make_crash perf.data "$PWD/split" 1000 main in_program

	# The pipe holds 1 MiB, so once 2 MB of blank lines are in it, ptcap has opened the debug file.
	AFTER_PERF='yes "" | head -c 2000000 && : >split.debug' run -0 --separate-stderr ptcap report
	[[ ! -s split.debug && ${lines[0]} == 'SIGSEGV in in_program (program.c:'* ]]

	head -c "$(($(size "$BUILD/samples/split.debug") / 2))" "$BUILD/samples/split.debug" >split.debug
	run -0 --separate-stderr ptcap report
	[ "${lines[0]}" = 'SIGSEGV in in_program' ]
}

@test "report maps no binary and no debug file, since a truncation would then raise SIGBUS" {
	cp "$BUILD"/samples/split{,.debug} .
	# A name with an underscore may be an alias, which makes ptcap read the symbols too.
	make_crash perf.data "$PWD/split" 1000 _start main
	strace -y -o calls -e trace=mmap,pread64 ptcap report
	grep 'pread64(.*/split.debug>' calls
	run -1 grep 'mmap(.*/split' calls
}

@test "a tick of the flame chart has its label only if the picture has room for it" {
	# usage: last_tick STEP_NS; prints the x and the label of the last tick that is in the chart
	last_tick() {
		make_crash perf.data "$BUILD/samples/pie" "$1" main twin in_program
		ptcap timeline -o out.svg
		sed -nE 's/^<g transform="translate\((1?[0-9]{1,3})\..*>(.*)<.text><.g>$/\1 \2/p' out.svg | tail -n 1
	}

	# The chart is 1,180 wide, and a margin of 10 follows it.
	[ "$(last_tick 2020000)" = '1168 ' ]
	[ "$(last_tick 2200000)" = '1072 4000 us' ]
}

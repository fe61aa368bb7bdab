#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# A short run of each fuzzer. FUZZ_SECONDS and FUZZ_SEED make a longer or a different one.
load traces

fuzz() {
	run "$BUILD/fuzz/$1" -seed="${FUZZ_SEED-1}" -max_total_time="${FUZZ_SECONDS-8}" \
		-timeout=20 -max_len=8192 -malloc_limit_mb=16 -print_final_stats=1 corpus
	tail -n 60 <<<"$output"
	[ "$status" -eq 0 ]
	[[ $output =~ number_of_executed_units:\ ([0-9]+) ]]
	[ "${BASH_REMATCH[1]}" -gt 1000 ]
}

@test "fuzzing the overlap search finds nothing" {
	mkdir corpus
	for shapes in 0 1 2; do
		for tsc in tsc=5 seed=1; do
			{
				printf '\x41\x00\x02\x00\x01'
				ptgen 800 period=48 shapes=$shapes overflows=1 $tsc
			} >"corpus/$shapes-$tsc"
		done
	done
	fuzz overlap
}

@test "fuzzing the perf.data reader finds nothing" {
	mkdir corpus
	ptgen 600 period=48 tsc=5 overflows=1 >s
	window s 0 203 >a
	window s 203 400 >b
	window s 250 590 >c
	for form in file pipe killed; do
		mkperf $form stream trace 0 0 a aux 0 100 1 lost 0 9 trace 0 203 b >corpus/$form
	done
	mkperf pipe threads trace 7 0 a aux 7 203 5 trace 7 203 b trace 8 0 c >corpus/threads
	mkperf file snapshots trace 0 0 a trace 0 203 b trace 0 9 c trace 0 9 a >corpus/snapshots
	mkperf pipe stream begin 1 trace 0 0 a gap 0 1 snapshot 31 crash f g end >corpus/notes
	fuzz perfdata
}

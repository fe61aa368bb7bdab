#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap extract
load traces

@test "extract writes the streams of a real file, and the values that libipt needs" {
	need_real_traces
	run -0 --separate-stderr ptcap extract -o new/dir "$REAL/perf.data.intel_pt-4.14"
	[ "${lines[*]}" = "new/dir/cpu0.pt new/dir/cpu3.pt new/dir/trace.json" ]
	cmp new/dir/cpu3.pt "$REAL/mtc.pt"
	[ "$(stat -c %a new/dir new/dir/cpu0.pt | xargs)" = "700 600" ]
	run -0 jq -c '[.cpu[], .mtc_freq, .cpuid_0x15_eax, .cpuid_0x15_ebx, .nom_freq]' \
		new/dir/trace.json
	[ "$output" = '["GenuineIntel",6,78,3,3,2,100,12]' ]
}

@test "extract reads a real file in the pipe form" {
	need_real_traces
	ptcap extract -o out <(cat "$REAL/perf.data.piped.intel_pt-4.14")
	run -0 jq -c '[.cpu.model, .mtc_freq, (.streams[] | .file, .bytes)]' out/trace.json
	[ "$output" = '[78,3,"cpu0.pt",76400,"cpu3.pt",68192]' ]
	ptpackets out/cpu0.pt
	ptpackets out/cpu3.pt
}

@test "padding inside a packet is removed, in every form of the file" {
	ptgen 9000 >s
	cut=$(($(psb s 2) | 1))
	window s 0 "$cut" >a
	window s "$cut" 9000 >b
	mkdir dir
	mkperf file stream trace 1 0 a trace 0 0 s trace 1 "$cut" b >dir/data
	mkperf pipe stream trace 1 0 a trace 0 0 s trace 1 "$cut" b >piped
	for file in dir/data dir dir/ piped; do
		rm -rf out
		ptcap extract -o out "$file"
		cmp -n "$(size s)" out/cpu1.pt s
	done
}

@test "at a truncation the stump goes, and an OVF leads to the next PSB" {
	ptgen 9000 >s
	cut=$(($(psb s 2) + 5))
	{ window s 0 "$cut" && window s $(($(psb s 3) - 99)) 9000; } >stored
	mkperf file threads aux 7 "$cut" 1 trace 7 0 stored trace 8 0 s >perf.data
	run -0 ptcap extract -o out perf.data
	[[ $output == *"removed 104 bytes, 1 gap remains" ]]
	{ window s 0 "$(psb s 2)" && printf '\x02\xf3' && window s "$(psb s 3)" 9000; } >expected
	cmp -n "$(size expected)" out/tid7.pt expected
	cmp -n "$(size s)" out/tid8.pt s
	[ "$(jq -c '[.streams[].gaps]' out/trace.json)" = "[[$(($(psb s 2) + 2))],[]]" ]
}

@test "a stream that ends at a truncation loses its stump too" {
	ptgen 9000 >s
	cut=$((($(psb s 2) + 8) / 8 * 8))
	window s 0 "$cut" >stored
	mkperf file stream trace 0 0 stored aux 0 "$cut" 1 >perf.data
	ptcap extract -o out perf.data
	cmp out/cpu0.pt <(window s 0 "$(psb s 2)")
}

@test "perf's snapshots are trimmed: those before the ring wraps abut, and later ones overlap" {
	ptgen 40000 tsc=1 >s
	window s 0 3001 >a
	window s 3001 3100 >b
	window s 3100 9003 >c
	window s 4000 20384 >d
	window s 15000 31384 >e
	mkperf file snapshots trace 0 0 a trace 0 3001 b trace 0 3100 c trace 0 4000 d \
		trace 0 4000 d trace 0 15000 e >perf.data
	run -0 ptcap extract -o out perf.data
	[[ $output == *"0 gaps remain" ]]
	cmp out/cpu0.pt <(window s 0 31384)
}

@test "extract saves what comes before the damage, and fails" {
	ptgen 9000 >s
	mkperf file stream trace 0 0 s trace 1 0 s | head -c -100 >perf.data
	run -1 ptcap extract -o out perf.data
	[[ $output == *"is truncated"*"offset"*"only the trace before the damage"* ]]
	cmp -n "$(size s)" out/cpu0.pt s
	[ ! -e out/cpu1.pt ]
}

@test "a file without trace is an error, and makes no directory" {
	mkperf file stream >perf.data
	run -1 ptcap extract -o out perf.data
	[[ $output == *"has no Intel PT trace" ]]
	[ ! -e out ]
}

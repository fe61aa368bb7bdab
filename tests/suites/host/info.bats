#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap info, and through it the perf.data reader
# shellcheck disable=SC2154 # run sets $stderr
load traces

@test "info reads real files from perf" {
	need_real_traces
	info_is "$REAL/perf.data.intel_pt-4.14" '[.bytes, .gaps, .snapshots]' '[149968,[],[]]'
	info_is "$REAL/perf.data.intel_pt-4.14" .streams \
		'[{"cpu":0,"tid":3174,"bytes":12240},{"cpu":3,"tid":3174,"bytes":137728}]'
	info_is - .bytes 144592 < <(cat "$REAL/perf.data.piped.intel_pt-4.14")
}

@test "perf's records of loss are gaps, in order of time" {
	ptgen 9000 >s
	for form in file pipe; do
		mkperf $form stream aux 1 500 1 aux 1 600 0 aux 0 300 4 lost 1 400 trace 1 0 s \
			>perf.data
		info_is perf.data '[.gaps[] | [.cpu, .time, .cause]]' \
			'[[0,300,"vmx"],[1,400,"sideband-lost"],[1,500,"buffer-full"]]'
	done
}

@test "info finds each hardware overflow, and times it by the last TSC" {
	ptgen 20000 overflows=1 tsc=2000 step=2000 >s
	mkperf file stream trace 3 0 s >perf.data
	times=$(ptpackets s | awk '$1 == "psb" { n++ } $1 == "ovf" { print 1000 + 3000 * n }')
	[ -n "$times" ]
	info_is perf.data '.gaps[].time' "$times"
	info_is perf.data '[.gaps[] | [.cpu, .cause]] | unique' '[[3,"hardware-overflow"]]'

	ptgen 20000 overflows=1 >s
	mkperf file stream trace 3 0 s >perf.data
	info_is perf.data '[.gaps[].time] | unique' '[null]'
}

@test "the search for overflows finds all in a large ring, and keeps little of it in memory" {
	ptgen $((32 << 20)) overflows=1 tsc=2000 >s
	mkperf file stream trace 0 0 s >perf.data
	command time -f %M -o rss ptcap info --json perf.data >info.json
	[ "$(jq '.gaps | length' info.json)" = "$(ptpackets s | grep -c ^ovf)" ]
	(($(<rss) < 24 << 10))
}

@test "a lap between perf's snapshots is a gap" {
	ptgen 40000 tsc=1 >s
	window s 0 9000 >a
	window s 5000 14000 >b
	window s 20000 29000 >c
	mkperf file snapshots trace 0 0 a trace 0 0 b trace 0 0 c >perf.data
	info_is perf.data '[.bytes, .gaps[].cause]' '[27000,"overwritten"]'
}

@test "in ptcap's files only the notes count, and unknown ones are passed over" {
	mkperf file stream begin 1 note 99 gap 1 2 aux 1 500 1 lost 1 9 gap 2 99 end >perf.data
	info_is perf.data '[.event, .finished, .held_ns, (.gaps[] | .cpu, .cause)]' \
		'["ptcap//u",true,42,1,"frozen",2,"unknown"]'
}

@test "a snapshot has the keys that its trigger gives" {
	mkperf file stream begin 1 snapshot 0 exit f g snapshot 19 slow:1ms:f f g \
		snapshot 12 crash f g end >perf.data
	info_is perf.data '.snapshots[0]' \
		'{"trigger":"exit","pid":100,"tid":101,"cpu":1,"time":1500000000,"wall_time":null,"values":{},"passed_over":0}'
	info_is perf.data '.snapshots[1] | [.duration_ns, .complete, .call_stack]' \
		'[2500000,true,["f","g"]]'
	info_is perf.data '.snapshots[2] | [.signal, .signal_name, .fault_address]' \
		'[11,"SIGSEGV","0xffffffffff600001"]'
	run -0 ptcap info perf.data
	[[ $output == *"1.500000000  thread 101  slow:1ms:f, took 2.500 ms, all of it"* ]]
	[[ $output == *"crash, SIGSEGV at address 0xffffffffff600001"* ]]
}

@test "odd bytes in names stay text" {
	mkperf file stream begin 1 snapshot 16 $'call:"a\\\n\e[2J' 'größe' \
		$'\xff\xc2\x9b\x7f' end >perf.data
	info_is perf.data '.snapshots[0] | [.trigger, .call_stack[]]' \
		'["call:\"a\\\n\u001b[2J","größe","\\xff\\xc2\\x9b\\x7f"]'
	run -0 ptcap info perf.data
	[[ $output == *'call:"a\\x0a\x1b[2J'*'#0  größe'*'#1  \xff\xc2\x9b\x7f' ]]
}

@test "a file whose writer was killed is read, with a warning" {
	ptgen 8000 >s
	mkperf killed stream trace 0 0 s trace 1 0 s | head -c -100 >by-perf
	{ mkperf file stream begin 1 trace 0 0 s && echo half a record; } >by-ptcap
	for file in by-perf by-ptcap; do
		run -0 --separate-stderr ptcap info --json $file
		[[ $stderr == *"warning: $file is unfinished"* ]]
		[ "$(jq -c '[.finished, .streams[].cpu]' <<<"$output")" = '[false,0]' ]
	done
}

@test "a file cut short anywhere gets a message with the offset" {
	need_real_traces
	for length in 1 8 15 16 100 104 300 776 780 10700 20000 168000 170000 181763; do
		head -c $length "$REAL/perf.data.intel_pt-4.14" >perf.data
		run -1 --separate-stderr ptcap info --json perf.data
		[[ $stderr == *"truncated"*"ends at offset $length,"* ]]
		[ -z "$output" ]
	done
}

@test "a corrupt record gets a message with its offset" {
	ptgen 8000 >s
	mkperf pipe stream >start
	record=$(size start)
	mkperf pipe stream trace 0 0 s >good

	cp good perf.data
	patch_bytes perf.data $((record + 6)) '\0\0'
	run -1 ptcap info perf.data
	[[ $output == *"corrupt at offset $record: the record is too short"* ]]

	cp good perf.data
	patch_bytes perf.data $((record + 8)) '\xff\xff\xff\xff\xff\xff\xff\xff'
	run -1 ptcap info perf.data
	[[ $output == *"before the end of the record at offset $record" ]]
}

@test "other files, and those of a later format, are refused by name" {
	: >empty
	mkdir dir
	mkperf file stream begin 2 >later
	run -1 ptcap info empty
	[[ $output == *"empty is empty"* ]]
	run -1 ptcap info dir
	[[ $output == *"cannot open dir/data"* ]]
	run -1 ptcap info <(yes)
	[[ $output == *"is not a perf.data file"* ]]
	run -1 ptcap info later
	[[ $output == *"version 2 of ptcap's format"*"use a newer one" ]]
}

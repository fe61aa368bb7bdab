#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap trim. tests/suites/unit/overlap_test.c tries the joining itself at length.
# shellcheck disable=SC2154 # run sets $stderr
load traces

# Cuts the stream s into snap1 to snap12, each of 20000 bytes and 8000 after the last.
make_snapshots() {
	ptgen 108000 "$@" >s
	for i in {1..12}; do
		window s $((8000 * (i - 1))) $((8000 * (i - 1) + 20000)) >"snap$i"
	done
}

@test "trim joins snapshots, and says what it removed" {
	make_snapshots tsc=1
	run -0 --separate-stderr ptcap trim -o out snap{1..12}
	cmp out s
	[ -z "$output" ]
	[ "$stderr" = "ptcap: kept $(size s) bytes, removed 132000 bytes, 0 gaps remain" ]
	[ "$(stat -c %a out)" = 600 ]
}

@test "trim joins padded windows of a real trace, with and without TSC" {
	need_real_traces
	{ window "$REAL/mtc.pt" 0 70001 && head -c 7 /dev/zero; } >a
	window "$REAL/mtc.pt" 30000 137728 >b
	ptcap trim -o out a b
	cmp out "$REAL/mtc.pt"
	ptcap trim --no-tsc -o out a b
	cmp out "$REAL/mtc.pt"
}

@test "trim puts files in order by TSC, also where it wraps" {
	make_snapshots tsc=0xffffffffffb000
	ptcap trim -o out snap*
	cmp out s
	ptcap trim -o out snap{12..1}
	cmp out s
}

@test "with --ooo-tsc or --no-tsc the order is the one given" {
	make_snapshots tsc=1000000 step=-1000
	ptcap trim --ooo-tsc -o out snap{1..12}
	cmp out s
	ptcap trim --no-tsc -o out snap{1..12}
	cmp out s
}

@test "without TSC, an older file after a newer one is kept, with a warning" {
	make_snapshots
	run -0 ptcap trim -o out snap2 snap1
	[[ $output == *"warning: snap1 is kept whole"*"name the oldest first"*"1 gap remains" ]]
	cmp <(tail -c 20000 out) snap1
}

@test "a gap is reported with its offset, and --mark-gaps puts an OVF there" {
	make_snapshots tsc=1
	run -0 ptcap trim -o plain snap1 snap11 snap12
	[[ $output =~ "snap11 follows a gap, at offset "([0-9]+).*"1 gap remains" ]]
	gap=${BASH_REMATCH[1]}
	ptpackets plain >packets
	grep -x "psb $gap" packets
	run ! grep ovf packets

	run -0 ptcap trim --mark-gaps -o marked snap1 snap11 snap12
	[[ $output == *"at offset $((gap + 2))"* ]]
	cmp marked <(head -c "$gap" plain && printf '\x02\xf3' && tail -c +$((gap + 1)) plain)
}

@test "identical PSB blocks drop nothing, and the warning names the cause" {
	make_snapshots shapes=1
	run -0 ptcap trim -o out snap{1..12}
	[[ $output == *"warning: snap2 is kept whole"*"PSB blocks are identical"*"11 gaps remain" ]]
	[ "$(size out)" -gt $((12 * (20000 - 2200))) ]
	ptpackets out
}

@test "equal TSCs over different bytes are a gap, with a warning" {
	ptgen 9000 tsc=1 seed=1 >a
	ptgen 9000 tsc=1 seed=2 >b
	run -0 ptcap trim -o out a b
	[[ $output == *"warning: b is kept whole"*"bytes differ"* ]]
	cmp out <(cat a b)
}

@test "files without trace are skipped, and if all are that is an error" {
	make_snapshots tsc=1
	: >empty
	echo words >$'te\e[2Jxt'
	run -0 ptcap trim -o out empty snap{1..6} te*xt snap{7..12}
	[[ $output == *"skipping empty: it is empty"*'skipping te\x1b[2Jxt: it has no'*PSB* ]]
	cmp out s

	run -1 ptcap trim -o out empty te*xt
	[[ $output == *"no input has trace"* ]]
	cmp out s
}

@test "the output may be an input, also through a link" {
	make_snapshots tsc=1
	chmod 640 snap5
	ln -s snap5 link
	ptcap trim -o link snap{1..12}
	cmp snap5 s
	[ -L link ]
	[ "$(stat -c %a snap5)" = 640 ]
}

@test "a failure leaves the output as it was, and no other file" {
	mkdir dir
	ptgen 9000 >dir/a
	cp dir/a s
	mkperf file stream trace 0 0 s >perf.data
	run -1 ptcap trim -o dir/a dir/a missing
	[[ $output == *"cannot open missing: No such file"* ]]
	run -1 ptcap trim -o dir/a s dir
	[[ $output == *"it is a directory"* ]]
	run -1 ptcap trim -o dir/a perf.data
	[[ $output == *"use 'ptcap extract'"* ]]
	run -1 bash -c "trap '' XFSZ; ulimit -f 4; ptcap trim -o dir/a dir/a"
	[[ $output == *"cannot write dir/a: File too large"* ]]
	cmp dir/a s
	[ "$(ls -A dir)" = a ]
}

@test "a signal leaves no half-written file" {
	mkdir dir
	mkfifo fifo
	ptcap trim -o dir/out fifo 3>&- &
	# This open returns once ptcap, which opens its output first, has come to its input.
	exec 4>fifo
	[ -n "$(ls -A dir)" ]
	kill $!
	wait $! || [ $? = 143 ]
	[ -z "$(ls -A dir)" ]
}

@test "trim reads and writes pipes" {
	make_snapshots tsc=1
	# shellcheck disable=SC2002 # stdin must be a pipe
	cat snap2 | ptcap trim -o - snap{3..12} - <(cat snap1) | cmp - s
}

@test "wrong usage exits 2" {
	run -2 ptcap trim in
	run -2 ptcap trim -o out
	run -2 ptcap extract perf.data
	run -2 ptcap extract -o dir one two
	run -2 ptcap info
	run -2 ptcap info one two
}

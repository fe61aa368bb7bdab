#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap extract on what stock perf records. The CPU model knows how many bytes there were.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest

# usage: measured SCRIPT
measured() {
	guest_sh "labctl stats >before; $1; labctl stats >after"
}

# usage: assert_whole FILE
# Each byte that the CPU wrote is extracted once. perf pads the end of a stream to 8 bytes.
assert_whole() {
	local written kept stream

	ptcap extract -o raw "$1"
	written=$(jq -s '.[1].bytes - .[0].bytes' before after)
	kept=$(jq '[.streams[].bytes] | add' raw/trace.json)
	echo "the CPU wrote $written bytes, and $kept are kept"
	((written > 0 && kept >= written && kept < written + 16))
	jq -e --argjson model "$(guest sed -n '/^model\t/{s/.*: //p;q}' /proc/cpuinfo)" \
		'.cpu.model == $model and .nom_freq > 0 and all(.streams[]; .gaps == [])' raw/trace.json
	for stream in raw/*.pt; do
		ptpackets "$stream" | grep -c psb
	done
}

# usage: record_snapshots EVENT SNAPSHOTS TURNS
# A shell goes round a loop TURNS times between snapshots of a ring of 256 KiB.
record_snapshots() {
	cat >loop <<-END
		for snapshot in $(seq -s ' ' "$2"); do
			turn=0
			while [ \$((turn += 1)) -lt $3 ]; do :; done
			echo snapshot >/tmp/control
			read -r _ </tmp/ack
		done
	END
	measured "rm -f /tmp/control /tmp/ack; mkfifo /tmp/control /tmp/ack
		taskset -c 0 perf record -q -Se -e $1 -m,64 --control fifo:/tmp/control,/tmp/ack -- sh loop"
}

@test "extract: the overlapping snapshots of perf record -S join into what the CPU wrote" {
	for event in intel_pt//u intel_pt/tsc=0,mtc=0/u; do
		record_snapshots "$event" 30 40
		rm -rf raw
		assert_whole perf.data
		(($(stat -c %s raw/cpu0.pt) > 256 * 1024))
		(($(ptcap info --json perf.data | jq .bytes) > 3 * $(stat -c %s raw/cpu0.pt)))
	done
}

@test "extract: where the ring of perf record -S lapped, a gap leads to a PSB" {
	record_snapshots intel_pt//u 3 1500
	ptcap extract -o raw perf.data
	ptpackets raw/cpu0.pt >packets
	run -0 jq '.streams[0].gaps[]' raw/trace.json
	((${#lines[@]} > 0))
	for gap in "${lines[@]}"; do
		grep -x "ovf $((gap - 2))" packets
		grep -x "psb $gap" packets
	done
	[ "$(ptcap info --json perf.data | jq -r '.gaps[].cause' | uniq -c | xargs)" = \
		"${#lines[@]} overwritten" ]
}

@test "extract: perf's pipe form" {
	measured 'perf record -q -e intel_pt//u -o - -- counting threads >piped'
	assert_whole - <piped
}

# bats test_tags=slow
@test "extract: perf's directory form" {
	measured 'perf record -q -e intel_pt//u --kcore -- counting threads'
	[ -d perf.data/kcore_dir ]
	assert_whole perf.data
}

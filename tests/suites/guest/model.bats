#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The CPU model, judged by code that is not ours: the kernel's intel_pt and LBR drivers, and perf.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts

# Decoding needs the guest's vDSO. perf would take long to cache it, with all the kernel's symbols.
setup_file() {
	guest_setup
	guest ptcap record -e intel_pt//u true
}

# usage: perf_record OPTIONS [PREFIX]
# Leaves perf.data, and the command's output in "counts". It writes to memory first, since perf
# would fall behind while it waits for the shared directory.
perf_record() {
	rm -rf perf.data
	guest_sh "${2-} perf record -q --no-bpf-event -N --no-buildid-mmap -o /dev/shm/perf.data $1
		mv /dev/shm/perf.data ." >counts
}

# usage: record EVENT WORKLOAD_ARGUMENTS [PERF OPTIONS]
record() {
	perf_record "-e $1 -m,256 ${3-} -- counting $2"
}

# usage: refused CAP EVENT WORKLOAD_ARGUMENTS [PERF OPTIONS]
refused() {
	[ "$(guest cat "/sys/bus/event_source/devices/intel_pt/caps/$1")" = 0 ]
	run ! record "${@:2}"
}

# usage: packets NAME
packets() {
	perf script -f -D | awk -v name="$1" '/^\. / { for (i = 3; i <= NF; i++) n += $i == name }
		END { print n + 0 }'
}

teardown() {
	guest labctl misbehave "${LAB_MISBEHAVE:-none}"
}

# bats test_tags=profiles
@test "model: perf decodes exactly the calls that a program counted" {
	record intel_pt//u 'mix 100'
	assert_exact_counts perf.data counts
}

@test "model: a trace that laps its buffer, served by PMIs, is exact" {
	guest labctl stats >before
	perf_record '-r 99 -e intel_pt//u -m,16 -- counting indirect 200000' 'taskset 1'
	guest labctl stats >after
	assert_exact_counts perf.data counts
	jq -se '.[1].pmis - .[0].pmis > 20 and .[1].bytes - .[0].bytes > 10 * 65536' before after
}

@test "model: a kernel trace decodes through a system call" {
	perf_record '--kcore -e intel_pt//uk -m,2048 -- counting syscall 50'
	assert_exact_counts perf.data counts
	[ "$(decode_calls perf.data | count_getppid)" = 50 ]
}

# bats test_tags=profiles,hybrid
@test "model: an address filter keeps its function and nothing else" {
	local filter='--filter "filter counted_odd @ $(command -v counting)"'

	if [ "$LAB_CPU" = broadwell ]; then
		refused ip_filtering intel_pt//u indirect "$filter"
		return
	fi
	record intel_pt//u indirect "$filter"
	[ -z "$(decode_errors perf.data)" ]
	perf script -f --itrace=b -F ip,addr,sym,flags >branches
	[ "$(grep -c 'return.* counted_odd => ' branches)" = "$(awk '/odd/ { print $2 }' counts)" ]
	run -1 grep -v counted_odd branches
}

@test "model: TraceStop ends the trace where its range is entered" {
	record intel_pt//u loop '--filter "tracestop counted_loop @ $(command -v counting)"'
	(($(packets TraceSTOP) > 0))
	perf script -f --itrace=b -F ip,addr,sym >branches
	grep -q ' main ' branches
	run -1 grep 'counted_loop =>' branches
}

# bats test_tags=profiles,hybrid
@test "model: MTC, TMA and CYC give each call a time between those of its neighbours" {
	local event=intel_pt/mtc,mtc_period=3,cyc,cyc_thresh=1,psb_period=0/u

	if [ "$LAB_CPU" = broadwell ]; then
		refused mtc $event indirect
		return
	fi
	record $event 'paced 5'
	assert_exact_counts perf.data counts
	for name in MTC TMA CYC CBR; do
		(($(packets $name) > 0))
	done
	# Five bursts with a sleep of 2 ms after each, on the clock of the kernel's own records.
	perf script -f --ns --itrace=c --show-task-events -F time,ip,addr,sym | tr -d : | awk '
		/PERF_RECORD_COMM exec/ { start = $1 }
		/PERF_RECORD_EXIT/ { end = $1 }
		/=>.* counted_/ { if (!first) first = $1; back += $1 < last; times += $1 > last
				  sleeps += last && $1 - last >= 0.002; last = $1 }
		END { print start, first, last, end, back, times, sleeps
		      exit !(start < first && last < end && !back && times > 2500 && sleeps >= 4) }'
}

@test "model: without return compression, each return has a TIP" {
	record intel_pt/noretcomp/u 'loop 5000'
	assert_exact_counts perf.data counts
	(($(packets TIP) > 5000))
}

@test "model: PTWRITE carries its operand, from a register or from memory" {
	for terms in ptw ptw,fup_on_ptw,branch=0; do
		record intel_pt/$terms/u 'ptwrite 2'
		[ -z "$(decode_errors perf.data)" ]
		perf script -f --itrace=w -F synth,ip,sym >written
		[ "$(grep -o 'payload: [^ ]*' written | xargs)" = \
			'payload: 0x100000000 payload: 0x1 payload: 0x200000000 payload: 0x2' ]
	done
	[ "$(grep -c counted_ptwrite written)" = 4 ]
}

@test "model: with TNT disabled, only the other packets remain" {
	if ! cpu_has tnt_disable; then
		refused tnt_disable intel_pt/notnt/u loop
		return
	fi
	record intel_pt/notnt/u 'loop 5000'
	# Returns are still compressed, and so leave nothing.
	(($(packets TNT) == 0 && $(packets TIP) > 0 && $(packets TIP) < 5000))
}

# bats test_tags=profiles
@test "model: a snapshot of a ring that has wrapped decodes" {
	perf_record '-Se -e intel_pt//u -m,16 -- counting indirect 100000' 'taskset 1'
	[ -z "$(decode_errors perf.data)" ]
	decoded_counts perf.data | awk '{ n += $2 } END { print n; exit !(n > 5000 && n < 50000) }'
}

# bats test_tags=kernels
@test "model: the kernel's LBR code gives a call stack, and keeps it across switches" {
	perf_record '-e cycles:u -c 500000 --call-graph lbr -- counting paced 200'
	perf script -f -F ip,sym | awk -v RS= '{ chain = ""; for (i = 2; i <= NF; i += 2) chain = chain " " $i
		print chain }' | grep -E '^ counted_(even|odd)' >chains
	(($(wc -l <chains) > 3))
	run -1 grep -vE '^ counted_(even|odd)( run_indirect)? run_paced main ' chains
}

# bats test_tags=profiles
@test "model: PT and the LBR work together only with Arch LBR" {
	run record intel_pt//u loop '-e cycles/period=1000000,branch_type=any/u'
	if cpu_has_arch_lbr; then
		assert_exact_counts perf.data counts
		perf script -f --itrace=e -F event,brstack | grep -q 'cycles.*0x.*/0x'
	else
		[[ $output == *'counters are busy'* ]]
	fi
}

# How far the trace had run past a region's end at each PMI, at most.
longest_skid() {
	guest labctl misbehave "$1"
	perf_record '-r 99 -C 0 -e intel_pt//u -m,16 -- counting indirect 100000' 'taskset 1'
	perf script -f -D | awk '/PERF_RECORD_AUX .*flags: 0 / { print $(NF - 5), $(NF - 3) }' |
		head -n -1 | while read -r offset size; do
		echo $(((offset + size) % 4096))
	done | sort -n | tail -n 1
}

@test "model: a PMI skids a little, and far when asked to" {
	run -0 longest_skid none
	((output > 0 && output < 256))
	run -0 longest_skid skid:1
	((output >= 256))
}

@test "model: an overflow loses calls, and perf finds its way back" {
	guest labctl misbehave overflow:1
	record intel_pt//u 'indirect 50000'
	decode_errors perf.data >errors
	grep -q 'Overflow packet' errors
	run -1 grep -v 'Overflow packet' errors
	decoded_counts perf.data | awk '{ n += $2 } END { print n; exit !(n > 47000 && n < 50000) }'
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The CPU model's rules and faults, met by programming its MSRs by hand. That spoils what drivers
# cache of them, so model-rules/PROFILE runs in a guest of its own, and the tests read its notes.
load guest

setup_file() {
	export NOTES=$LAB_WORK/model-rules
	cp -r "$BATS_TEST_DIRNAME/model-rules" "$NOTES"
	cd "$NOTES" || return
	for cpu in sapphirerapids broadwell; do
		lab_run --cpu $cpu -- bash $cpu &>$cpu.log || echo "status $?" >>$cpu.log
	done
}

setup() {
	cd "$NOTES" || return
}

# usage: noted NAME OUTPUT [VIOLATION]
# OUTPUT is a pattern for what rawpt printed. There was this one violation, or none.
# shellcheck disable=SC2053
noted() {
	head "$1".{out,broken}
	[[ $(xargs <"$1.out") == $2 ]] || return
	[ "$(wc -l <"$1.broken")" = $(($# - 2)) ] || return
	# shellcheck disable=SC2053 # it is a pattern
	[[ $(<"$1.broken") == ${3:+cpu ?: $3*} ]]
}

@test "model rule: under TraceEn, the only write is one that clears it" {
	noted legal ''
	for name in base mask status cr3 address ctl; do
		noted "running-$name" fault write-while-tracing
	done
}

@test "model rule: reserved bits, and those of features that are not enumerated, fault" {
	for name in ctl power-events range2 base status cr3 broadwell-mtc broadwell-count; do
		noted "reserved-$name" fault reserved-bit
	done
}

@test "model rule: a setting that CPUID does not list faults" {
	noted mtc-period fault 'unsupported-setting: MTCFreq'
	noted cyc-threshold fault 'unsupported-setting: CycThresh'
	noted psb-period fault 'unsupported-setting: PSBFreq'
	noted range-kind fault 'unsupported-setting: ADDRn_CFG'
	noted single-range fault 'unsupported-setting: ToPA'
	noted no-branches fault 'unsupported-setting: BranchEn'
}

@test "model rule: an MSR that is not enumerated faults" {
	noted third-range fault no-such-msr
	noted first-range fault no-such-msr
}

@test "model rule: a filter's address is canonical" {
	noted non-canonical fault non-canonical
	noted canonical 0xffff800000000000
}

@test "model rule: a malformed ToPA entry sets Error" {
	noted entry-reserved '*10' 'malformed-topa: *reserved bit'
	noted entry-end-stop '*10' 'malformed-topa: *END with INT or STOP'
	noted entry-end-first '*10' 'malformed-topa: *is the first'
	noted second-entry '*10' 'malformed-topa: *must be an END'
}

@test "model rule: tables and regions are aligned" {
	noted table-misaligned '*10' 'misaligned: ToPA table'
	noted region-misaligned '*10' 'misaligned: output region'
}

@test "model rule: tables and regions are in RAM" {
	noted table-at-zero '*10' 'outside-ram: ToPA table'
	noted region-in-hole '*10' 'outside-ram: output region'
}

@test "model rule: a table does not change under a trace" {
	noted table-edited '' table-edited
}

@test "model rule: TraceEn is clear at reset and at power-off, or the run fails" {
	noted reset '' 'left-on: TraceEn is set at reset'
	grep -q 'left-on: TraceEn is set at power-off' sapphirerapids.log
	grep -qx 'status 125' sapphirerapids.log
	[ ! -s broadwell.log ]
}

@test "model: bytes and the output MSRs lag until TraceEn is cleared" {
	noted lag '0 0x7f [1-9][0-9] 0x[1-3]?0000007f'
}

@test "model: STOP leaves the offset at the region's end, where a restart sets Error" {
	noted stop '0x*00000020 0x10000000007f 0x*10' offset-past-end
}

@test "model: enabling brings a PSB only when the byte count is zero, but always on Broadwell" {
	noted psb '1 1 2'
	noted psb-broadwell '1 2'
}

@test "model: VMX operation clears TraceEn and makes RTIT_CTL fault, on Broadwell" {
	noted vmx '0x2105 0x2104 fault 0x2104 0x0'
}

@test "model fault: NMIs come at RTIT accesses, and PMIs after a trace has stopped" {
	head nmis-*.out
	(($(<nmis-none.out) < 5 && $(<nmis-nmi.out) > 15 && $(<nmis-late-pmi.out) > 15))
}

@test "model fault: Error comes by itself" {
	noted error-none '0x*00000000'
	noted error-error '0x*00000010'
}

@test "model fault: a CPU that was off has lost its MSRs" {
	noted offline-none 0x123000
	noted offline-lose-msrs 0x0
}

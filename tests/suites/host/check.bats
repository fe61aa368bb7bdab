#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap check on machines that cannot trace. Each is made of the files that tell of it.
# shellcheck disable=SC2154 # run sets $stderr
bats_require_minimum_version 1.8.0

MODULES=modules/$(uname -r)

# It starts as a machine with PT, on which ptcap was never installed.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p sys/bus/event_source/devices/intel_pt sys/module/module/parameters \
		sys/kernel/security "$MODULES" var/lib
	echo 8 >sys/bus/event_source/devices/intel_pt/type
	echo N >sys/module/module/parameters/sig_enforce
	echo '[none] integrity confidentiality' >sys/kernel/security/lockdown
	echo 'kernel/net/not_ptcap.ko.xz:' >"$MODULES/modules.dep"
	cpu GenuineIntel 'fpu intel_pt sse'
}

# usage: cpu VENDOR FLAGS [NAME]
cpu() {
	printf 'vendor_id\t: %s\nmodel name\t: %b\nflags\t\t: %s\n' "$1" "${3-A CPU}" "$2" >cpuinfo
}

install_module() {
	echo 'updates/dkms/ptcap.ko.xz:' >>"$MODULES/modules.dep"
}

check() {
	bwrap --ro-bind /usr /usr --symlink usr/lib64 /lib64 --ro-bind /lib/x86_64-linux-gnu{,} \
		--ro-bind "$(command -v ptcap)" /ptcap --ro-bind cpuinfo /proc/cpuinfo \
		--ro-bind sys /sys --ro-bind modules /lib/modules --ro-bind var /var /ptcap check "$@"
}

# usage: refused CAUSE REMEDY
refused() {
	run -1 --separate-stderr check
	[[ $output == *'cannot record: '*"$1"*$'\n  '*"$2"* && -z $stderr ]]
	run -1 check --json --self-test
	jq -e --arg cause "$1" --arg remedy "$2" '(.can_record or has("self_test") | not) and
		(.cause | contains($cause)) and (.remedy | contains($remedy))' <<<"$output"
}

@test "check: another maker's CPU, also in a virtual machine" {
	cpu AuthenticAMD 'fpu hypervisor'
	refused "not Intel's (AuthenticAMD)" tests/lab/run
}

@test "check: a hypervisor that hides PT" {
	cpu GenuineIntel 'fpu hypervisor intel_ppin intel_pts'
	refused 'hypervisor hides Processor Trace' tests/lab/run
}

@test "check: an Intel CPU that is too old" {
	cpu GenuineIntel fpu
	refused 'came with Broadwell' tests/lab/run
}

@test "check: a kernel that did not take PT at boot" {
	rm -r sys/bus/event_source/devices/intel_pt
	refused 'did not take it at boot' firmware
	rm -r sys/bus
	refused 'cannot read /sys/bus' 'Mount /sys'
}

@test "check: a module that is not installed" {
	refused 'not installed' ptcap-dkms
}

@test "check: a module that DKMS has not built for this kernel" {
	mkdir -p var/lib/dkms/ptcap
	refused 'headers are missing' "linux-headers-$(uname -r)"
	install -D /dev/null "$MODULES/build/Makefile"
	refused "not built for this kernel ($(uname -r))" 'dkms autoinstall'
}

@test "check: a module that is not loaded" {
	install_module
	refused 'not loaded' 'modprobe ptcap'
	[[ $output != *mokutil* ]]
}

@test "check: Secure Boot, by lockdown or by enforced signatures, with the distribution's key" {
	install_module
	echo 'none [integrity] confidentiality' >sys/kernel/security/lockdown
	refused 'Secure Boot' 'mokutil --import /var/lib/dkms/mok.pub'
	rm sys/kernel/security/lockdown
	echo Y >sys/module/module/parameters/sig_enforce
	install -D /dev/null var/lib/shim-signed/mok/MOK.der
	refused 'Secure Boot' 'mokutil --import /var/lib/shim-signed/mok/MOK.der'
}

@test "check: KVM that is in VMX operation from its loading, on a CPU that cannot trace in it" {
	local pmus=sys/bus/event_source/devices

	mkdir -p $pmus/{ptcap,ptcap_control/caps} sys/module/{kvm/parameters,kvm_intel}
	echo 20 >$pmus/ptcap/type
	echo 21 >$pmus/ptcap_control/type
	echo 0 >$pmus/ptcap_control/caps/trace_in_vmx
	echo Y >sys/module/kvm/parameters/enable_virt_at_load
	refused 'cannot trace in VMX operation' 'modprobe -r kvm_intel'
}

@test "check: odd bytes stay text" {
	cpu $'Odd\e[2J' fpu 'a\033]0;"\xff'
	run -1 check
	[[ $output == *'a\x1b]0;"\xff'*'Odd\x1b[2J'* ]]
	run -1 check --json
	jq -e '.cpu | startswith("a\u001b]0;\"\\xff")' <<<"$output"
}

@test "check: wrong usage, and output that cannot be written" {
	run -2 ptcap check now
	run -2 ptcap check --selftest
	run -1 sh -c 'ptcap check >/dev/full'
	[[ $output == *'cannot write the result'* ]]
}

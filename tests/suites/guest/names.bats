#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# A trigger finds the function that it names, and probes it only where that does no harm.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest
load triggers

# usage: assert_fires SPEC COMMAND
assert_fires() {
	guest ptcap snapshot --buffer 64K --trigger "$1" -- "$2" >output
	[ "$(snapshots .trigger)" = "$1" ]
}

# bats test_tags=kernels
@test "names: a function that is all AVX2 computes the same, and its calls end" {
	guest blending >untraced
	guest ptcap snapshot --trigger stuck:300ms:blend -- blending >traced
	diff untraced traced
	[ "$(snapshots .trigger)" = exit ]
	assert_fires slow:0:blend blending
}

# bats test_tags=kernels
@test "names: Go 1.26 with cgo is found in a stripped file, from either linker" {
	assert_fires call:main.Area mixing-gcc
	[ "$(<output)" = '81 ba7816bf' ]
	assert_fires slow:0:main.Area mixing-clang
	guest ptcap snapshot --buffer 64K --trigger 'call:fmt.*' --max-snapshots 0 --min-interval 1h \
		-- mixing-clang >output
	[ "$(<output) $(snapshots .trigger)" = '81 ba7816bf call:fmt.*' ]
}

# bats test_tags=kernels
@test "names: Go's FIPS module is refused, and left out of a wildcard" {
	run -125 guest ptcap snapshot --trigger 'slow:1s:fips140/sha256.(*Digest).Write' -- mixing-gcc
	[[ $output == *'in a FIPS module'* ]]
	run -0 guest env GODEBUG=fips140=on ptcap snapshot --trigger 'slow:1h:*sha256.*' -- mixing-gcc
	[[ $output == *'81 ba7816bf'* && $output == *'leaves out '[1-9]* ]]
}

# bats test_tags=kernels
@test "names: Rust's methods are found in v0 symbols, by their type or their trait" {
	nm "$(which methods)" | grep ' _RNv.*4Pear5weigh'
	for pair in Pear::weigh=weigh Pear::price=price Priced::price=price Basket::total=total; do
		ptcap list --json methods "${pair%=*}" | jq -e "[.names[].name | endswith(\"${pair#*=}\")] == [true]"
	done
	[ "$(ptcap list --json methods 'shop::*' | jq '.names | length')" = 4 ]
	assert_fires slow:0:Pear::price methods
	[ "$(<output)" = 200 ]
}

# bats test_tags=slow
@test "names: a wildcard in the kernel has all its functions, though their addresses are hidden" {
	guest_sh '
		hidden() { setpriv --bounding-set -syslog "$@"; }
		hidden grep -x "0* T vfs_read" /proc/kallsyms
		hidden ptcap snapshot --trigger "call:vfs_*@kernel" -- true'
	[ "$(snapshots .trigger)" = 'call:vfs_*@kernel' ]
}

# bats test_tags=slow
@test "names: a program of your own gets no probe that was not cleared" {
	attach() {
		printf '%s\n' '#define __TARGET_ARCH_x86' '#include <asm/ptrace.h>' \
			'#include <ptcap.bpf.h>' '#include <bpf/usdt.bpf.h>' \
			'char LICENSE[] SEC("license") = "GPL";' \
			"SEC(\"$1\") int hit(void *context) { ptcap_freeze(); return 0; }" >own.bpf.c
		compile_bpf own.bpf.c own.o && guest ptcap snapshot --trigger bpf:own.o -- "${@:2}"
	}
	run -125 attach uprobe/blend blending
	[[ $output == *'may not run the instruction'* ]]
	run -125 attach "uprobe.multi/$(which blending):blend" blending
	[[ $output == *'cannot be checked'* ]]

	printf '#include <sys/sdt.h>\nint main(void) { DTRACE_PROBE(own, here); return 0; }' >noted.c
	cc -o noted noted.c
	attach usdt/./noted:own:here ./noted
	[ "$(snapshots .trigger)" = bpf:own.o ]
	cc -s -fno-asynchronous-unwind-tables -o unbounded noted.c
	run -125 attach usdt/./unbounded:own:here ./unbounded
	[[ $output == *'neither symbols nor unwind tables'* ]]
	run -125 guest ptcap snapshot --trigger usdt:own:here -- ./unbounded
	[[ $output == *'neither symbols nor unwind tables'* ]]
}

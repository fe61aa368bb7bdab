#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# libptcap stays small, and keeps to itself.
load traces

CHECKOUT=$BATS_TEST_DIRNAME/../../..

declared() {
	grep -oE '^[a-z].*[ *](ptcap|intel_pt)_[a-z_]+\(' "$CHECKOUT/userspace/libptcap/libptcap.h" |
		sed -E 's/.*[ *]//; s/\(//' | sort
}

@test "both libraries export just what the header declares, and the manual has it all" {
	declared | grep -x ptcap_open
	diff <(declared) <(nm -D --defined-only -j "$BUILD/lib/libptcap.so" | sort)
	diff <(declared) <(nm -g --defined-only -j "$BUILD/lib/libptcap.a" | sort)
	for name in $(declared); do
		grep -F "*$name*(" "$CHECKOUT/man/libptcap.3.scd"
	done
}

@test "it has a soname, and needs libc alone" {
	run -0 objdump -p "$BUILD/lib/libptcap.so"
	[ "$(awk '/SONAME|NEEDED/ { print $2 }' <<<"$output" | xargs)" = "libc.so.6 libptcap.so.0" ]
}

@test "it cannot print, exit or handle a signal, and has no variable outside a trace" {
	run -0 nm "$BUILD/lib/libptcap.a"
	[[ $output == *' U ioctl'* ]]
	run -1 grep -E ' [bBdDcC] | U _*(f?printf|f?put[sc]|f?write|errx?$|warn|exit|abort|assert|sig)' \
		<<<"$output"
}

@test "it has at most 2,500 lines" {
	(($(cat "$CHECKOUT"/userspace/libptcap/*.[ch] | wc -l) <= 2500))
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap list, and the places for probes in a few of this machine's files.
# shellcheck disable=SC2154 # bats sets $stderr
load traces

# usage: listed JQ_FILTER ARGUMENT...
listed() (
	set -o pipefail
	ptcap list --json "${@:2}" | jq -r ".names[] | $1"
)

@test "list: each function is at the offset that nm gives, once" {
	diff <(nm "$BUILD/samples/pie" | sed -nE 's/^0*([0-9a-f]+) [tT] (in_program|twin|main)$/\2 0x\1/p' | sort) \
		<(listed '"\(.name) \(.offset)"' "$BUILD/samples/pie" | grep -E '^(in_program|twin|main) ')
	[ "$(listed .name "$BUILD/samples/libshapes.so.whole" two_returns)" = two_returns ]
}

@test "list: a pattern is a trigger's name, or else a part of one in any letter case" {
	[ "$(listed .symbol "$BUILD/samples/cxx" 'Cart::add( int )')" = _ZN4shop4Cart3addEi ]
	[ "$(listed .name "$BUILD/samples/cxx" 'shop::Cart::cl*' | xargs)" = 'shop::Cart::clear() shop::Cart::close()' ]
	[ "$(listed .name "$BUILD/samples/cxx" CART::CLE)" = 'shop::Cart::clear()' ]
	run -1 --separate-stderr ptcap list "$BUILD/samples/cxx" 'CART*'
	[[ -z $output && $stderr == *"no function or USDT probe matches 'CART*'"* ]]
}

@test "list: it says why a function is refused, or cannot be timed" {
	run -0 ptcap list "$BUILD/samples/libshapes.so" '*checked'
	[[ $output == *' checked  [refused: it is in a FIPS module'* && $output == *$' unchecked\n'* ]]
	[[ $output == *'2 functions and 0 USDT sites; 1 refused'* && $output == *'is stripped'* ]]
	[ "$(listed 'select(.name == "_start") | "\(.can_probe) \(.can_time) \(.reason)"' "$BUILD/samples/pie")" = \
		'true false it is not called, so it has no return to wait for' ]
}

@test "list: a process has its libraries too, and their USDT probes" {
	mkfifo input output
	LD_PRELOAD=libstdc++.so.6 "$BUILD/samples/pie" wait <input >output 3>&- &
	exec 5>input
	read -rn 1 <output
	[ "$(listed '.file | split("/")[-1]' -p $! 'in_*y')" = libsample.so.1 ]
	[ "$(listed .name -p $! 'in_*@pie')" = in_program ]
	[ "$(listed '"\(.kind) \(.name) \(.can_probe)"' -p $! 'libstdcxx:throw')" = 'usdt usdt:libstdcxx:throw true' ]
	exec 5>&-
	wait $!
}

@test "list: a name stays text, and the file's dynamic linker is not run" {
	printf '#!/bin/sh\ntouch %q/ran\n' "$PWD" >linker
	chmod +x linker
	echo 'int main(void) { return 0; }' | cc -x c - -o plain -Wl,--dynamic-linker="$PWD/linker"
	objcopy --add-symbol $'evil\e[2J=.text:0,function' plain
	run -0 ptcap list ./plain
	[[ $output == *'evil\x1b[2J'* && ! -e ran ]]
}

@test "list: bad input is explained" {
	run -2 ptcap list
	[[ $output == *'name a program or a library'* ]]
	run -2 ptcap list -p 1 bash main
	run -2 ptcap list -p one
	run -1 ptcap list -p 2147483647
	[[ $output == *'no process 2147483647'* ]]
	run -1 ptcap list /etc/passwd
	[[ $output == *'not an ELF'* ]]
}

# tests/suites/places/run does this for 200 files.
@test "places: each that may be probed begins an instruction of a listed kind, by objdump" {
	"$BATS_TEST_DIRNAME/../places/compare" "$(cc -print-file-name=libm.so.6)" \
		"$(cc -print-file-name=libgcc_s.so.1)" "$(cc -print-file-name=libubsan.so.1)" \
		"$(command -v sha256sum)" "$BUILD/samples/cxx"
}

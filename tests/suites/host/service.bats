#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The settings of ptcap@.service. No capture begins: each case ends in an error that quotes a value.
# shellcheck disable=SC2016 # the settings are not for this shell
load traces

# usage: refused TEXT MESSAGE...
# TEXT is the file, as a format for printf.
refused() {
	local message

	# shellcheck disable=SC2059
	printf "$1" >x.conf
	run -125 ptcap service x.conf
	for message in "${@:2}"; do
		[[ $output == *"$message"* ]] || { echo "$1: $output" && return 1; }
	done
}

@test "service: settings are read as people save them" {
	local text

	for text in 'OPTIONS=--trigger "a b"' '\xef\xbb\xbfOPTIONS=--trigger "a b"\n' \
		'export OPTIONS="--trigger \\"a b\\""\r\n' "  options = '--trigger \"a b\"'  # it's ours\n" \
		'OPTIONS=--buffer 1M \\\r\n\t--trigger a\\ b\r' 'OPTIONS="--buffer 1M\n--trigger '\''a b'\''"'; do
		refused "$text" "'a b'" 'x.conf:1: OPTIONS'
	done
	refused '# one\n; two\n\nMAX_FILES=3 # three\r\nOPTIONS=--trigger a#b' "'a#b'" 'x.conf:5: '
}

@test "service: a line that cannot be used is named" {
	refused 'OPTIONS=\n--trigger crash\n' "x.conf:2: '--trigger crash' is not NAME=VALUE"
	refused '\nOPTIONS="--trigger crash\nMAX_FILES=1\n' 'x.conf:2: the quote " is never closed'
	refused 'OPTIONS="\n"\nMAX_FILES=ten\n' "x.conf:3: 'ten' is not a number"
	refused 'MIN_INTERVAL=10\n' 'x.conf:1: ' 'units'
	refused '\xff\xfeO\0P\0' 'x.conf:1: ' UTF-16
	refused 'OPTIONS=--triger crash\n' 'unrecognized option' 'x.conf:1: OPTIONS'
}

@test "service: it does not start with no trigger by accident" {
	refused '#OPTIONS=--trigger crash\n' 'has no OPTIONS'
	refused 'OPTION=--trigger crash\n' 'x.conf:1: OPTION is no setting' 'has no OPTIONS'
	refused 'OPTIONS=\xe2\x80\x93trigger crash\n' 'is not an option' 'x.conf:1: OPTIONS'
	refused 'OPTIONS=--trigger crash\nOPTIONS=--buffer 1M\n' 'x.conf:2: ' 'triggers of line 1'
}

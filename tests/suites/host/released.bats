#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What was written against a release keeps working. See tests/suites/released/README.md.
load traces

CHECKOUT=$BATS_TEST_DIRNAME/../../..
RELEASES=$CHECKOUT/tests/suites/released

# usage: assert_grown_from JSON_FILE <JSON
# An object may have gained keys, but a list has the same length and no value differs.
assert_grown_from() {
	jq -e --argjson now "$(cat)" '. as $was | all(paths; . as $path |
		[$was, $now | getpath($path) | (arrays | length), (objects | {}), scalars] |
		.[0] == .[1])' "$1"
}

# usage: options <USAGE
# A line for each option, which ends in "=" if it takes a value
options() {
	grep -oE -- '\[-[^]= ]+[= ]?' | cut -c2- | tr ' ' = |
		sed -E '/^-[^-=]+$/ { s/^-//; s/./-&\n/g }' | grep . | sort -u
}

@test "each command has every option that it had" {
	while read -r _ _ command usage; do
		ARGP_HELP_FMT=rmargin=999 ptcap "$command" --usage | options >now
		options <<<"$usage" | comm -23 - now | diff /dev/null -
	done < <(cat "$RELEASES"/*/usage)
	grep -x -- -o= now
}

@test "the commands exit as they did, for wrong usage and for a failure" {
	for command in check trim info extract; do
		run -2 ptcap "$command" --no-such-option
	done
	for command in record snapshot; do
		run -125 ptcap "$command" --no-such-option
	done
	run -2 ptcap no-such-command
	run -1 ptcap info no-such-file
	run -1 ptcap trim -o out no-such-file
	run -1 ptcap extract -o out no-such-file
}

@test "the verbs and the other constants of ptcap.h have the values that they had" {
	awk '{ print "_Static_assert(" $1 " == " $2 ", \"" $1 "\");" }' "$RELEASES"/*/constants >check.c
	grep PTCAP_VERB_FREEZE check.c
	cc -fsyntax-only -include "$CHECKOUT/module/uapi/ptcap.h" check.c
}

@test "ptcap.bpf.h has the functions that it had" {
	sed 's/.*/void *check_& = &;/' "$RELEASES"/*/bpf-functions | sort -u >check.c
	grep ptcap_freeze check.c
	clang -fsyntax-only -target bpf -I/usr/include/x86_64-linux-gnu -I"$CHECKOUT/module/uapi" \
		-include "$CHECKOUT/userspace/probes/bpf/ptcap.bpf.h" check.c
}

@test "the files of each release are read whole, and give the JSON that they gave" {
	for file in "$RELEASES"/*/{streaming,snapshots}.data; do
		ptcap info --json "$file" 2>warnings | assert_grown_from "${file%.data}.json"
		diff /dev/null warnings
		rm -rf streams
		ptcap extract -o streams "$file"
		(cd streams && sha256sum --check --quiet "${file%.data}.sha256")
		[[ $file != *streaming* ]] || assert_grown_from "${file%.data}.trace.json" <streams/trace.json
	done
}

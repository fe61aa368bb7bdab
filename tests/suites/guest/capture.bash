# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Judging the files of record and snapshot. All of it runs natively.
load guest
load counts

# usage: info FILE JQ_FILTER
# Succeeds if the filter holds for what "ptcap info --json" prints.
info() {
	local json

	json=$(ptcap info --json "$1") || return
	jq -e "$2" <<<"$json" >/dev/null || { echo "not true: $2"$'\n'"$json" >&2 && return 1; }
}

# usage: build_id FILE
build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# usage: total_calls COUNTS_FILE
total_calls() {
	awk '/^counted_(even|odd) / { sum += $2 } END { print sum }' "$1"
}

# usage: stretches FILE CALLS [PERF]
# For one thread's trace: "FIRST END" for each unbroken stretch of its CALLS calls.
stretches() (
	set -o pipefail
	decode_calls "$1" "${3-}" 2>/dev/null | "$BATS_TEST_DIRNAME/stretches" "$2"
)

# usage: assert_exact_or_gaps FILE COUNTS_FILE [PERF]
# Hardware that misbehaves may lose calls, but only in gaps that both ptcap and perf report.
assert_exact_or_gaps() {
	local errors

	if [ -z "$LAB_MISBEHAVE" ] || info "$1" '.gaps == []' 2>/dev/null; then
		info "$1" '.gaps == []' && assert_exact_counts "$@"
		return
	fi
	errors=$(decode_errors "$1" "${3-}" 2>/dev/null)
	[ -n "$errors" ] || { echo "perf reports none of the gaps in $1" >&2 && return 1; }
	if grep -v 'Overflow packet\|Lost trace data' <<<"$errors" >&2; then
		return 1
	fi
	decoded_counts "$1" "${3-}" 2>/dev/null | LC_ALL=C join - <(LC_ALL=C sort "$2") |
		awk '$2 > $3 { print "decoded too often: " $0; bad = 1 } END { exit bad || !NR }'
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests of the commands that read files. Each starts in an empty directory.
bats_require_minimum_version 1.8.0

BUILD=$(dirname "$(command -v ptcap)")
PATH=$BUILD/tools:$PATH
REAL=${PTCAP_TRACES-$BATS_TEST_DIRNAME/../../../../shared/traces}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

need_real_traces() {
	[ -d "$REAL" ] || skip "there is no $REAL"
}

# window FILE FROM TO
window() {
	dd if="$1" iflag=skip_bytes,count_bytes skip="$2" count=$(($3 - $2)) bs=64K status=none
}

# psb FILE N: the offset of its PSB number N, counting from 0
psb() {
	ptpackets "$1" | awk -v n="$2" '$1 == "psb" && seen++ == n { print $2 }'
}

size() {
	stat -c %s "$1"
}

# patch_bytes FILE OFFSET BYTES, which may have printf's escapes
patch_bytes() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# info_is FILE FILTER EXPECTED
info_is() {
	local json

	json=$(ptcap info --json "$1")
	diff <(jq -c "$2" <<<"$json") <(echo "$3")
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of triggers, windows and call stacks share. All of it runs natively.

# usage: snapshots JQ_FILTER [FILE]
# The filter's result for each snapshot.
snapshots() (
	set -o pipefail
	ptcap info --json "${2-perf.data}" | jq -r ".snapshots[] | $1"
)

# usage: assert_fired SPEC TID
# perf.data has one snapshot, which that trigger took in that thread, and decodes without errors.
assert_fired() {
	diff <(echo "$1 $2") <(snapshots '"\(.trigger) \(.tid)"') &&
		diff /dev/null <(decode_errors perf.data)
}

# usage: last_instruction TID
# "FUNCTION insn: BYTES"
last_instruction() (
	set -o pipefail
	perf script -f -i perf.data --itrace=i1i -F tid,event,ip,sym,insn |
		awk -v tid="$1" '$1 == tid && $2 ~ /^instructions/' | tail -n 1 | xargs | cut -d ' ' -f 4-
)

# usage: compile_bpf SOURCE OBJECT
compile_bpf() {
	clang -O2 -g -Wall -Werror -target bpf -I/usr/include/x86_64-linux-gnu \
		-I"$BATS_TEST_DIRNAME/../../../userspace/probes/bpf" -c "$1" -o "$2"
}

# usage: assert_followed FUNC COMMAND...
# COMMAND makes one slow call of FUNC, leaves the others in time, and prints its counts. It must
# behave as it does untraced, slow: must fire once, and the window must hold just those calls.
assert_followed() {
	local spec=slow:700ms:$1

	guest ptcap snapshot --trigger "$spec" --max-snapshots 0 -- "${@:2}" >slow.out
	diff <(echo "$spec true") <(snapshots '"\(.trigger) \(.duration_ns >= 750e6)"')
	diff /dev/null <(decode_errors perf.data | grep -v 'Overflow packet')
	# The rest at the end is longer than this, and the slow call is shorter.
	guest ptcap snapshot --window "$1" --trigger "stuck:1400ms:$1" -- "${@:2}" >counts
	[ "$(snapshots .trigger)" = exit ]
	assert_exact_counts perf.data counts
	diff counts slow.out
}

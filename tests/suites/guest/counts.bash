# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Compares what stock perf decodes with what a workload counted. All of it runs natively.
# PERF is perf (the default) or perf-6.1.

# usage: decode_with_binaries_in DIR
# For the rest of the test, in place of the build-ID cache that the run's tests share.
decode_with_binaries_in() {
	binaries=$PWD/$1
	# shellcheck disable=SC2317 # the functions below call it
	perf() { command perf --buildid-dir "$binaries" "$@"; }
}

# usage: decode_with_binaries_of USER
decode_with_binaries_of() {
	guest cp -r "/dev/shm/cache-$1" .
	decode_with_binaries_in "cache-$1"
}

# A caller may drop the status of what it reads from, so a failure of perf is also a line of output.
perf_failed() {
	echo "instruction trace error: perf itself has failed"
	return 1
}

# usage: decode_calls FILE [PERF]
# One line for each call, ending in the function called, and one for each decoder error.
decode_calls() {
	"${2:-perf}" script -f -i "$1" --itrace=ce -F ip,addr,sym || perf_failed
}

# usage: ... | count_calls [REGEX]
# "FUNCTION COUNT" for the functions that match, by default counted_*, sorted.
count_calls() {
	awk -v wanted="${1:-^counted_}" '/=>/ && $NF ~ wanted { calls[$NF]++ }
		END { for (name in calls) print name, calls[name] }' | LC_ALL=C sort
}

# usage: ... | count_getppid
# How often the kernel's own code for that system call ran.
count_getppid() {
	grep -c '_sys_getppid => .* __task_pid_nr_ns$'
}

# usage: ... | only_errors
only_errors() {
	awk '/instruction trace error/'
}

# usage: decoded_counts FILE [PERF [REGEX]]
decoded_counts() (
	set -o pipefail
	decode_calls "$1" "${2-}" | count_calls "${3-}" || perf_failed
)

# usage: decode_errors FILE [PERF]
# One line for each error, lost data and overflows included.
decode_errors() (
	set -o pipefail
	"${2:-perf}" script -f -i "$1" --itrace=e | only_errors || perf_failed
)

# usage: assert_exact_counts FILE COUNTS_FILE [PERF]
# No decoder errors, and exactly the calls of COUNTS_FILE's "counted_NAME COUNT" lines.
assert_exact_counts() {
	local calls expected errors decoded

	expected=$(grep '^counted_' "$2" | LC_ALL=C sort)
	[ -n "$expected" ] || { echo "$2 has no counts" >&2 && return 1; }
	calls=$(mktemp)
	decode_calls "$1" "${3-}" >"$calls" || { echo "perf cannot read $1" >&2 && return 1; }
	errors=$(only_errors <"$calls")
	decoded=$(count_calls <"$calls")
	rm "$calls"
	[ -n "$errors" ] || [ "$decoded" != "$expected" ] || return 0
	echo "$1 does not decode to the counts in $2 (<: counted, >: decoded)" >&2
	diff <(echo "$expected") <(echo "$decoded") >&2
	head -n 10 <<<"$errors" >&2
	return 1
}

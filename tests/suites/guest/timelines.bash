# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # the guest expands its scripts
# Judging timelines. All of it runs natively.

# usage: nested JSON
# "TID DEPTH STEPS NAME" for each call in order, where STEPS counts the step_ functions among its
# callers. Fails if calls overlap without nesting.
nested() (
	set -o pipefail
	jq -r '.traceEvents[] | select(.ph == "X") |
		"\(.tid) \(.ts * 1000 | round) \(.dur * 1000 | round) \(.name)"' "$1" |
		sort -s -k1,1n -k2,2n -k3,3nr | awk '
		$1 != tid { tid = $1; depth = 0 }
		{
			while (depth && ends[depth] <= $2) depth--
			if (depth && $2 + $3 > ends[depth]) { print "overlaps:", $0 >"/dev/stderr"; exit 1 }
			name = $0
			sub(/^[^ ]+ [^ ]+ [^ ]+ (main\.)?/, "", name)
			print tid, depth, steps[depth] + 0, name
			depth++
			ends[depth] = $2 + $3
			steps[depth] = steps[depth - 1] + (name ~ /^step_[a-z_]*$/)
		}'
)

# From "STACK DEPTH NAME", one line for each outermost call, with all that it called
walks() {
	sort -s -k1,1n | awk '{ printf "%s%s:%s", $2 || NR == 1 ? " " : "\n ", $2, $3 } END { print "" }' |
		sort
}

# usage: assert_timeline_is_log FILE LOG
# No call is missing, doubled or under the wrong caller, and what lies between stays shallow.
assert_timeline_is_log() {
	(($(wc -l <"$2") > 100))
	ptcap timeline --all --min-duration 0ns -o timeline.json "$1"
	nested timeline.json >nested.txt
	walks <"$2" >logged.txt
	awk 'NR == FNR { logged[$3]; next } $4 in logged { print $1, $3, $4 }' "$2" nested.txt |
		walks >shown.txt
	cmp logged.txt shown.txt
	awk 'NR == FNR { logged[$3]; next }
		$4 in logged && $2 > 3 * $3 + 16 { print "too deep:", $0; exit 1 }' "$2" nested.txt
}

# usage: callers_of NAME [FILE]
# "COUNT CALLER" for the calls of that function
callers_of() {
	ptcap timeline --all --min-duration 0ns -o timeline.json "${2-perf.data}" &&
		nested timeline.json | awk -v name="$1" '
			{ depth = $2; sub(/^[^ ]+ [^ ]+ [^ ]+ /, ""); names[depth] = $0 }
			$0 == name { calls[names[depth - 1]]++ }
			END { for (caller in calls) print calls[caller], caller }' | LC_ALL=C sort -k2
}

# usage: report JQ_FILTER [ARGUMENT...]
# Succeeds if the filter holds for what "ptcap report --json" prints.
report() {
	local json

	json=$(ptcap report --json "${@:2}") || return
	jq -e "$1" <<<"$json" >/dev/null ||
		{ echo "not true: $1" && ptcap report "${@:2}" && return 1; } >&2
}

# usage: report_by_each_perf JQ_FILTER [ARGUMENT...]
report_by_each_perf() {
	PTCAP_PERF=perf-6.1 report "$@" && report "$@"
}

# usage: capture_series OPTION... -- COMMAND...
# Takes a snapshot for each hit. COMMAND can read a line of its input for each that has been taken.
capture_series() {
	guest_sh 'fifo=$(mktemp -u -p /dev/shm) && mkfifo $fifo
		ptcap snapshot --max-snapshots 0 '"$(printf '%q ' "$@")"' <>$fifo 2>&1 >output |
			while read -r line; do
				echo "$line" >&2
				[[ $line != "ptcap: snapshot "* ]] || echo 1<>$fifo
			done'
}

# usage: answers [FILE]
# One line for each snapshot: its number, then the first three lines of its report.
answers() {
	local file=${1-perf.data} number

	for number in $(seq "$(ptcap info --json "$file" | jq '.snapshots | length')"); do
		ptcap report --snapshot "$number" "$file" >"report.$number" || return
		echo "$number $(head -n 3 "report.$number" | tr '\n' ' ')"
	done
}

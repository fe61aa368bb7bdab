#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What reports and timelines show is true, for programs that could mislead them.
# To keep the files of a seed that fails: tests/suites/truth/run SEED SEED
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load capture
load timelines

PARTS_ADD_UP='.duration_ns == ([.running_ns, .kernel_ns, .sleeping_ns, .preempted_ns, .suspended_ns,
	.gap_ns, .unexplained_ns] | add) and .tree[0].total_ns == .duration_ns'

teardown() {
	guest labctl misbehave "${LAB_MISBEHAVE:-none}"
}

# usage: assert_seeds SEED...
assert_seeds() {
	GUEST_TIMEOUT=7200 guest truth-scenario "$@"
	truth-judge "$@"
}

@test "truth: in a few scenarios, what is shown is what the workload logged" {
	assert_seeds 1 3 6
}

# bats test_tags=slow
@test "truth: in 200 scenarios, what is shown is what the workload logged" {
	local first status=0

	for first in {1..200..20}; do
		assert_seeds $(seq "$first" $((first + 19))) || status=1
	done
	((status == 0))
}

@test "truth: a crash shows how it got there" {
	capture_series --trigger crash -- sh -c \
		'for mode in smash null runaway; do misleading $mode; read -r _; done'
	report_by_each_perf '.cause | test("^SIGSEGV: read_field returned to 0x424242424242 .misleading.c:")' \
		--snapshot 1
	report_by_each_perf '.threads[0] | .stack[:3] == ["read_field", "run_smash", "main"] and
		(.frames[1].source | test("misleading.c:[0-9]+$")) and
		([.last_calls[-6:][].name] - ["getppid", "run_smash"] | length == 4)' --snapshot 1
	report_by_each_perf '(.cause | test("^SIGSEGV: dispatch called 0 ")) and
		.threads[0].stack[:3] == ["dispatch", "run_null", "main"]' --snapshot 2

	for perf in perf perf-6.1; do
		PTCAP_PERF=$perf run -0 ptcap report --snapshot 3
		[[ $output == *'these 2 call each other'*' run_runaway '* && $output != *Self* ]]
	done
}

@test "truth: a gap lasts as long as the trace is missing" {
	local perf

	guest_sh 'labctl misbehave overflow:3; ptcap record --lossless -- misleading spin'
	for perf in perf perf-6.1; do
		PTCAP_PERF=$perf report "(.gaps | length == 1) and (.gap_ns - $(
			$perf script -f --itrace=be --ns -F time,flags 2>/dev/null | grep -A 1 Overflow |
				awk '/Overflow/ { start = $7 } /tr strt/ { sum += $1 - start }
					END { printf "%.0f", sum * 1e9 }'
		) | fabs) < .gaps[0].calls * .resolution_ns"
	done
}

# bats test_tags=slow
@test "truth: callers that an overflow hides are unknown, and are not compared" {
	guest labctl misbehave overflow:3
	capture_series --trigger slow:300ms:handle -- misleading walk
	report_by_each_perf "$PARTS_ADD_UP"' and (.tree | any(.name == "[unknown caller]")) and
		([.tree[] | select(.depth == 1 and .file).name] == ["walk"]) and
		(.differences | map(.name) == ["walk"])' --full
}

# bats test_tags=slow
@test "truth: a file that follows another has no gap where its call wakes on an idle CPU" {
	local files

	capture_series --switch-output --trigger slow:300ms:handle -- misleading migrate
	files=(perf.data.*)
	report_by_each_perf '.gaps == [] and (.cause | test("slept in usleep, from look_up_host"))' \
		"${files[1]}"
}

# bats test_tags=slow
@test "truth: preemption at any point of a call is part of its time" {
	local number

	guest ptcap snapshot --max-snapshots 3 --trigger slow:300ms:handle -- misleading preempted
	for number in $(seq "$(ptcap info --json perf.data | jq '.snapshots | length')"); do
		report_by_each_perf "$PARTS_ADD_UP"' and .preempted_ns > 3e8 and
			.duration_ns == '"$(ptcap info --json perf.data | jq ".snapshots[$number - 1].duration_ns")" \
			--snapshot "$number"
	done
}

# bats test_tags=slow
@test "truth: a goroutine's call is not mixed up with its twins'" {
	capture_series --buffer 16M --trigger slow:300ms:main.handle -- stalling-go twins
	report_by_each_perf "$PARTS_ADD_UP"' and .suspended_ns > 4e8 and .ordinary_twins > 0 and
		(.ordinary_calls == 0 or .ordinary_p10_ns >= 2e7) and (.cause | test("from main.query"))'
	ptcap report | grep 'cannot be told from others'
}

@test "truth: namesakes are kept apart, and long names lose their template arguments" {
	cat >twin.c <<-END
		static __attribute__((noipa)) void flush(void) {}
		void NAME(void) { for (int i = 0; i < COUNT; i++) flush(); }
	END
	cc -O1 -c -DNAME=first -DCOUNT=10 -o first.o twin.c
	cc -O1 -c -DNAME=second -DCOUNT=15 -o second.o twin.c
	cc -static -o twins first.o second.o -x c - <<<'void first(), second(); int main() { first(); second(); }'
	guest ptcap record --lossless -- sh -c './twins; exec stalling-cc names'
	report_by_each_perf '.functions | map(select(.name | test("^flush@0x")).calls) | sort == [10, 15]'
	report_by_each_perf '.functions | map({ (.name): .calls }) | add |
		.["store(int)"] == 10 and .["store(char const*)"] == 15'
	report '[.functions[].name | select(test("^__GI_|@GLIBC|^cfree$"))] == []'
	ptcap timeline -o out.json --min-duration 0ns
	grep -F '"name":"store(int)"' out.json
}

# bats test_tags=slow
@test "truth: code that may not be what ran is doubtful" {
	capture_series --jit -- misleading rewritten
	report_by_each_perf '[.functions[].name | select(test("_record"))] == ["drop_record [doubtful]"]' --all

	cc -Wl,--build-id=none -o nameless -x c - <<<'int main(void) { return 0; }'
	guest perf record -q -e intel_pt//u --no-bpf-event --no-buildid-mmap -- ./nameless
	run -0 --separate-stderr ptcap report
	[[ $stderr == *"no build ID for $PWD/nameless, so its calls are doubtful"* ]]
}

@test "truth: a vDSO that the cache lacks is a gap, and is named" {
	local perf

	guest ptcap record --lossless -- truth-threads clock
	mkdir elsewhere
	cp -a perf.data "$PERF_BUILDID_DIR" elsewhere/
	find elsewhere/.debug -type f -name vdso -delete
	for perf in perf perf-6.1; do
		PTCAP_PERF=$perf PERF_BUILDID_DIR=$PWD/elsewhere/.debug run -0 --separate-stderr \
			ptcap report --json elsewhere/perf.data
		[[ $stderr == *'[vdso] is missing or is another build'* ]]
		jq -e '.gaps | any(.name == "[gap: missing binary]")' <<<"$output"
	done
}

@test "truth: a vDSO with no build ID decodes on the kernel that ran it, and is a gap on another" {
	guest_sh 'export PERF_BUILDID_DIR=$PWD/empty
		ptcap record -N --lossless -- truth-threads clock
		ptcap report &>same-kernel
		setarch --uname-2.6 ptcap report &>other-kernel'
	run ! grep 'missing' same-kernel
	grep -F '[gap: missing binary]' other-kernel
}

# bats test_tags=slow
@test "truth: deep recursion is folded, in the report and the picture" {
	guest ptcap record --lossless -- misleading deep
	report_by_each_perf '.tree | any(.name == "[recursion]") and any(.name == "wait_at_bottom")'
	ptcap timeline -o out.svg
	grep -F '<title>wait_at_bottom' out.svg
	grep -F '<title>[recursion]' out.svg
	(($(sed -n 's/^<svg.* height="\([0-9]*\)".*/\1/p' out.svg) < 2000))
}

# bats test_tags=slow
@test "truth: perf's own files, per thread, piped and with other events" {
	local file perf

	# An older perf cannot read the files of a newer one, so each decodes its own.
	for perf in perf-6.1 perf; do
		guest_sh "perf=$perf"'
			options="-q --no-bpf-event $([ $perf = perf-6.1 ] || echo --no-buildid-mmap)"
			record() { $perf record $options "$@" -- misleading spin; }
			record --per-thread -T -e intel_pt//u -o thread.data
			record -e intel_pt//u -e cpu-clock:u -o mixed.data
			record -e intel_pt//u -e cpu-clock:u -o - >piped.data
			record --per-thread -T -e intel_pt//u -o - >piped-thread.data
			record --per-thread -e intel_pt//u -o timeless.data'
		"$perf" evlist -f -i mixed.data | grep cpu-clock
		for file in thread mixed piped piped-thread; do
			# perf 6.1 gives up on its own pipe form, and says that it cannot be relied on.
			[[ $perf != perf-6.1 || $file != piped* ]] || continue
			PTCAP_PERF=$perf report '.functions | any(.name == "run_spin" and .calls == 1)' "$file.data"
		done
	done
	run -1 ptcap report timeless.data
	[[ $output == *"have no times"*"'perf record -T'" ]]
}

# bats test_tags=slow
@test "truth: Debian's Python and a Go program decode whole, though they lie below 4 GiB" {
	guest_sh 'ptcap record --lossless -o go.data -- truth-goroutines 1 >/dev/null
		ptcap record --lossless -o python.data -- python3 -S -c "import time
for i in range(3000): time.time()"'
	report_by_each_perf '.gaps == []' go.data
	report_by_each_perf '.gaps == []' python.data
}

# bats test_tags=slow
@test "truth: one thread of Node is one track" {
	capture_series --jit --buffer 32M -- node -e '
		function score(n) { let s = 0; for (let i = 0; i < n; i++) s += Math.sqrt(i) | 0; return s; }
		for (const n of [10, 300000, 10.5, "20"]) try { score(n); throw n; } catch {}
		process.kill(process.ppid, "SIGUSR2");
		require("fs").readSync(0, Buffer.alloc(1));'
	for perf in perf perf-6.1; do
		PTCAP_PERF=$perf ptcap timeline --all -o out.json
		grep -q '"name":"node [0-9]*"' out.json
		run -1 grep -c ', stack [0-9]' out.json
	done
}

# bats test_tags=slow
@test "truth: extract gives the range of an address filter" {
	local start size

	cc -O1 -no-pie -o filtered -x c - <<<'__attribute__((noipa)) void outer(void) {} int main() { outer(); }'
	read -r start size _ < <(nm -S filtered | grep -w outer)
	guest ptcap record --filter 'filter outer @ ./filtered' -- ./filtered
	ptcap extract -o raw perf.data
	[ "$(jq -r '.addr_filter[] | "\(.action) \(.addr_a) \(.addr_b)"' raw/trace.json)" = \
		"$(printf 'filter %#x %#x' $((0x$start)) $((0x$start + 0x$size - 1)))" ]
}

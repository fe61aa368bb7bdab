#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap@.service under systemd, as docs/service.md sets it up.
# bats file_tags=slow
load capture
load triggers

# usage: under_systemd SCRIPT
under_systemd() {
	make -s -C "$BATS_TEST_DIRNAME/../../.." install-service PREFIX=/opt/lab/stage DESTDIR="$PWD/root"
	cp "$BATS_TEST_DIRNAME/$1" .
	lab_run --systemd --timeout 3000 -- "./$1"
}

@test "unit: it watches Debian's Redis through a restart and a replaced binary" {
	under_systemd watch-redis
	cat journal

	[ "$(<result)" = success ]
	mapfile -t written < <(sed -n 's|^ptcap: snapshot .*slow:.*, to .*/||p' journal)
	[ "${#written[@]}" = 4 ]
	diff <(printf '%s\n' "${written[@]:1}") <(cd state && printf '%s\n' perf.data.*[0-9])
	[ ! -e "state/${written[0]}.txt" ]
	for file in "${written[@]:1}"; do
		grep -w dictRelease "state/$file.txt"
	done
	# The first that is kept ran the build that is gone.
	decode_with_binaries_in state/.debug
	for file in "${written[@]:1}"; do
		[ "$(snapshots .complete "state/$file")" = true ]
		# The set has so many members, and Redis frees other strings in the same way.
		read -r _ calls < <(decoded_counts "state/$file" perf '^dictSdsDestructor$')
		((calls >= 600))
	done
	[ "$(grep -l redisCommandTable state/.debug/ptcap/*/elf | wc -l)" = 2 ]
}

@test "unit: a slow request to PostgreSQL or Redis among hundreds is in the directory's report" {
	under_systemd watch-databases
	cat ./*.journal
	export PERF_BUILDID_DIR=$PWD/none

	grep -E 'snapshot .* times the usual.*the slow one' database.journal
	ptcap report database
	ptcap report --json database | jq -e '.groups | max_by(.max_ns) | (.cause | contains("epoll_wait")) and
		(.snapshots[0] | .wall_time and (.values.arg1 | contains("the slow one")))'
	ptcap report redis-server
	ptcap report --json redis-server | jq -e '.groups | max_by(.max_ns) | .cause | test("dict|free|Set")'
}

@test "unit: two units watch Redis and PostgreSQL through restarts, and each has only its own" {
	under_systemd watch-two
	cat ./*.journal

	for pair in database:postgres:pg_sleep redis-server:redis-server:dictRelease; do
		IFS=: read -r service program cause <<<"$pair"
		files=("$service"/perf.data.*[0-9])
		[ "${#files[@]}" = 2 ]
		[ "$(for file in "${files[@]}"; do snapshots .pid "$file"; done | sort -u | wc -l)" = 2 ]
		decode_with_binaries_in "$service/.debug"
		for file in "${files[@]}"; do
			[ "$(snapshots .complete "$file")" = true ]
			ptcap report --full "$file" | grep -w "$cause"
			perf script -i "$file" --no-itrace --show-mmap-events >mappings
			[ "$(grep -oE 'bin/(postgres|redis)' mappings | sort -u)" = "bin/${program%-*}" ]
		done
	done
}

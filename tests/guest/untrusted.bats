#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Files that a target names or controls can neither hang the reader nor lead it astray.
# shellcheck disable=SC2016 # the guest expands its scripts
load capture

# bats test_tags=kernels
@test "cache: a target's name for its file is no part of the path of the copy" {
	mkdir -p above/cache
	guest_sh 'PERF_BUILDID_DIR=$PWD/above/cache ptcap record -- setpriv --reuid 65534 \
		from-memory x/../../outside /bin/sleep 1'
	[ "$(ls -A above)" = cache ]
	cmp /bin/sleep "above/cache/ptcap/$(build_id /bin/sleep)/elf"
}

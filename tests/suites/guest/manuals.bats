#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The module's manuals name what it has in sysfs.
load guest

CHECKOUT=$BATS_TEST_DIRNAME/../../..

@test "manuals: the ABI page names every file of both PMUs, and ptcap(4) every term" {
	# Without the files that the kernel gives every PMU
	run -0 guest find "$PMU/" "${PMU}_control/" -name power -prune -o -type f \
		! -name uevent ! -name perf_event_mux_interval_ms -print
	((${#lines[@]} > 40))
	for file in "${lines[@]}"; do
		echo "$file"
		grep -qw "${file##*/}" "$CHECKOUT/docs/sysfs-bus-event_source-devices-ptcap"
		[[ $file != */format/* ]] || grep -qF "*${file##*/}*" "$CHECKOUT/man/ptcap.4.scd"
	done
}

@test "manuals: the module has the reader's version" {
	[ "ptcap $(guest cat /sys/module/ptcap/version)" = "$(ptcap --version)" ]
}

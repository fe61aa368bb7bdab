#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What record and snapshot do before they need a PMU.
load traces

# usage: refused PATTERN ARGUMENT...
refused() {
	run -125 ptcap "${@:2}"
	# shellcheck disable=SC2053 # it is a pattern
	[[ $output == *$1* ]]
	[ -z "$(ls -A)" ]
}

@test "a bad value is named, with what would do" {
	refused "--buffer: '4X' is not a size*K, M" record --buffer 4X touch ran
	refused 'from 8 KiB to 2 GiB' record --buffer 3G touch ran
	refused 'from 8 KiB to 2 GiB' record -m,0 touch ran
	refused 'after a comma, as in -m,16' record -m 16 touch ran
	refused "-C: '1-' is not a list" record -C 1- touch ran
	refused 'there is no process 4194000' record -p 4194000
	refused "'cycles' is not an event such as ptcap//u" record -e cycles touch ran
	refused 'descriptor 77 is not open for writing' record --ready-fd 77 touch ran
	refused 'needs one of the units' record --lossless --hold-timeout 5 touch ran
	refused 'between 1ms and 24h' record --lossless --hold-timeout 25h touch ran
	refused 'is for --lossless' record --hold-timeout ' 5 S ' touch ran
	refused "--max-snapshots: '-1' is not a number" snapshot --max-snapshots -1 touch ran
	refused 'unrecognized option' record --trigger crash touch ran
}

@test "options that cannot go together are refused with the reason" {
	refused 'nothing to trace' record
	refused 'choose one' record -a -p $$
	refused 'for a command, -p or -G' record --lossless -a
	refused 'cannot hold the kernel' record -e ptcap//uk --lossless touch ran
	refused 'is for --lossless' record --hold-timeout 1s touch ran
	refused "--trigger needs ptcap's driver" snapshot --trigger crash -e intel_pt//u touch ran
	refused "--window needs ptcap's driver" record -e intel_pt//u --window main touch ran
	refused 'makes files' snapshot --switch-output -o /dev/null touch ran
	# shellcheck disable=SC2016 # the inner shell's PID
	run -125 sh -c 'exec ptcap record --lossless -p $$'
	[[ $output == *"reader's own process"* ]]
}

@test "an output that cannot be written is refused before anything else" {
	refused 'cannot write no/such: No such file' record -o no/such touch ran
	refused '. is a directory' record -o . touch ran
	refused 'cannot write : No such file' record -o '' touch ran
}

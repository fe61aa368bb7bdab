# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of each way to install share. They run in the layer that in-layer makes.
bats_require_minimum_version 1.8.0
load ../guest/counts

CHECKOUT=$BATS_TEST_DIRNAME/../../..
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$CHECKOUT/dkms.conf")

release() {
	cat "/opt/lab/kernels/$1/release"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# Without the lab's own ptcap
	PATH=/usr/local/bin:/usr/bin:/usr/sbin:$BATS_LIBEXEC
}

# usage: leftovers [ROOT]
# Every file of ours, and every mention in a list of modules
leftovers() {
	find "$LAYER" -iname '*ptcap*' ! -type c
	grep -ls ptcap "${1-}"/lib/modules/*/modules.dep || true
}

# The guest's vDSO is in this cache.
use_guests_binaries() {
	printf '[buildid]\ndir = %s\n' "$PWD/.debug" >~/.perfconfig
}

# usage: assert_reports_counts READER
# The reader finds its plug-in for perf where that was installed.
assert_reports_counts() {
	PERF_BUILDID_DIR=$PWD/.debug "$1" report --json |
		jq -r '.functions[] | select(.name | startswith("counted_")) | "\(.name) \(.calls)"' |
		LC_ALL=C sort | diff - <(LC_ALL=C sort counts)
}

# usage: assert_captures SERIES READER
# Boots that kernel with the files that are installed here, in place of the lab's.
assert_captures() {
	local release

	release=$(release "$1")
	tar -cf installed.tar "$2" /usr/lib/modules/"$release"/{modules.{dep,softdep}*,updates} 2>/dev/null
	"$CHECKOUT/tests/lab/run" --kernel "$1" --timeout 600 -- sh -ec "
		rmmod ptcap
		rm /etc/modprobe.d/lab.conf
		tar -xf installed.tar -C /
		modprobe -v ptcap >loaded
		cat /sys/module/ptcap/version >version
		$2 record -- counting recursion >counts" 3>&-
	grep "^insmod /lib/modules/$release/updates/dkms/ptcap.ko" loaded
	[ "$(<version)" = "$VERSION" ]
	use_guests_binaries
	assert_exact_counts perf.data counts
	assert_reports_counts "$2"
}

# usage: fake_kernel ROOT RELEASE [MISSING_OPTION]
# Its headers have only what the module cannot do without, and a build against them fails.
fake_kernel() {
	local headers=$1/lib/modules/$2/build

	mkdir -p "$headers/include"
	touch "$headers/Makefile"
	printf 'CONFIG_%s=y\n' PERF_EVENTS CPU_SUP_INTEL PREEMPT_RT |
		sed "s/^CONFIG_${3-}=y/# CONFIG_${3-} is not set/" >"$headers/.config"
}

# usage: assert_skips ROOT STATUS [COMMAND THAT ENTERS ROOT...]
# DKMS exits with STATUS when it skips a kernel, and with 10 when it tries to build and fails.
assert_skips() {
	local root=$1 skipped=$2 kernel

	shift 2
	for kernel in 5.9.0-1-amd64 6.1.0-no-{PERF_EVENTS,CPU_SUP_INTEL}; do
		fake_kernel "$root" "$kernel" "${kernel#*-no-}"
		run "-$skipped" "$@" dkms build "ptcap/$VERSION" -k "$kernel"
	done
	"$@" /etc/kernel/header_postinst.d/dkms "$kernel"
	"$@" /etc/kernel/postinst.d/dkms "$kernel"
	[[ $("$@" dkms status ptcap -k "$kernel") != *"$kernel"* ]]

	fake_kernel "$root" 5.10.0-tried
	run -10 "$@" dkms build "ptcap/$VERSION" -k 5.10.0-tried
	rm -r "$root"/lib/modules/{5.9.0-1-amd64,6.1.0-no-*,5.10.0-tried}
}

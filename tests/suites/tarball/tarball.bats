#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The tarball, from unpacking it to removing what it installed: the tests depend on their order.
# Debian 11 stands in for RHEL 9 and Ubuntu 22.04.
# shellcheck disable=SC2016 # the guest expands the scripts
load ../packages/installed

UNPACKED=$BATS_FILE_TMPDIR/ptcap-$VERSION-x86_64
OLD=/tmp/old-root
READER=$OLD/usr/local/bin/ptcap

setup_file() {
	tar -xf "/run/lab/build/dist/${UNPACKED##*/}.tar.xz" -C "$BATS_FILE_TMPDIR"
	mkdir "$OLD" "$LAYER"{,.work}/old
	busybox mount -t overlay overlay "$OLD" \
		-o "lowerdir=/run/lab/old-root,upperdir=$LAYER/old,workdir=$LAYER.work/old,userxattr"
	mkdir -p "$OLD$BATS_RUN_TMPDIR"
}

old() {
	"$BATS_TEST_DIRNAME/in-old-root" "$OLD" "$BATS_RUN_TMPDIR" "$@"
}

# usage: in_old_guest KERNEL SCRIPT
# Runs SCRIPT in a guest whose programs and libraries are all Debian 11's.
in_old_guest() {
	cp "$BATS_TEST_DIRNAME/in-old-root" .
	"$CHECKOUT/tests/lab/run" --kernel "$1" --timeout 600 --ro "$OLD" -- \
		./in-old-root "$OLD" "$BATS_RUN_TMPDIR" bash -ec "$2" 3>&-
	use_guests_binaries
}

# usage: build_workload NAME
build_workload() {
	cp -r "$CHECKOUT/tests/programs/workloads" "$CHECKOUT/module/uapi" .
	install -D -t sys /usr/include/x86_64-linux-gnu/sys/sdt*.h
	old cc -D_GNU_SOURCE -I. -O1 -fno-inline -pthread -o "$1" "workloads/$1.c"
}

# usage: at_most LIMIT VERSION
at_most() {
	dpkg --compare-versions "${2:?}" le "$1"
}

version_of() {
	old dpkg-query -W -f '${source:Upstream-Version}' "$1" | cut -d. -f1,2
}

@test "the root that built the reader has at most glibc 2.34, Linux 5.14's headers and DKMS 2.8" {
	at_most 2.34 "$(version_of libc6-dev)"
	at_most 5.14 "$(version_of linux-libc-dev)"
	[ "$(version_of dkms)" = 2.8 ]
}

@test "nothing needs a newer glibc than 2.34, or a library that RHEL 9 or Ubuntu 22.04 lacks" {
	local file everywhere='^lib(c.so.6|dw.so.1|elf.so.1|pthread.so.0|systemd.so.0|z.so.1)$'

	for file in "$UNPACKED"/build/{ptcap,ptcap-dlfilter.so,lib/libptcap.so.0}; do
		at_most 2.34 "$(readelf -V "$file" | grep -oP 'GLIBC_\K[\d.]+' | sort -V | tail -n 1)"
		objdump -p "$file" | awk '$1 == "NEEDED" { print $2 }' >needed
		grep -x libc.so.6 needed
		run -1 grep -vE "$everywhere|^ld-linux-x86-64.so.2$" needed
	done
}

@test "without kernel headers, the tarball says what to install" {
	run -2 old make -s -C "$UNPACKED" install-module KERNELS=
	[[ $output == *'apt install dkms linux-headers-amd64'* ]]
	touch "$OLD/etc/redhat-release"
	run -2 old make -s -C "$UNPACKED" install-module KERNELS=
	rm "$OLD/etc/redhat-release"
	[[ $output == *'dnf install dkms kernel-devel'* ]]
}

@test "one command installs it all with DKMS 2.8, passing over a kernel that cannot have the module" {
	fake_kernel "$OLD" 4.18.0-553.el8_10.x86_64
	run -0 old make -s -C "$UNPACKED" install
	[[ $output == *'Skipped Linux 4.18.0-553'*"'modprobe ptcap'"* ]]
	[ "$(old dkms status ptcap)" = "ptcap, $VERSION, $(release 5.10), x86_64: installed" ]
	[ "$(old ptcap --version)" = "ptcap $VERSION" ]
	diff -r "$CHECKOUT/module" "$OLD/usr/src/ptcap-$VERSION/module"
	ls "$OLD"/usr/local/{share/man/{man1/ptcap.1,man3/libptcap.3,man4/ptcap.4},include/ptcap{,.bpf}.h}
	grep ^ExecStart=/usr/local/bin/ptcap "$OLD/usr/local/lib/systemd/system/ptcap@.service"
}

@test "each static library has its licence installed, and its source named" {
	local package

	cd "$OLD/usr/local/share/doc/ptcap"
	cmp LICENSE "$CHECKOUT/LICENSE"
	for package in intel-processor-trace json-c libbpf libiberty zycore-c zydis; do
		grep -rqi copyright "licences/$package"
		grep -E "^$package +[0-9]" licences/README
	done
}

@test "DKMS 2.8 skips only a kernel that is too old or lacks an option, and its installation succeeds" {
	assert_skips "$OLD" 9 old
}

@test "modprobe loads what DKMS 2.8 built, and the reader captures, on 5.10" {
	build_workload counting
	in_old_guest 5.10 '
		rmmod ptcap
		modprobe -v ptcap >loaded
		ptcap record -- ./counting recursion >counts'
	grep "^insmod /lib/modules/$(release 5.10)/updates/dkms/ptcap.ko" loaded
	assert_exact_counts perf.data counts
}

# It has no tracefs, so that the reader mounts its own.
@test "on Debian 11's libraries, the reader records exactly, takes triggers and runs a command" {
	build_workload counting
	build_workload provoking
	cp /usr/bin/busybox .
	in_old_guest newest '
		./busybox umount /sys/kernel/tracing
		ptcap record -- ./counting recursion >counts
		ptcap snapshot -o call.data --trigger call:getppid \
			--on-snapshot "ls /proc/self/fd >descriptors" -- ./provoking getppid >tid 7</dev/null
		ptcap snapshot -o signal.data --trigger signal:segv -- ./provoking signal
		for name in call signal; do
			ptcap info --json $name.data >$name.json
		done'
	assert_exact_counts perf.data counts
	[ "$(jq -r '.snapshots[] | "\(.trigger) \(.tid)"' call.json)" = "call:getppid $(<tid)" ]
	[ "$(jq -r '.snapshots[].signal_name' signal.json)" = SIGSEGV ]
	[ "$(decoded_counts signal.data perf '^(fault|handler)$')" = 'fault 1' ]
	# The last is the directory that ls reads.
	[ "$(xargs <descriptors)" = '0 1 2 3' ]
	cp -r . "$BATS_FILE_TMPDIR/recorded"
}

@test "report finds its plug-in, which works in perf 6.1 and in the newest" {
	cd "$BATS_FILE_TMPDIR/recorded"
	PTCAP_PERF=perf-6.1 assert_reports_counts "$READER"
	assert_reports_counts "$READER"
}

@test "programs link with either library, against the old glibc and a new one" {
	local prefix=/usr/local library

	for library in libptcap.so libptcap.a; do
		old cc -o old "$prefix"/{share/doc/ptcap/examples/reader.c,"lib/$library"}
		cc -o new -I"$OLD$prefix/include" "$OLD$prefix"/{share/doc/ptcap/examples/reader.c,"lib/$library"}
	done
	old ldconfig -p | grep "=> $prefix/lib/libptcap.so.0"
}

@test "one command removes it all with DKMS 2.8" {
	[ -n "$(leftovers "$OLD")" ]
	old make -s -C "$UNPACKED" uninstall
	run -0 leftovers "$OLD"
	[ -z "$output" ]
}

@test "with DKMS 3 and the RHEL family's directories, it installs for a real-time kernel, and captures" {
	local where=(PREFIX=/usr LIB=lib64)

	make -s -C "$UNPACKED" install "${where[@]}" KERNELS="$(release rt)"
	[ -f /usr/lib64/libptcap.so ]
	assert_captures rt /usr/bin/ptcap
	make -s -C "$UNPACKED" uninstall "${where[@]}"
	run -0 leftovers
	[ -z "$output" ]
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The tests depend on their order. DKMS builds natively, and the guest gets its modules as files.
load ../packages/installed

# usage: install_release DIRECTORY
# Leaves the reader's package and the installed module there.
install_release() {
	dpkg --force-depends --install "$1"/ptcap_*.deb "$1"/ptcap-dkms_*.deb
	tar -cf "$1/module.tar" /usr/lib/modules/"$(release newest)"/{modules.{dep,softdep}*,updates}
}

@test "upgrade: the packages replace those of the last release, and DKMS keeps only the new module" {
	cd "$BATS_FILE_TMPDIR"
	mkdir source
	tar -xf /run/lab/build/release.tar -C source
	export DEB_BUILD_OPTIONS="noautodbgsym noopt"
	make -s -C source O="$PWD/old" deb
	make -s -C "$CHECKOUT" O="$PWD/new" deb
	for kernel in 6.1 6.12 rt; do
		rm "/lib/modules/$(release $kernel)/build" "/boot/vmlinuz-$(release $kernel)"
	done
	echo 'autoinstall_all_kernels=yes' >/etc/dkms/framework.conf.d/all.conf

	install_release old
	[ "$(dkms status ptcap)" = "ptcap/0.2.0, $(release newest), x86_64: installed" ]
	install_release new
	[ "$(dkms status ptcap)" = "ptcap/$VERSION, $(release newest), x86_64: installed" ]
	[ ! -e /usr/src/ptcap-0.2.0 ]
}

@test "upgrade: a running unit goes on, the changelog's steps renew it, and all its files open" {
	cd "$BATS_FILE_TMPDIR"
	cp "$BATS_TEST_DIRNAME/under-a-unit" .
	"$CHECKOUT/tests/lab/run" --systemd --timeout 3000 -- ./under-a-unit 3>&-
	cat journal

	[ "$(xargs <versions)" = "0.2.0 0.2.0 $VERSION" ]
	grep 'modprobe -r ptcap' journal
	files=(state/perf.data.*[0-9])
	[ "${#files[@]}" = 3 ]
	for file in "${files[@]}"; do
		/usr/bin/ptcap report "$file" | grep -w dictRelease
	done
	# Redis has lived through all of it.
	[ "$(for file in "${files[@]}"; do
		/usr/bin/ptcap info --json "$file" | jq '.snapshots[].pid'
	done | sort -u | wc -l)" = 1 ]
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Both ways to install ptcap, each from its first step to its last: the tests depend on their order.
# Everything is built and installed natively. Guests get the files, and load the module.
load installed

DEBS=$BATS_FILE_TMPDIR/debs

# usage: assert_builds_with_library CC_ARGUMENT...
# Makes the programs "shared" and "static".
assert_builds_with_library() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs libptcap)
	cc -Wall -Werror -o shared "$@" "${flags[@]}"
	cc -Wall -Werror -o static "$@" -Wl,-Bstatic "${flags[@]}" -Wl,-Bdynamic
	ldd shared | grep 'libptcap.so.0 => /'
	[[ $(ldd static) != *libptcap* ]]
}

@test "make install, from a clone of a git URL, leaves a working capture when the clone is gone" {
	git init -q --bare origin.git
	git -C "$CHECKOUT" --git-dir="$PWD/origin.git" --work-tree=. add -A
	git --git-dir=origin.git --work-tree="$CHECKOUT" -c user.name=Test \
		-c user.email=test@example.org commit -qm Test
	git clone -q "file://$PWD/origin.git" clone
	make -s -j"$(nproc)" -C clone install CFLAGS=-O0 KERNELS="$(release 6.1)"
	# Kept for the next tests, but not where it was
	mv clone "$BATS_FILE_TMPDIR/moved"

	[ "$(dkms status ptcap)" = "ptcap/$VERSION, $(release 6.1), x86_64: installed" ]
	[ "$(man -w 1 ptcap)" -ef /usr/local/share/man/man1/ptcap.1 ]
	[ "$(man -w 4 ptcap)" -ef /usr/local/share/man/man4/ptcap.4 ]
	assert_captures 6.1 /usr/local/bin/ptcap
}

@test "each link in the installed pages leads to an installed file" {
	local page link count=0

	cd /usr/local/share/doc/ptcap
	while IFS=: read -r page link; do
		echo "$page: $link"
		[ -e "$(dirname "$page")/${link#](}" ]
		count=$((count + 1))
	done < <(grep -rEo --include='*.md' '\]\([^)#]+' . | grep -v ://)
	((count > 50))
}

@test "the installed BPF example compiles against the installed header" {
	clang -O2 -g -Wall -Werror -target bpf -I/usr/include/x86_64-linux-gnu \
		-c /usr/local/share/doc/ptcap/examples/failed_call.bpf.c
	readelf -sW failed_call.bpf.o | grep -w ptcap_controls
}

@test "a program outside the checkout builds with pkg-config, and traces 3,000 runs" {
	mkdir library workloads
	cp "$CHECKOUT/tests/programs/library/client.c" library
	cp "$CHECKOUT"/tests/programs/workloads/{modes,named}.h workloads
	[ "$(man -w 3 libptcap)" -ef /usr/local/share/man/man3/libptcap.3 ]
	[ "$(pkg-config --modversion libptcap)" = "$VERSION" ]
	assert_builds_with_library -D_GNU_SOURCE library/client.c -lipt
	cp /usr/local/lib/libptcap.so.0 .
	run -0 "$CHECKOUT/tests/lab/run" --timeout 600 -- sh -ec 'LD_LIBRARY_PATH=. ./shared runs
		./static runs' 3>&-
	[ "${lines[*]}" = "3000 runs, each from a PSB 3000 runs, each from a PSB" ]
}

@test "make uninstall leaves nothing" {
	[ -n "$(leftovers)" ]
	make -s -C "$BATS_FILE_TMPDIR/moved" uninstall
	run -0 leftovers
	[ -z "$output" ]
}

@test "with DESTDIR and PREFIX, make install writes nowhere else" {
	local where=(DESTDIR="$PWD/a stage" PREFIX=/opt/pt)

	make -s -C "$BATS_FILE_TMPDIR/moved" install "${where[@]}"
	[ "$("a stage/opt/pt/bin/ptcap" --version)" = "ptcap $VERSION" ]
	[ -f "a stage/opt/pt/share/bash-completion/completions/ptcap" ]
	diff -r "$CHECKOUT/module" "a stage/usr/src/ptcap-$VERSION/module"
	run -0 leftovers
	[ -z "$output" ]

	make -s -C "$BATS_FILE_TMPDIR/moved" uninstall "${where[@]}"
	[ -z "$(find "a stage" ! -type d)" ]
}

@test "without kernel headers, make install says what to install" {
	run -2 make -s -C "$BATS_FILE_TMPDIR/moved" install-module KERNELS=
	[[ $output == *'apt install dkms linux-headers-amd64'* ]]
	[ ! -e "/usr/src/ptcap-$VERSION" ]
}

@test "make deb builds four packages, in which lintian finds no error" {
	DEB_BUILD_OPTIONS=noautodbgsym make -s -C "$CHECKOUT" O="$DEBS" deb
	diff <(cd "$DEBS" && printf '%s\n' *.deb) <(printf "%s_${VERSION}_%s.deb\n" \
		libptcap-dev amd64 libptcap0 amd64 ptcap-dkms all ptcap amd64)
	lintian --allow-root --fail-on error,warning "$DEBS"/*.deb
}

@test "ptcap-dkms asks for DKMS and the kernel's headers" {
	run -0 dpkg-deb --field "$DEBS"/ptcap-dkms_*.deb Depends
	[[ $output == *'dkms (>= '* && $output == *linux-headers-amd64* ]]
}

@test "installing the packages builds the module for the kernels that are there" {
	# The root has headers of three suites, and so none of their meta-packages.
	mkdir -p meta/DEBIAN
	printf '%s\n' 'Package: linux-headers-amd64' 'Version: 1' 'Architecture: amd64' \
		'Maintainer: Test <test@example.org>' 'Description: stand-in' >meta/DEBIAN/control
	dpkg-deb --build meta
	# A later test installs this kernel.
	mv "/lib/modules/$(release 6.12)" "/boot/vmlinuz-$(release 6.12)" "$BATS_FILE_TMPDIR"
	# tests/suites/tarball builds for this one.
	rm "/lib/modules/$(release rt)/build" "/boot/vmlinuz-$(release rt)"
	echo 'autoinstall_all_kernels=yes' >/etc/dkms/framework.conf.d/all.conf

	dpkg --install meta.deb "$DEBS"/*.deb
	run -0 dkms status ptcap
	[ "${lines[0]}" = "ptcap/$VERSION, $(release 6.1), x86_64: installed" ]
	[ "${lines[1]}" = "ptcap/$VERSION, $(release newest), x86_64: installed" ]
	[ "${#lines[@]}" = 2 ]
}

@test "the package has the unit and an example of its settings, and enables nothing" {
	systemd-analyze verify --man=no --recursive-errors=no ptcap@example.service
	dpkg-query -W -f '${Conffiles}' ptcap | grep /etc/ptcap/example.conf
	[ -z "$(find /etc/systemd -name '*ptcap*')" ]
}

@test "the packaged examples build against the packaged library" {
	# The lab's dpkg leaves documentation out.
	dpkg-deb -x "$DEBS"/ptcap_*.deb .
	assert_builds_with_library usr/share/doc/ptcap/examples/reader.c
	assert_builds_with_library usr/share/doc/ptcap/examples/fuzzer.c -lipt
}

@test "a kernel that is installed later gets the module by itself" {
	mv "$BATS_FILE_TMPDIR/$(release 6.12)" /lib/modules
	mv "$BATS_FILE_TMPDIR/vmlinuz-$(release 6.12)" /boot
	dpkg-reconfigure -f noninteractive "linux-headers-$(release 6.12)"
	[[ $(dkms status ptcap -k "$(release 6.12)") == *': installed' ]]
}

@test "modprobe loads what DKMS built, and the packaged reader captures, on 6.1" {
	assert_captures 6.1 /usr/bin/ptcap
}

@test "modprobe loads what DKMS built, and the packaged reader captures, on 6.12" {
	assert_captures 6.12 /usr/bin/ptcap
}

@test "modprobe loads what DKMS built, and the packaged reader captures, on the newest kernel" {
	assert_captures newest /usr/bin/ptcap
}

@test "DKMS skips only a kernel that is too old or lacks an option, and its installation succeeds" {
	assert_skips '' 77
}

@test "make install does not overwrite the package's module" {
	run -2 make -s -C "$BATS_FILE_TMPDIR/moved" install-module
	[[ $output == *'apt remove ptcap-dkms'* ]]
	[ -z "$(dpkg --verify ptcap-dkms | grep /usr/src || true)" ]
}

@test "purging the packages leaves nothing" {
	[ -n "$(leftovers)" ]
	dpkg --purge ptcap ptcap-dkms libptcap0 libptcap-dev
	run -0 leftovers
	[ -z "$output" ]
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cached Debian 11 root. Its glibc, kernel headers and DKMS are older than those of any
# distribution that the tarball is for, so what is built there runs on them all.

# shellcheck source=tests/lab/lib.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../tests/lab/lib.sh"

old_home=$home/dist-$(cat "$checkout"/dist/root/* | sha256sum | cut -c1-12)
old_root=$old_home/root

# The root gets its name only when it is whole.
build_old_root() {
	local new=$home/dist-unfinished recipe=/run/lab/ptcap/dist/root
	local sources=(--bind "$new/sources" /run/sources --chdir /run/sources)

	echo "lab: will build in $old_home a Debian 11 root (0.2 GB to download, 0.6 GB on disk)" >&2
	rm -rf "$new"
	mkdir -p "$new"/{root/opt/static,sources}
	trap 'rm -rf "$home/dist-unfinished"' EXIT
	{
		in_root "${sources[@]}" -- "$recipe/fetch-sources" &&
			"$checkout/dist/root/bootstrap" "$new/root" "$home/root" &&
			sandbox "$new/root" "${sources[@]}" --ro-bind "$checkout" /run/lab/ptcap \
				--bind "$new/root/opt/static" /opt/static -- "$recipe/build-libraries"
	} 2>&1 </dev/null | progress "$home/dist.log" ||
		die "$(printf 'building the Debian 11 root failed:\n' && tail -n 8 "$home/dist.log")"
	rm -r "$new/sources"
	mv "$new" "$old_home"
}

need_old_root() {
	need_root
	(flock 9 && { [ -d "$old_root" ] || build_old_root; }) 9>"$home/dist.lock" || exit 125
}

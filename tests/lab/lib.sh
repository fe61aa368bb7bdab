# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the lab's commands share: the cached root, and running programs in it.

lab=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
checkout=${lab%/tests/lab}
cache=${PTCAP_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ptcap}
home=$cache/$(cat "$lab"/root/* | sha256sum | cut -c1-12)
# The demo gets a smaller root, unless the whole one is there already. It builds only what it runs.
extent=whole
[ -z "${PTCAP_LAB_DEMO-}" ] || [ -d "$home" ] || extent=demo home+=-demo
out=$home/build-$(sha256sum <<<"$checkout" | cut -c1-12)
kernel_names='newest, 6.12, 6.1, 5.10, rt, vanilla, bare, debug or debug-rt'

die() {
	echo "lab: $*" >&2
	exit 125
}

# Commands that are started from within the root find everything in place.
inside() {
	[ -n "${PTCAP_LAB_INSIDE-}" ]
}

check_shareable() {
	[[ ! $1 =~ ^/(|etc|opt|run|usr|(usr/)?(s?bin|lib|lib64|lib/x86_64-linux-gnu))$ &&
		! $1 =~ ^/(dev|opt/lab|proc|sys)(/|$) || $1 =~ ^/dev/shm(/|$) ]] ||
		die "cannot share $1, which the lab needs for itself: use another directory"
}

# usage: sandbox ROOT [BWRAP OPTION...] -- COMMAND...
sandbox() {
	local root=$1 dir options=()

	shift
	((EUID == 0)) || options+=(--unshare-user --uid 0 --gid 0)
	for dir in boot etc opt usr var; do
		options+=(--ro-bind "$root/$dir" "/$dir")
	done
	for dir in bin lib lib64 sbin; do
		options+=(--symlink "usr/$dir" "/$dir")
	done
	env -i PATH="/opt/lab/stage/bin:/usr/local/bin:/usr/bin:/usr/sbin" HOME=/tmp \
		LANG=C.UTF-8 TERM="${TERM-dumb}" PTCAP_LAB_INSIDE=1 \
		"$(command -v bwrap)" --die-with-parent "${options[@]}" --dev /dev --bind /proc /proc \
		--ro-bind /sys /sys --tmpfs /tmp --tmpfs /var/tmp "$@"
}

# usage: in_root [BWRAP OPTION...] -- COMMAND...
# The checkout is /run/lab/ptcap, and what is built from it goes to /run/lab/build.
in_root() {
	if inside; then
		while [ "$1" != -- ]; do shift; done
		"${@:2}"
		return
	fi
	mkdir -p "$out/stage"
	sandbox "$home/root" --ro-bind "$checkout" /run/lab/ptcap --bind "$out" /run/lab/build \
		--ro-bind "$out/stage" /opt/lab/stage --ro-bind "$home/root.img" /run/lab/root.img "$@"
}

# Copies its input to a file, and shows a line of progress meanwhile.
progress() {
	local line shown=$SECONDS

	tee "$1" | while IFS= read -r line; do
		if [ -t 2 ]; then
			printf '\r\033[Klab: %3d s  %.60s' "$SECONDS" "${line//[^[:print:]]/}" >&2
		elif ((SECONDS - shown >= 30)); then
			printf 'lab: %3d s  %.60s\n' "$SECONDS" "${line//[^[:print:]]/}" >&2
			shown=$SECONDS
		fi
	done
	[ ! -t 2 ] || printf '\r\033[K' >&2
}

# Said once, before anything is installed.
announce_root() {
	local -A what=(
		[whole]='four kernels (1.2 GB to download, 5 GB on disk, 3 to 11 minutes)'
		[demo]='one kernel (0.4 GB to download, 3 GB on disk, 1 to 5 minutes)'
	)

	[ -d "$home" ] || [ -n "${announced-}" ] ||
		echo "lab: will build in $home a Debian root with QEMU and ${what[$extent]}" >&2
	announced=1
}

# The root gets its name only when it is whole.
build_root() {
	local new=$cache/unfinished

	announce_root
	"$lab/install-packages" lab >&2 || exit 125
	rm -rf "$new"
	mkdir -p "$new/root"
	trap 'rm -rf "$cache/unfinished"' EXIT
	{
		"$lab/root/bootstrap" "$new/root" "$extent" &&
			sandbox "$new/root" --bind "$new" /run/new --ro-bind "$lab/root" /run/recipe \
				-- /run/recipe/make-images /run/new/root
	} 2>&1 </dev/null | progress "$cache/root.log" ||
		die "$(printf 'building the root failed:\n' && tail -n 8 "$cache/root.log")"
	mv "$new" "$home"
}

need_root() {
	if inside || [ -d "$home" ]; then
		return
	fi
	mkdir -p "$cache" || die "cannot make the cache: set PTCAP_LAB_CACHE to a writable directory"
	(flock 9 && { [ -d "$home" ] || build_root; }) 9>"$cache/lock" || exit 125
}

# usage: need_kernel NAME
# Prints the name that the lab has for it: "7.3" may be "newest".
need_kernel() {
	local kernels=$home/root/opt/lab/kernels

	[[ $1 =~ ^[a-z0-9][a-z0-9.-]*$ ]] || die "--kernel $1: choose $kernel_names"
	need_root
	if inside; then
		kernels=/opt/lab/kernels
	else
		"$lab/extra-kernels/add" "$1" || exit 125
	fi
	[ -e "$kernels/$1/initramfs" ] || die "--kernel $1: choose $kernel_names"
	basename "$(readlink -f "$kernels/$1")"
}

# usage: lab_make TARGET|VARIABLE=VALUE...
lab_make() {
	local log

	[ -z "${PTCAP_LAB_DEMO-}" ] || [ -e "$out/stage/bin/ptcap" ] ||
		echo "lab: building the reader, the module and the CPU model (about a minute)" >&2
	log=$(in_root -- flock /run/lab/build make -s -j"$(nproc)" -C /run/lab/ptcap \
		O=/run/lab/build WERROR=1 ${PTCAP_LAB_DEMO:+DEMO=1} "$@" 2>&1 </dev/null) ||
		die "the build failed:"$'\n'"$log"
}

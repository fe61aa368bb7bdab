#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The manuals, the completion and the version say what the programs do.
load traces

CHECKOUT=$BATS_TEST_DIRNAME/../../..

commands() {
	ptcap --help | sed -nE 's/^  ([a-z]+)  .*/\1/p'
}

# usage: options COMMAND
options() {
	ARGP_HELP_FMT=rmargin=999 ptcap "$1" --usage | grep -oE -- '\[-[^]= ]+' | cut -c2- |
		sed -E '/^-[^-]/ { s/^-//; s/./-&\n/g }' | grep -vxE '(--)?' | sort -u
}

# usage: documented COMMAND
# The options that ptcap(1) describes in the sections that apply to COMMAND
documented() {
	awk -v command="$1" '
		/^# / { on = $2 == "DESCRIPTION" || $0 ~ toupper(command) }
		/^## Options of / { on = $4 == command }
		on && /^\*-/ && getline text && text ~ /^\t/' "$CHECKOUT/man/ptcap.1.scd" |
		grep -oE -- '\*-[^*]+' | cut -c2- | sort -u
}

# usage: offers LINE
# What pressing tab at the end of LINE offers
offers() {
	# shellcheck disable=SC2016 # for the inner shell
	bash -c '. /usr/share/bash-completion/bash_completion; . "$1"
		COMP_LINE=$2 COMP_POINT=${#2}
		read -ra COMP_WORDS <<<"$(sed "s/[:=]/ & /g" <<<"$2")"
		[[ $2 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_ptcap ptcap 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}"' - "$CHECKOUT/userspace/cli/completion.bash" "$1" | sort -u
}

@test "ptcap(1) describes exactly the options of each command" {
	commands | grep -x record
	for command in $(commands); do
		echo "$command (<: --help, >: the manual)"
		diff <(options "$command") <(documented "$command")
	done
}

@test "completion offers every command, and exactly the options of each" {
	diff <(commands | sort) <(offers 'ptcap ' | grep -v '^-')
	for command in $(commands); do
		echo "$command (<: --help, >: completion)"
		diff <(options "$command") <(offers "ptcap $command -")
	done
}

@test "completion offers values, files and commands where they belong" {
	touch one.data hook.bpf.o hook.bpf.c
	[ "$(offers 'ptcap info on')" = one.data ]
	[ "$(offers 'ptcap list sha256s')" = sha256sum ]
	[ "$(offers 'ptcap trim -o on')" = one.data ]
	[ "$(offers 'ptcap report --snapshot 2 on')" = one.data ]
	[ "$(offers 'ptcap timeline --min-duration 0')" = 0ns ]
	[ "$(offers 'ptcap snapshot --trigger c' | xargs)" = "call: crash" ]
	[ "$(offers 'ptcap snapshot --trigger=sl')" = slow: ]
	[ "$(offers 'ptcap snapshot --trigger signal:SEG')" = SEGV ]
	[ "$(offers 'ptcap snapshot --trigger bpf:ho')" = hook.bpf.o ]
	[ "$(offers 'ptcap record -e intel_pt//k')" = intel_pt//k ]
	[ "$(offers 'ptcap record -o x --strict sha256s')" = sha256sum ]
	[ "$(offers 'ptcap record -- cat on')" = one.data ]
	[ -z "$(offers 'ptcap record cat --str')" ]
}

@test "ptcap(4) names every verb" {
	verbs=$(sed -nE 's/^\tPTCAP_VERB_([A-Z_]+),$/\1/p' "$CHECKOUT/module/uapi/ptcap.h")
	[ -n "$verbs" ]
	for verb in $verbs; do
		grep -F "*$verb*" "$CHECKOUT/man/ptcap.4.scd"
	done
}

@test "the reader, the manuals and the changelog have the version of dkms.conf" {
	version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$CHECKOUT/dkms.conf")
	[ "$(ptcap --version)" = "ptcap $version" ]
	[[ $(head -n 1 "$CHECKOUT/debian/changelog") == "ptcap ($version) "* ]]
	grep -E "^\.TH .*\"ptcap $version\"" "$BUILD/man/ptcap.1"
	grep -E "^\.TH .*\"ptcap $version\"" "$BUILD/man/ptcap.4"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for ptcap(1). Commands and options are read from --help.

_ptcap_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
	[[ ${COMPREPLY[0]-} != *[:/] ]] || compopt -o nospace 2>/dev/null
	__ltrim_colon_completions "$cur"
}

# usage: _ptcap_options PROGRAM [COMMAND]
# One line for each option: its names, then "=" if it takes a value.
_ptcap_options() {
	LC_ALL=C "$@" --help 2>/dev/null |
		sed -nE 's/^  (-., |    )?(--[a-z-]+)(=?).*/\1\2 \3/p; s/^  (-.)( [^ ]+)?(  .*)?$/\1\2/p' |
		sed -E 's/,//; s/^(-.) [^-].*/\1 =/'
}

_ptcap_trigger() {
	local words

	case ${cur,,} in
	bpf:*)
		cur=${cur#*:}
		_filedir o
		;;
	signal:*)
		words=$(compgen -A signal -X '!SIG*' | sed 's/^SIG/signal:/')
		_ptcap_offer "$words"
		;;
	tracepoint:*)
		words=$(sed 's/^/tracepoint:/' /sys/kernel/tracing/available_events 2>/dev/null)
		_ptcap_offer "$words"
		;;
	*) _ptcap_offer call: slow: stuck: span: usdt: tracepoint: crash signal: bpf: ;;
	esac
}

# usage: _ptcap_value OPTION
_ptcap_value() {
	case $1 in
	-o | --output) _filedir ;;
	--save) if [[ ${words[1],,} == snapshot ]]; then _ptcap_offer arg{1..6} ret; else _filedir; fi ;;
	-e | --event) _ptcap_offer {ptcap,intel_pt}//{u,k,uk} ;;
	-p | --pid) _ptcap_offer "$(cd /proc && echo [0-9]*)" ;;
	-t | --tid) _ptcap_offer "$(cd /proc && printf '%s\n' [0-9]*/task/* | cut -d / -f 3)" ;;
	-G | --cgroup) _ptcap_offer "$(find /sys/fs/cgroup -mindepth 1 -type d -printf '%P\n')" ;;
	--control) _ptcap_offer fifo: fd: ;;
	--buffer | --max-size | --max-cache) _ptcap_offer 64K 256K 1M 4M 16M 64M 256M ;;
	--min-duration) _ptcap_offer 0ns 100ns 1us 10us 100us 1ms ;;
	--trigger) _ptcap_trigger ;;
	esac
}

_ptcap() {
	# shellcheck disable=SC2034 # bash-completion's functions use them
	local cur prev words cword split options valued i

	_init_completion -s -n : || return
	if ((cword == 1)); then
		_ptcap_offer --help --usage --version \
			"$("$1" --help 2>/dev/null | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
		return
	fi

	options=$(_ptcap_options "$1" "${words[1]}")
	valued=" $(grep '=$' <<<"$options" | tr '\n' ' ')"
	# What follows the options of these two is a command line of its own.
	if [[ ${words[1],,} == record || ${words[1],,} == snapshot ]]; then
		for ((i = 2; i <= cword; i++)); do
			if [[ ${words[i - 1]} == -- ||
				${words[i]} != -* && $valued != *" ${words[i - 1]} "* ]]; then
				_ptcap_command_line $((cword - i))
				return
			fi
		done
	fi

	if [[ $valued == *" $prev "* ]]; then
		_ptcap_value "$prev"
	elif [[ $cur == -* || ${words[1],,} == check ]]; then
		_ptcap_offer "${options//=/}"
	elif [[ ${words[1],,} == list && -n $cur && $cur != */* ]]; then
		_filedir
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$cur")
	else
		_filedir
	fi
}

# usage: _ptcap_command_line POSITION
_ptcap_command_line() {
	if (($1 == 0)); then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -c -- "$cur")
	else
		_filedir
	fi
}

complete -F _ptcap ptcap

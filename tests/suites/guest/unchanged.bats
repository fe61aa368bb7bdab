#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Debian's programs compute the same with hundreds of their functions under slow: as without.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest
load triggers

# usage: [setting=NAME=VALUE] assert_unharmed SCRIPT FUNC...
# SCRIPT is one command line, which prints a job's result. Every call is slow, so that one
# snapshot shows that the probes were hit. The other hits are passed over.
assert_unharmed() {
	local triggers

	triggers=$(printf -- '--trigger slow:0:%q ' "${@:2}")
	guest_sh "${setting-} $1" >untraced
	[ -s untraced ]
	guest_sh "${setting-} ptcap snapshot --buffer 64K --max-snapshots 0 --min-interval 1h \
		$triggers -- $1" >traced
	diff untraced traced
	[[ $(snapshots .trigger) == slow:0:* ]]
}

# usage: nameless_functions PROGRAM
# The offsets of 240 functions, from all over a stripped program that is position independent
nameless_functions() {
	objdump -d --no-show-raw-insn -j .text "$(which "$1")" | awk '
		$2 == "call" { called[$3 ":"] }
		$2 == "push" { pushes[++count] = $1 }
		END {
			for (i = 1; i <= count; i++)
				if (pushes[i] in called)
					functions[++found] = pushes[i]
			for (i = 1; i <= 240; i++)
				print "0x" functions[int(i * found / 240)]
		}' | tr -d : | uniq
}

# bats test_tags=kernels
@test "unchanged: libyuv, which is heavy in AVX2" {
	guest grep -qw avx2 /proc/cpuinfo
	assert_unharmed recolouring '*Row*@libyuv'
}

@test "unchanged: cover from Go 1.26, whose FIPS module checks itself" {
	echo 'package main;import "fmt";func main(){for i:=range 3{fmt.Println( i )}}' >plain.go
	setting=GODEBUG=fips140=on assert_unharmed \
		'/usr/lib/go-1.26/pkg/tool/linux_amd64/cover -mode=set plain.go' 'go/parser.*' 'go/ast.*' \
		'*sha256.*'
}

# bats test_tags=slow,kernels
@test "unchanged: gojq, in Go" {
	assert_unharmed "gojq -nc '[range(20) | {n: ., s: tostring}] | group_by(.n % 3), try error(1) catch .'" 'gojq.*'
}

# bats test_tags=slow,kernels
@test "unchanged: Hugo, in Go with cgo" {
	mkdir -p site/{assets,layouts}
	echo 'title = "Site"' >site/hugo.toml
	echo '$wide: 7px; a { b { margin: $wide * 6; } }' >site/assets/style.scss
	echo '{{ .Title }} {{ (resources.Get "style.scss" | toCSS).Content | warnf "%s" }}' >site/layouts/index.html
	assert_unharmed 'hugo -s site --renderToMemory --ignoreCache 2>&1 | grep margin' \
		'*libsass*' 'hugo/commands.*' 'hugolib.(*Site).*'
}

# bats test_tags=slow,kernels
@test "unchanged: cppcheck, in C++, which throws at a syntax error" {
	echo 'int f(void) { int a[2]; return a[2]; }' >bounds.c
	echo 'int g(void) { if (1) else; }' >syntax.c
	mapfile -t functions < <(nameless_functions cppcheck)
	assert_unharmed 'cppcheck -q --output-file=/dev/stdout bounds.c syntax.c' "${functions[@]}"
	grep -w syntaxError traced
}

# bats test_tags=slow,kernels
@test "unchanged: gdb, in C++, whose errors are exceptions" {
	mapfile -t functions < <(nameless_functions gdb)
	assert_unharmed "gdb -nx -batch -ex 'print nothing' -ex 'print 1 / 0' -ex 'print 6 * 7'" \
		"${functions[@]}" '__cxa_*@libstdc++'
}

# bats test_tags=slow,kernels
@test "unchanged: ripgrep, in Rust" {
	seq 3000 >numbers
	mapfile -t functions < <(nameless_functions rg)
	assert_unharmed "rg -n '^2[0-4]+7$|999' numbers" "${functions[@]}"
}

# bats test_tags=slow,kernels
@test "unchanged: hexyl, in Rust" {
	seq 100 >numbers
	mapfile -t functions < <(nameless_functions hexyl)
	assert_unharmed 'hexyl numbers' "${functions[@]}"
}

# bats test_tags=slow,kernels
@test "unchanged: OpenSSL, which has data among its code" {
	seq 3000 >numbers
	assert_unharmed 'openssl enc -aes-256-ctr -K "$(printf %064d 1)" -iv "$(printf %032d 2)" -a -in numbers' \
		'EVP_*@libcrypto'
}

# bats test_tags=slow,kernels
@test "unchanged: SQLite" {
	assert_unharmed "sqlite3 :memory: 'create table t as select value v from generate_series(1, 50);
		create index i on t(v % 7); select v % 7, sum(v) from t group by 1'" \
		'sqlite3V*@libsqlite3' 'sqlite3B*@libsqlite3' 'sqlite3Expr*@libsqlite3'
}

# bats test_tags=slow,kernels
@test "unchanged: Python, which is not position independent" {
	assert_unharmed "python3 -IS -c 'print(sorted({n: str(n ** 40) for n in range(30)}.values()))'" \
		'PyL*' 'PyD*' 'PyE*' 'PyN*' 'PyI*'
}

# bats test_tags=slow,kernels
@test "unchanged: Perl, with the AVX2 and FMA variants of the C library's functions" {
	assert_unharmed "perl -e 'printf \"%.17g %s\n\", sin(\$_) * exp(\$_) / log(\$_), eval { die \$_ x 40 } // \$@ for 2 .. 20'" \
		'Perl_s*' {str,mem}'*@libc' {sin,exp,log}'*@libm'
}

# bats test_tags=slow,kernels
@test "unchanged: nginx, as it reads its configuration" {
	# nginx opens its socket even with -T, and the kernels that the lab builds have no TCP.
	echo 'pid pid; error_log stderr; events {} http { access_log off;
		server { listen unix:/run/nginx.socket; location ~ ^/a+ { return 204; } } }' >conf
	assert_unharmed 'nginx -T -p "$PWD" -c conf' 'ngx_*'
}

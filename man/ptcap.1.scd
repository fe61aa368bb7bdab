PTCAP(1) "ptcap @VERSION@"

# NAME

ptcap - capture Intel Processor Trace into files that perf decodes

# SYNOPSIS

*ptcap check* [*--self-test*] [*--save* _FILE_] [*--json*]++
*ptcap list* [*--json*] {_FILE_ | *-p* _PID_} [_PATTERN_]++
*ptcap record* [_OPTION_...] [*--* _COMMAND_...]++
*ptcap snapshot* [_OPTION_...] [*--trigger* _SPEC_]... [*--* _COMMAND_...]++
*ptcap service* _FILE_++
*ptcap report* [_OPTION_...] [_FILE_|_DIRECTORY_]...++
*ptcap timeline* [_OPTION_...] [*-o* _OUT_] [_FILE_]++
*ptcap info* [*--json*] _FILE_++
*ptcap extract* *-o* _DIR_ _FILE_++
*ptcap trim* [_OPTION_...] *-o* _OUT_ _IN_...

# DESCRIPTION

*ptcap* records every branch that a program takes, through the *ptcap*(4)
driver, and writes a _perf.data_ file. Decoding is left to *perf-script*(1) and
libipt.

Results go to standard output. Progress, warnings and errors go to standard
error. Files are created with mode 0600, since a trace reveals addresses.

Every command takes these options:

*-?*, *--help*
	Describe the command and its options.

*--usage*
	List the options briefly.

*-V*, *--version*
	Print the version.

# CHECK

*ptcap check* says whether this user can trace on this machine. If not, it
gives the first cause and its remedy. If so, it lists each feature as available,
or says what the feature needs.

*--self-test*
	Trace a built-in workload, decode it with libipt, and compare with what
	ran. It covers each feature that this user may use, on each kind of
	core, and measures the PMI's skid, the trace's rate and the slowdown.

*--save* _FILE_
	Run the self-test. If it fails, write the traces that were wrong, the
	CPUID leaves and the versions to _FILE_, for a bug report. It names no
	user, host, process or file, and has no kernel address.

*--json*
	Print one JSON object.

# LIST

*ptcap list* shows the functions and USDT probes that a trigger can name, each
with its offset in the file. It gives the reason for each that would be refused,
or that *slow:*, *stuck:* and *--window* cannot time. It sets no probe, runs
nothing, and needs no Intel PT. It fails if nothing matches.

_FILE_ is a path, a command, or a library such as *libc*. _PATTERN_ is a _FUNC_
as under *TRIGGERS*, or the name of a USDT probe; *usdt:\** gives all of those.
Without a *\** it also finds every name that contains it, in any letter case.

*-p*, *--pid* _PID_[*,*...]
	List the executables and libraries of these processes.

*--json*
	Print one JSON object. _docs/triggers.md_ describes its keys.

# RECORD AND SNAPSHOT

*ptcap record* streams the whole trace to the file. *ptcap snapshot* traces into
a ring, and saves what is new in it when a trigger fires, on *SIGUSR2*, and at
the end if there was no snapshot before. Snapshots that follow each other
without a lap of the ring decode as one unbroken trace.

Both trace _COMMAND_, with all its threads and children. With another
target, a _COMMAND_ only sets the duration. *SIGINT* and *SIGTERM* finish the
file, and are passed on to _COMMAND_. *ptcap record* traces _COMMAND_ to its end
first, unless a second signal comes.

*-p*, *--pid* _PID_,...
	Trace these processes, with their threads and children, present and
	future. They may be in containers: PIDs are those that *ptcap* sees.

*-t*, *--tid* _TID_,...
	Trace just these threads, and none that they start.

*-G*, *--cgroup* _CGROUP_
	Trace what runs in this cgroup or below it. The path may leave out
	_/sys/fs/cgroup_. It needs *CAP_PERFMON*. The trace goes on in any cgroup that
	gets the name later. If a binary with probes is replaced, the new one gets them.

*-a*, *--all-cpus*
	Trace everything on all CPUs.

*-C*, *--cpu* _LIST_
	Trace everything on these CPUs, such as *0,2-3*.

*-o*, *--output* _FILE_
	Write here, by default to _perf.data_. An existing file becomes
	_FILE_*.old* once there is something to write. A trace of the kernel is a
	directory, as with *perf record --kcore*. *-* is standard output; that, a
	FIFO or a device gets perf's pipe form.

*-e*, *--event* _EVENT_
	The event, in perf's syntax and with its default terms, such as
	*ptcap/cyc,psb_period=3/uk*. The default is *ptcap//u*. *ptcap*(4) lists
	the terms. *intel_pt//u* captures through the built-in driver, without the
	features that need the module.

*--buffer* _SIZE_
	The size of each CPU's trace buffer: *64K*, *4MiB* or *65536*. The default
	is the largest that is permitted, up to 4 MiB.

*-m*, *--mmap-pages* [_SIZE_],_SIZE_
	The same in perf's syntax, in which a plain number counts pages. The size
	before the comma is ignored.

*--filter* _EXPR_
	Trace only these addresses, in perf's syntax: *filter main @ ./prog*.
	Unless _EVENT_ has a timing term, this selects *mtc_period=9* and *cyc*,
	which write little while no traced code runs.

*--window* _FUNC_
	Trace each thread only while it is inside _FUNC_, callees included.

*-D*, *--delay* _MSECS_
	Begin to trace after so many milliseconds, or with *-1* at *enable*. Ranges
	such as *10-20,30-40* trace only those times.

*--control* *fifo:*_CTL_[,_ACK_] | *fd:*_CTL_[,_ACK_]
	Read perf's commands *enable*, *disable*, *snapshot*, *stop*, *ping* and
	*evlist* from _CTL_, and write *ack* to _ACK_ when one has been carried out.
	*stop* also sends *SIGTERM* to _COMMAND_.

*--max-size* _SIZE_
	Finish the file when it reaches this size, adding only what the buffers
	hold by then. _COMMAND_ runs on. With *--switch-output*, remove the oldest
	files instead, so that the rest take no more.

*-q*, *--quiet*
	Print only errors.

*--ready-fd* _N_
	Write one byte to this descriptor once tracing is live.

*--strict*
	Fail, keeping the file, on an empty trace, on reaching *--max-size*, or on
	any gap but *overwritten* and *frozen*.

*-N*, *--no-buildid-cache*
	Do not copy the mapped binaries into perf's build-ID cache. With the
	copies, the trace still decodes after the binaries have been replaced.

*--max-cache* _SIZE_
	Add no more than this to that cache. The default is 16 GiB. At the limit,
	copies that only removed snapshots needed make way.

## Options of record

*--lossless*
	When the buffer is nearly full, or a ring of switches, mappings, forks and
	exits is half full, hold the traced thread until there is room. This is for
	processes and cgroups, traced in user mode.

*--hold-timeout* _DURATION_
	Give up a hold after so long, and leave a gap. The default is 10 seconds.

## Options of snapshot

*--trigger* _SPEC_
	Freeze the trace and take a snapshot when this happens. See *TRIGGERS*. It
	may be given several times.

*--max-snapshots* _N_
	Finish the file after _N_ hits. The default is 1, and 0 means no limit.
	Snapshots by *SIGUSR2* do not count.

*--no-exit-snapshot*
	Take no snapshot at the end, even if there was none before.

*--switch-output*
	Write one self-contained _FILE_*.*_TIMESTAMP_ for each snapshot.

*--switch-max-files* _N_
	Keep only the newest _N_ of the files that this run has written. The newest
	of each *--trigger* stays in any case.

*--rotate-earlier*
	Apply that limit, *--max-size* and *--max-cache* also to the snapshots that
	earlier runs wrote to _FILE_, and to the binaries in _.debug_ beside it.
	What *--on-snapshot* has named after a snapshot is removed with it.

*--min-interval* _DURATION_
	Pass over the hits that come sooner than this after their trigger took a
	snapshot. They are counted, and the count is printed.

*--save* _VALUE_
	Keep a value of the call that fired: *arg1* to *arg6*, copied on entry, or
	*ret*. Then */i* (the default), */u* or */x*, which a count of bits may
	follow, or */s* for a string of up to 1024 bytes. It can be repeated. A span
	has the arguments of _FROM_, and a USDT probe its own. Values may be private:
	they go into the file and to standard error.

*--on-snapshot* _COMMAND_
	Run this with *sh -c* after each snapshot, with the file's name in
	*$PTCAP_FILE*. The file is not removed before it ends. Up to 4 run at once
	and 12 wait; beyond that a file is left out, with a warning.

*--call-stack*
	Store the call stack of the thread that hit the trigger, from the LBR. A
	snapshot that no one thread caused gets the stack of every traced thread.

*--after* _DURATION_
	Go on tracing for so long after a trigger. The trace stops early, with a
	warning, before the ring would overwrite the trigger.

*--jit*
	Save the generated code that the trace ran through in the build-ID cache,
	with the names from _/tmp/perf-PID.map_. It is copied just after the
	snapshot, so the process must still be alive, and code that was rewritten
	before then decodes wrongly.

# GAPS

Whatever a capture lacks is a gap. The last line counts the gaps by cause and
says what would reduce each, and *ptcap info* lists the same ones.

*buffer-full*
	The reader was late.

*overwritten*, *frozen*
	The ring lapped, or stood still while a snapshot was copied.

*hardware-overflow*, *hardware-error*, *vmx*
	The CPU dropped packets, stopped with an error, or could not trace in VMX
	operation.

*sideband-lost*
	Records of switches, mappings, forks or exits were lost, so calls may be
	missing or given to the wrong thread.

*detached*
	The kernel ended a thread's trace at an exec, as of a setuid program.

*cpu-hotplug*
	A CPU came online, and ran before its trace or its windows were back.

*new-cgroup*
	Only in files of 0.2.0: the cgroup was made anew, and ran before its trace
	began.

*not-followed*
	A call or a thread that should have been traced was not.

*unfinished*
	The writer was killed or the disk was full, and the CPUs' traces end at
	different times.

# TRIGGERS

*call:*_FUNC_
	On entry to the function.

*slow:*_DURATION_*:*_FUNC_
	On return from a call that took longer than _DURATION_ of wall time:
	*500us*, *1.5ms* or *2s*.

*stuck:*_DURATION_*:*_FUNC_
	While a call is still running after _DURATION_.

*span:*_DURATION_*:*_FROM_*..*_TO_
	When a thread enters the function _TO_ more than _DURATION_ after it last
	entered the function _FROM_.

*usdt:*_PROVIDER_*:*_NAME_[*@*_BINARY_], *tracepoint:*_CATEGORY_*:*_NAME_
	When a traced thread hits the probe.

*crash*
	On a fatal signal of the kind that dumps core, and on a fault whose handler
	ends the program. The trace reaches the first fault.

*signal:*_NAME_
	On delivery of the signal, before any handler.

*bpf:*_FILE_
	When the BPF program in this object file calls *ptcap_freeze*() from
	*<ptcap.bpf.h>*.

_FUNC_ is _NAME_[*@*_BINARY_]. _NAME_ is a symbol, mangled or demangled, or
*0x*_OFFSET_. With a *\** for any text it means every function that matches
and can be probed; a warning counts the others, and *ptcap list* shows them.
Without _BINARY_, the target's executable is searched, then its libraries.
*@kernel* means the kernel and its modules. Paths resolve in the target's mount
namespace.

The _DURATION_ of *slow:* and *span:* can be a percentile of the recent calls,
such as *p99.9*; a line says when there have been enough to arm it. Either end of
a span can be *usdt:*_PROVIDER_*:*_NAME_[*@*_BINARY_]. The last lines of a capture
show a histogram for each trigger that times.

*slow:*, *stuck:* and *--window* follow a call however it ends, in C, C++, Rust
and Go, and change neither the stack nor the registers of the target.

# REPORT AND TIMELINE

Both decode _FILE_, by default _perf.data_, with perf 6.1 or later. It may be
from *ptcap* or from *perf record -e intel_pt//*. They show the call that the
trigger timed, or everything if there is none. Time in the kernel or off the CPU
and gaps in the trace appear as calls whose names are in brackets.

A time is exact to the period of the CPU's timing packets, by default 8 ticks of
its crystal clock: 333 ns at 24 MHz. Calls within one period are spread over it.
The event term *cyc* gives finer times.

*--snapshot* _N_
	Show snapshot number _N_, counting from 1. The default is the last.

*--all*
	Show everything, and not only the triggering call.

## Options of report

*ptcap report* prints one screen: the cause, the call tree, what the call did that
ordinary calls of its function did not, and the functions and lines with the most
time of their own. For a crash it prints the stack and the last calls, and for a
hang each thread's.

With a _DIRECTORY_ or several files, it groups all their snapshots by cause: the
count, the median and the worst, when, the saved values, and the file to open. A
file that cannot be read is left out, with a warning.

*--full*
	Print the whole tree and whole stacks, and whole names and paths; or every
	group and snapshot.

*--json*
	Print one JSON object. _docs/report.md_ describes its keys.

## Options of timeline

*-o*, *--output* _OUT_
	Write here, by default to _trace.json.gz_. The suffix chooses the form:
	*.json* or *.json.gz* for Perfetto, *.svg* for a browser, or *.folded* for
	flame graphs.

*--min-duration* _DURATION_
	Merge calls that are shorter. By default that keeps JSON to about 100 MB
	and SVG to about 4 MB. *0ns* keeps every call.

# INFO

*ptcap info* shows the streams, gaps and snapshots of _FILE_, which may be from
*ptcap* or from perf, a directory, or *-* for standard input.

*--json*
	Print one JSON object. _docs/info.md_ describes its keys.

# EXTRACT

*ptcap extract* writes each stream of _FILE_ as raw trace, to *cpu*_N_*.pt* or
*tid*_N_*.pt*, and the CPU and clock values that libipt needs to _trace.json_.
The overlapping snapshots of *perf record -S* are trimmed on the way. An OVF
packet marks each gap.

*-o*, *--output* _DIR_
	Write the files here, making the directory if need be.

# TRIM

*ptcap trim* joins raw snapshots of one stream, from the first PSB on, and
removes what they repeat. The inputs are put in order by TSC. Where an overlap
is not certain, nothing is dropped and a gap is reported. *-* is standard input
or output.

*-o*, *--output* _OUT_
	Write the stream here. It may be one of the inputs.

*--no-tsc*
	Make no use of TSC packets, and keep the order given.

*--ooo-tsc*
	TSCs may be out of order, as in a VM's trace. Keep the order given.

*--mark-gaps*
	Put an OVF packet at each gap, so that no decoder runs across it.

# EXIT STATUS

*record* and *snapshot* exit with the status of _COMMAND_: 128 + _N_ after
signal _N_, and 0 if there is no _COMMAND_. They exit with 125 for a failure of
their own, 126 if _COMMAND_ cannot be run, and 127 if it is not found.

The other commands exit with 0, with 1 on failure, and with 2 on wrong usage.
*check* succeeds if this user can record a command.

# SERVICE

The unit *ptcap@*_NAME_ runs *ptcap snapshot -G* on _NAME_*.service*, with the
settings in */etc/ptcap/*_NAME_*.conf*, and keeps its newest snapshots in
*/var/lib/ptcap/*_NAME_. _/etc/ptcap/example.conf_ describes the settings.

*ptcap service* _FILE_ is what the unit runs. It reads the settings, fails on a
line that it cannot use, and writes to the current directory.

# ENVIRONMENT

*NOTIFY_SOCKET*
	Where systemd is told that the trace is live.

*PERF_BUILDID_DIR*
	perf's build-ID cache, by default _~/.debug_. *report* and *timeline* also look
	in _.debug_ beside the file, which *--switch-output* fills.

*PTCAP_PERF*
	The perf that *report* and *timeline* run, by default *perf*.

*TMPDIR*
	Where they keep the decoded calls, by default _/var/tmp_.

# EXAMPLES

Record a command with nothing lost, and show its calls:

```
ptcap record --lossless -- ./prog
perf script --call-trace
```

Keep the trace of the first call that takes over a millisecond:

```
ptcap snapshot --trigger slow:1ms:handle_request -p "$(pidof server)"
ptcap report
ptcap timeline -o slow.svg
```

Show where each thread is when a call hangs:

```
ptcap snapshot --trigger stuck:10s:handle_request --call-stack -- ./server
ptcap report
```

Show the last calls before a crash:

```
ptcap snapshot --trigger crash -- ./prog
ptcap report
```

# SEE ALSO

*ptcap*(4), *perf-intel-pt*(1), *perf-script*(1), and the pages in
_share/doc/ptcap_ below the installation's prefix.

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

The causes are looked for in this order: a CPU without PT, a hypervisor that
hides it, a kernel that did not take PT at boot, a module that is not installed,
not accepted or not loaded, VMX operation on a CPU that cannot trace in it, too
little locked memory, *kernel.perf_event_paranoid* or a security policy, and
another process that holds PT. The kernel does not say who holds PT, so the check
names the processes that have an AUX area mapped, or else perf events open. An
ordinary user sees only their own. For VMX, stop the virtual machines and unload
*kvm_intel*.

An ordinary user may lock *kernel.perf_event_mlock_kb* for each online CPU, shared
by all their processes, and *ulimit -l* more in each process. The check takes off
what is in use, and prints the largest *--buffer* that fits on every CPU.

The features are *kernel* (for *-e ptcap//k*), *whole-cpus* (*-a*, *-C*), *filters*
(*--filter*), *timing* (the terms *mtc* and *cyc*), *ptwrite* (the term *ptw*),
*lossless*, *triggers* (*--trigger*, *--window*) and *call-stacks*.

*--self-test*
	Trace a built-in workload, decode it with libipt, and compare with what
	ran. It covers each feature that this user may use, on each kind of
	core, and measures the PMI's skid, the trace's rate and the slowdown.

*--save* _FILE_
	Run the self-test. If it fails, write the traces that were wrong, the
	CPUID leaves and the versions to _FILE_, for a bug report. It names no
	user, host, process or file, and has no kernel address.

*--json*
	Print one JSON object. See *JSON*.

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
	Print one JSON object. See *JSON*.

# RECORD AND SNAPSHOT

*ptcap record* streams the whole trace to the file. *ptcap snapshot* traces into
a ring, and saves what is new in it when a trigger fires, on *SIGUSR2*, and at
the end if there was no snapshot before. Snapshots that follow each other
without a lap of the ring decode as one unbroken trace.

A trigger stops the trace until the rings have been copied, and *SIGUSR2* does not.
Nothing is written between snapshots, and the file is valid after each. *perf
script* shows each as a sample of the event *ptcap:*_TRIGGER_. *perf script -F tod*
works too, but from one reading of the clock, when the file was begun; *ptcap info*
has a new reading for each snapshot.

Both trace _COMMAND_, with all its threads and children. With another
target, a _COMMAND_ only sets the duration. *SIGINT*, *SIGTERM* and *SIGHUP* finish the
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
	A function is looked for in the programs that run in the cgroup, and in each
	new one. The mappings of a process that joins the cgroup are read from _/proc_;
	if it exits or calls exec first, its first instructions do not decode.

*-a*, *--all-cpus*
	Trace everything on all CPUs.

*-C*, *--cpu* _LIST_
	Trace everything on these CPUs, such as *0,2-3*.

*-o*, *--output* _FILE_
	Write here, by default to _perf.data_. An existing file becomes
	_FILE_*.old* once there is something to write. A trace of the kernel is a
	directory, as with *perf record --kcore*. *-* is standard output; that, a
	FIFO or a device gets perf's pipe form. With *-*, the standard output of
	_COMMAND_ goes to standard error.

*-e*, *--event* _EVENT_
	The event, in perf's syntax and with its default terms, such as
	*ptcap/cyc,psb_period=3/uk*. The default is *ptcap//u*. *ptcap*(4) lists
	the terms. The default terms are *tsc*, *mtc*, *mtc_period=3* and
	*psb_period=3*, or the nearest that the CPU has. A term must suit every traced
	CPU; on a hybrid, *-C* can leave out those that lack it. See also *THE BUILT-IN
	DRIVER*.

*--buffer* _SIZE_
	The size of each CPU's trace buffer: *64K*, *4MiB* or *65536*. The default
	is the largest that is permitted, up to 4 MiB. It is rounded up to a power of
	two. *record* drains a buffer whenever a quarter of it has filled, and twice a
	second.

*-m*, *--mmap-pages* [_SIZE_],_SIZE_
	The same in perf's syntax, in which a plain number counts pages. The size
	before the comma is ignored.

*--filter* _EXPR_
	Trace only these addresses, in perf's syntax: *filter main @ ./prog*.
	The CPU writes MTC packets even while no traced code runs, by default 5 to
	10 MB/s. So unless _EVENT_ has a timing term, this selects *mtc_period=9*,
	which makes 64 times fewer, and *cyc,cyc_thresh=5*, which keeps the times fine.

*--window* _FUNC_
	Trace each thread only while it is inside _FUNC_, callees included.

*-D*, *--delay* _MSECS_
	Begin to trace after so many milliseconds, or with *-1* at *enable*. Ranges
	such as *10-20,30-40* trace only those times.

*--control* *fifo:*_CTL_[,_ACK_] | *fd:*_CTL_[,_ACK_]
	Read perf's commands *enable*, *disable*, *snapshot*, *stop*, *ping* and
	*evlist* from _CTL_, and write *ack* to _ACK_ when one has been carried out.
	*disable* pauses the trace and the triggers, and a pause is no gap. *snapshot*
	acts as *SIGUSR2*, and the file is in place by the *ack*. *stop* also sends
	*SIGTERM* to _COMMAND_. An unknown command gets a warning and no answer.

*--max-size* _SIZE_
	Finish the file when it reaches this size, adding only what the buffers
	hold by then: for *record* about a sixteenth more, and for *snapshot* the rest
	of that snapshot. _COMMAND_ runs on. With *--switch-output*, remove the oldest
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
	Write one self-contained _FILE_*.*_YYYYMMDDHHMMSScc_, in local time, for each
	snapshot. It begins at the last PSB before its new trace, and so may repeat the
	end of the file before it. A snapshot that cannot be written is lost, with a
	message, and the capture goes on.

*--switch-max-files* _N_
	Keep only the newest _N_ of the files that this run has written. The newest
	of each *--trigger* stays in any case.

*--rotate-earlier*
	Apply that limit, *--max-size* and *--max-cache* also to the snapshots that
	earlier runs wrote to _FILE_, and to the binaries in _.debug_ beside it.
	What *--on-snapshot* has named after a snapshot is removed with it.

*--min-interval* _DURATION_
	Pass over the hits that come sooner than this after their trigger took a
	snapshot. They are counted, and the count is printed with the next snapshot
	and at least every 10 seconds while it grows.

*--save* _VALUE_
	Keep a value of the call that fired: *arg1* to *arg6*, copied on entry, or
	*ret*. Then */i* (the default), */u* or */x*, which a count of bits may
	follow, or */s* for a string of up to 1024 bytes. It can be repeated. A span
	has the arguments of _FROM_, and a USDT probe its own. Values may be private:
	they go into the file and to standard error.

*--on-snapshot* _COMMAND_
	Run this with *sh -c* after each snapshot, with the file's name in
	*$PTCAP_FILE*. The file is not removed before it ends. Up to 4 run at once
	and 12 wait; beyond that a file is left out, with a warning. At its end *ptcap*
	waits for them, unless it gets another signal. Without *--switch-output* the
	file may grow meanwhile. The command is a child of *ptcap*, so *-a* and *-C*
	trace it, as does *-G* of the cgroup that *ptcap* is in.

*--call-stack*
	Store the call stack of the thread that hit the trigger, from the LBR. A
	snapshot that no one thread caused gets the stack of every traced thread.
	See *CALL STACKS*.

*--after* _DURATION_
	Go on tracing for so long after a trigger. The trace stops early, with a
	warning, once a CPU has written between a quarter and three quarters of its
	ring, so that the trigger is never overwritten. Nothing else fires meanwhile.
	What follows the trigger takes the place of the oldest trace, which may be the
	start of a slow call.

*--jit*
	Save the generated code that the trace ran through in the build-ID cache,
	with the names from _/tmp/perf-PID.map_. It is copied just after the
	snapshot, so the process must still be alive, and code that was rewritten
	before then decodes wrongly. Each snapshot saves up to 256 MiB of the
	anonymous executable pages that the trace entered, or that their direct
	branches lead to, as ELF files that stock perf reads. Where lines of the map
	overlap, the later wins. It needs the right to debug the process, and excludes
	*-N*.

# BINARIES

The binaries that a trace needs, their debug files and the vDSO are copied into
perf's build-ID cache. With *--switch-output* they are also in _.debug_ beside the
output, as hard links where that is possible. *report* and *timeline* use a _.debug_
beside the file, unless the cache has more of its binaries.

A copy in the cache that has the same code and fewer symbols is replaced. A binary
that has no build ID, or the ID of other code in the cache, gets an ID of its own
in the trace and in the copy; perf then takes its names only from the copy.

Debug files are looked for where gdb looks, in the target's root, and by build ID
in the host's _/usr/lib/debug_. A binary or a debug file may have 16 GiB, and a perf
map 256 MiB; above 128 MiB it must not be nearly all holes. In a container, a
program that ends before *ptcap* has opened its file cannot be copied, and a warning
names it. Up to 512 binaries are held open while they wait to be copied.

# THE BUILT-IN DRIVER

*-e intel_pt//u* captures without the module, and so without *--lossless*, triggers,
windows, call stacks, *-G*, *-D* or *--control*.

That driver can switch a thread's trace off long after a full buffer, and say
nothing. So *record* reports a *buffer-full* gap from a CPU's first one to the end.

In snapshot mode it reports a full buffer after a stray PMI, and moves its head
back. *snapshot* then leaves out that CPU's earlier trace, and gives each later
snapshot such a gap. If the CPU's switch records were lost, that report may be
among them, so it does the same for the next snapshot or two.

It gives no position in the ring, so *snapshot* moves to each CPU in turn to copy
its ring, and finds the new bytes by content. If *ptcap* loses the CPU meanwhile, and
the trace overwrites every PSB of the copy or laps each of three attempts, that is
an *overwritten* gap.

# GAPS

Whatever a capture lacks is a gap. The last line counts the gaps by cause and
says what would reduce each, and *ptcap info* lists the same ones.

The causes are *buffer-full*, *overwritten*, *frozen*, *hardware-overflow*,
*hardware-error*, *vmx*, *sideband-lost*, *detached*, *cpu-hotplug*, *not-followed* and
*unfinished*. _share/doc/ptcap/docs/recording.md_ explains each, with its remedy.

An older file can also have *new-cgroup*: the cgroup was made anew, and ran before its
trace began. A cause that only a later *ptcap* knows is shown as *unknown*.

# TRIGGERS

*call:*_FUNC_
	On entry to the function.

*slow:*_DURATION_*:*_FUNC_
	On return from a call that took longer than _DURATION_ of wall time:
	*500us*, *1.5ms* or *2s*.

*stuck:*_DURATION_*:*_FUNC_
	While a call is still running after _DURATION_.
	Overdue calls are looked for at most every 10 ms, and one that returns before
	it is found fires then. A call fires once, and one snapshot serves for all the
	calls that are overdue by then.

*span:*_DURATION_*:*_FROM_*..*_TO_
	When a thread enters the function _TO_ more than _DURATION_ after it last
	entered the function _FROM_, at most once for each entry into _FROM_. If both
	functions are Go's, the span belongs to the goroutine and not to the thread.

*usdt:*_PROVIDER_*:*_NAME_[*@*_BINARY_], *tracepoint:*_CATEGORY_*:*_NAME_
	When a traced thread hits the probe. Every site of a USDT probe counts, and its
	semaphore is set.

*crash*
	On a fatal signal of the kind that dumps core, and on a fault whose handler
	ends the program. The trace reaches the first fault. See *Crashes*.

*signal:*_NAME_
	On delivery of the signal, before any handler.

*bpf:*_FILE_
	When the BPF program in this object file calls *ptcap_freeze*() from
	*<ptcap.bpf.h>*. See *BPF PROGRAMS*.

With *-a* or *-C*, triggers cover every thread on those CPUs but those of *ptcap*. A
trigger freezes its own CPU's trace at once, and the others by an interrupt. Until
the rings have been copied, nothing is traced and only *crash* can fire. Such a crash
gets its own snapshot, and what led up to it is in the one before.

_FUNC_ is _NAME_[*@*_BINARY_]. _NAME_ is a symbol, mangled or demangled, or an
offset such as *0x1f40*. With a *\** for any text it means every function that matches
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

## Percentiles

Durations are counted in the kernel, in buckets that are at most 3.2% wide. So a
percentile is right to 1.6%, up to 73 minutes. A duration includes a part of the
probes' own cost.

A trigger is armed once there have been 50 calls, and enough that two are to be
expected above the percentile. Its threshold is then set ten times a second. A
call's weight falls to a third in one period, which is 10 seconds, or longer if it
takes longer to see ten times the calls that arm the trigger. So the threshold rises
at once, and falls over about five periods. A line says when it has doubled or halved.

The threshold is the edge of a bucket. The calls in the percentile's own bucket fire,
unless that would more than double the share that does. So calls that all take the
same time never fire.

## Crashes

A fault or *SIGABRT* that has a handler is a crash if the process ends while that
handler runs, or if the handler returns to the same signal with no handler left. The
snapshot has the time, thread, signal, address and call stack of the first fault. A
fault that the program recovers from, as the Go and Java runtimes do, is no crash.
Nor is a Go panic, which *call:runtime.fatalpanic* catches.

The trace goes on during the handler, but stops before it would overwrite the fault.
After 10 ms *ptcap* copies the rings, lets the trace go on, and writes that copy if
the crash comes. There is one such copy, so another thread's long handler replaces
it. A handler that leaves by *longjmp*(3) looks like a long one, and can cost a
*frozen* gap.

# BPF PROGRAMS

These functions of *<ptcap.bpf.h>* act on the capture that loaded the program:

*ptcap_freeze*(), *ptcap_freeze_any*()
	Take a snapshot if the current thread is traced, or whichever thread it is.

*ptcap_traced*()
	Tell whether the current thread is traced.

*ptcap_pause*(), *ptcap_resume*()
	Suspend and continue the trace on all CPUs. This is the pause of *--control*, but
	it leaves the triggers as they are.

Call them from the program itself, from inlined functions or from functions that
return an integer, and not from a helper's callback. They contain a tail call that
never runs, which the verifier allows only there. It keeps Linux 7.3 from giving
preempted uprobe programs one stack to share.

*uprobe/* and *uretprobe/* sections take a _FUNC_, or libbpf's _BINARY_*:*_NAME_. libbpf
itself attaches a *usdt/*_PATH_*:*_PROVIDER_*:*_NAME_ section, in every process that runs
that file, and follows no redeploy. Any other section that libbpf can attach by its
name works too, except *uprobe.multi* and its like, whose places *ptcap* cannot check.

A *uretprobe/* program replaces the return address on the target's stack. An
exception that is thrown through such a call ends the target.

# CALL STACKS

*--call-stack* needs Arch LBR, a kernel that knows the CPU, and *CAP_PERFMON*. The
stacks are of user mode. *ptcap info* and *ptcap report* show them, and
*perf script --no-itrace* has the trigger's as its call chain. No thread is stopped: each
stack is read just after the rings have been copied. If there is no memory for a new
thread, it goes without a stack, and *ptcap* says how many did.

The LBR counts calls and returns, and never looks at the real stack. So:

- Once a thread has been more than 32 calls deep, its outermost callers are gone.
- A function that was entered before *ptcap* attached is missing, as is one that made a
  tail call or was inlined.
- The return of a signal handler pops a real caller.
- Calls that were left by *longjmp*(3), an exception or a switch of fibers stay, between
  the new frames and their real callers.
- The kernel may emulate a call instruction that has a uprobe, which the LBR does not
  see.

The capture holds the LBR of every CPU. It is refused while perf uses that, as for
*perf record -b*, and an LBR event that is opened later is not scheduled until the
capture ends.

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

C++ and Rust names are demangled, without parameters. Functions of one name in one
binary get their parameters, their line or *@*_OFFSET_. The count of calls of an inlined
function says how often it was entered or resumed. A binary whose build ID perf did not
record is decoded with a warning.

## Options of report

*ptcap report* prints one screen: the cause, the call tree, what the call did that
ordinary calls of its function did not, and the functions and lines with the most
time of their own. For a crash it prints the stack and the last calls, and for a
hang each thread's. The tree has 14 of the branches that took 1% of the time or more;
frames without a name give way first, then the insides of libraries and interpreters.
A name of over 60 characters loses its template arguments.

With a _DIRECTORY_ or several files, it groups all their snapshots by cause: the
count, the median and the worst, when, the saved values, and the file to open. A
file that cannot be read is left out, with a warning, and the status is 0 if any could.
In a directory, only the files that begin as traces do, or are named _\*.data_ or
_\*.data.NUMBER_, are tried. One snapshot is decoded on each CPU at a time.

*--full*
	Print the whole tree and whole stacks, and whole names and paths; or every
	group and snapshot.

*--json*
	Print one JSON object. See *JSON*.

## Options of timeline

*-o*, *--output* _OUT_
	Write here, by default to _trace.json.gz_. The suffix chooses the form:
	*.json* or *.json.gz* for Perfetto, *.svg* for a browser, or *.folded* for
	flame graphs. A line of the last is _THREAD_;_CALLER_;_CALLEE_ _NANOSECONDS_.

*--min-duration* _DURATION_
	Merge calls that are shorter. By default that keeps JSON to about 100 MB
	and SVG to about 4 MB. *0ns* keeps every call. Gaps are never merged.

# INFO

*ptcap info* shows the streams, gaps and snapshots of _FILE_, which may be from
*ptcap* or from perf, a directory, or *-* for standard input. It succeeds whatever
gaps the file has. For a file that is truncated or corrupt, it gives the offset and fails.

*--json*
	Print one JSON object. See *JSON*.

# EXTRACT

*ptcap extract* writes each stream of _FILE_ as raw trace, to _cpuN.pt_ or
_tidN.pt_, and the CPU and clock values that libipt needs to _trace.json_.
The overlapping snapshots of *perf record -S* are trimmed on the way. An OVF
packet marks each gap. From a damaged file it saves what comes before the damage, and
fails.

*-o*, *--output* _DIR_
	Write the files here, making the directory if need be.

# TRIM

*ptcap trim* joins raw snapshots of one stream, from the first PSB on, and
removes what they repeat. The inputs are put in order by TSC. Where an overlap
is not certain, nothing is dropped and a gap is reported. *-* is standard input
or output.

Two snapshots are joined if they share a whole PSB+, and every byte beside it, in
exactly one alignment. Padding and the zeros of a ring that never filled take no part.
A tight loop without TSC packets may fit in several alignments, and equal TSCs are never
trusted without the bytes; such an input is kept whole after a gap, with a warning. If
two share nothing, the packet that was cut off is dropped, and the trace resumes at a
PSB. An input without a whole PSB+ is skipped with a warning.

*-o*, *--output* _OUT_
	Write the stream here. It may be one of the inputs, and is replaced only when the
	result is whole.

*--no-tsc*
	Make no use of TSC packets, and keep the order given.

*--ooo-tsc*
	TSCs may be out of order, as in a VM's trace. Keep the order given.

*--mark-gaps*
	Put an OVF packet at each gap, so that no decoder runs across it.

# JSON

Times are nanoseconds of perf's clock, as *perf script --ns* prints them. Stacks are
innermost first. Addresses and offsets are hexadecimal strings. A *cpu*, *pid* or *tid*
that does not apply is -1. Bytes of a name that are not printable UTF-8 appear as
escapes. Later versions may add keys.

## check --json

*cpu*, *pt*, *kernel*, *versions*
	The lines that describe the machine.

*can_record*, *cause*, *remedy*
	A boolean, and text or null. The keys below are there only if it is true.

*largest_buffer*
	Bytes, or null if locked memory is not limited.

*features*
	For each name: *available*, *cause*, *remedy*.

*self_test*
	With *--self-test*, for each stage: *result*, *cause*, *remedy*, *calls*, *decoded*,
	*bytes*, *gaps*, *overflows*. The counts are summed over the kinds of core, and a
	stage fails if it fails on any. A *result* is *passed*, *failed*, *unsupported* if
	the CPU or the kernel lacks the feature, or *skipped* if this user cannot use it now.

*cores*
	With *--self-test*, for each kind of core: *cpu*, *kind* (*P-core*, *E-core* or
	null), *cpuid*, *measurements*, and its own *self_test*.

The file of *--save* has *cpu*, *pt*, *kernel*, *versions*, *cores*, and the reader's
*load_address*. Each stage that failed also has its *config*, and but for the stage
*kernel* its last *trace*, in hexadecimal:

```
jq -r '.cores[0].self_test.streaming.trace' report.json | xxd -r -p >streaming.pt
```

## list --json

Each of *names* has:

*kind*
	*function* or *usdt*. A USDT probe has an item for each of its sites.

*name*, *symbol*, *file*, *offset*
	What to write in a trigger, the function's symbol or null, and where it is.

*can_probe*, *can_time*, *reason*
	Whether *call:*, *span:* and *usdt:* take it; whether *slow:*, *stuck:* and
	*--window* do; and why not, or null.

## info --json

*bytes*
	The size of the PT data. In a file from *perf record -S*, repeats count.

*ptcap_version*, *event*
	The writer's version and its *-e*; null in perf's files.

*finished*
	False if the writer was killed, or is still running. The file is read up to its
	last whole record.

*held_ns*
	How long *--lossless* held threads, summed over them.

*streams*
	For each buffer: *cpu*, *tid*, *bytes*.

*gaps*
	In order of time: *cpu*, *tid*, *time*, *duration_ns*, *cause*, and for *detached*
	the *program*. All that a gap hides lies between its *time* and *duration_ns* later.
	Either is null if it is unknown, and a gap without a duration may last to the end
	of the file. That of a hardware overflow runs from the last timing packet before it
	to the next TSC packet, so a lower *psb_period* narrows it.

*unlisted_gaps*
	How many more gaps there are, beyond the first 1,000,000.

Each of *snapshots* has:

*trigger*
	The *--trigger* as it was typed, or *sigusr2*, *control*, *exit* or *interrupt*.

*pid*, *tid*, *cpu*, *time*
	Who hit the trigger, where and when.

*wall_time*
	RFC 3339, with microseconds and the capture's offset from UTC. It is null in older
	files.

*values*, *value_remarks*
	What *--save* kept, by name: a number, a string, or null if it could not be had. If
	one is null or was cut, *value_remarks* says why.

*passed_over*
	How many hits since the last snapshot got none, because of *--min-interval* or
	because the trace was frozen.

*reach_ns*
	How far back from *time* no CPU's trace was overwritten. It ends at the snapshot
	before, or at the start of the capture. Older files lack it.

*duration_ns*, *complete*, *running*, *timed*
	For *slow:*, *stuck:* and *span:*. The wall time of the call or the span, and
	whether all of it is in the trace, with no gap that could hide a part. If the call
	was still *running*, the duration is its time so far, and *cpu* is -1. *timed*
	describes the trigger's *calls* so far, this one included: *p50_ns*, *p99_ns*,
	*max_ns*, how many were *as_slow*, and the *threshold_ns* in force.

*after_ns*, *stopped_early*
	With *--after*: how long the trace went on, and whether a full ring cut that short.

*signal*, *signal_name*, *fault_address*
	For *crash* and *signal:*, such as 11 and "SIGSEGV". Only a fault has an address.

*call_stack*, *threads*
	With *--call-stack*: the names of functions. If no one thread caused the snapshot,
	*threads* has *pid*, *tid*, *name* and *call_stack* for each traced thread.

## report --json

*cause*
	The first line of the answer.

*wall_time*, *values*, *value_remarks*, *timed*
	As in *info*.

*snapshot*, *trigger*, *function*
	The snapshot's number or 0, its trigger, and the function that was timed.

*start*, *duration_ns*, *resolution_ns*
	The span of time that is shown, and the period of the timing packets or 0.

*running_ns*, *kernel_ns*, *sleeping_ns*, *preempted_ns*, *suspended_ns*, *gap_ns*, *unexplained_ns*
	The parts of that time, summed over the threads shown.

*functions*
	All, most self time first: *name*, *file*, *source* (the _FILE_:_LINE_ of its
	declaration, or null), *inlined*, *calls*, *self_ns*, *total_ns*.

*gaps*
	The same for each cause of gaps.

*tree*
	The same for up to 200 branches, each before its callees, with *depth*. *[syscall]*
	has *syscall* where that is known.

*lines*
	Up to 100 source lines, most time first: *source*, *function*, *self_ns*.

*waits*
	The 10 longest: *state* (*sleeping*, *preempted* or *suspended*), *duration_ns*,
	*stack*, *syscall*, *by_interrupt* and *by*. *by* is null, or has the *tid* and *name*
	of the thread that woke or displaced this one, and as *functions* the stack that had
	most of that thread's time.

*ordinary_calls*, *ordinary_total_ns*
	The calls that this one was compared with.

*ordinary_median_ns*, *ordinary_p10_ns*, *ordinary_p90_ns*
	The spread of those calls and of the outliers.

*ordinary_outliers*, *ordinary_twins*
	The numbers of calls that were left out of the comparison.

*differences*
	As *functions*, with *caller*, and the *ordinary_calls* and *ordinary_total_ns* of
	that branch.

*threads*
	*tid*, *name*, *state* (*running*, *sleeping*, *preempted*, or null without trace),
	*stack*, *frames* (the stack with *name*, *source* and *inlined*) and *last_calls*
	(*name*, *time*, *calls*).

With a directory or several files, there are these in place of the rest:

*groups*
	Most frequent first: *cause*, *count*, *median_ns* and *max_ns* (null if nothing was
	timed), and *snapshots*. Those are slowest first, each with *file*, *snapshot* (from
	1), *duration_ns*, and *wall_time*, *values* and *timed* as in *info*.

*skipped*
	The files that could not be read in full.

## A timeline

This is Chrome's format of trace events. A call is an *X* event with *name*, *pid*, *tid*,
*ts* and *dur*, in microseconds from *otherData.start*. Its *args* can have *source*,
*inlined*, *syscall*, *merged* (the number of calls that it stands for), *twins*, and *cut*:
*start*, *end* or *both* if the trace does not show that end. A wake-up by a traced thread
is a pair of flow events. Fibers have a *tid* above 10,000,000.

## trace.json of extract

A value that the file lacks is left out.

*version*
	1.

*cpu*
	*vendor*, *family*, *model* and *stepping*, from which *pt_cpu_errata*() finds the
	errata.

*mtc_freq*, *nom_freq*, *cpuid_0x15_eax*, *cpuid_0x15_ebx*
	The members of libipt's *struct pt_config* with these names.

*time_shift*, *time_mult*, *time_zero*
	perf's conversion from TSC to its clock. *time_zero* is signed.

*addr_filter*
	With *--filter*, the ranges for libipt's member of that name, once for each mapping:
	*pid* (-1 for the kernel), *action* (*filter* or *stop*), and the first and last
	address as *addr_a* and *addr_b*.

*streams*
	*file*, *cpu*, *tid*, *bytes*, and in *gaps* the offset of the PSB after each gap.

# EXIT STATUS

*record* and *snapshot* exit with the status of _COMMAND_: 128 + _N_ after
signal _N_, and 0 if there is no _COMMAND_. They exit with 125 for a failure of
their own, 126 if _COMMAND_ cannot be run, and 127 if it is not found.

After a failure before tracing begins, _COMMAND_ has not run, and an existing file is
untouched. After a full disk, _COMMAND_ runs on and is waited for, and the file is valid
up to the last records that fit. After *SIGKILL*, _COMMAND_ runs on, and the file decodes
up to the last flush. Either file ends in an *unfinished* gap, which begins at the last
time up to which every CPU is whole.

The other commands exit with 0, with 1 on failure, and with 2 on wrong usage.
*check* succeeds if this user can record a command.

# SERVICE

The unit *ptcap@*_NAME_ runs *ptcap snapshot -G* on _NAME_*.service*, with the
settings in */etc/ptcap/*_NAME_*.conf*, and keeps its newest snapshots in
*/var/lib/ptcap/*_NAME_. _/etc/ptcap/example.conf_ describes the settings.

*ptcap service* _FILE_ is what the unit runs. It reads the settings, fails on a
line that it cannot use, and writes to the current directory. The settings are
_NAME_*=*_VALUE_ lines, which may have quotes, comments, *export*, a BOM and CRLF.
*OPTIONS* is required; leave it empty if only *SIGUSR2* is to take snapshots.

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

Keep the trace of the first call that takes over a millisecond:

```
ptcap snapshot --trigger slow:1ms:handle_request -p "$(pidof server)"
ptcap report
ptcap timeline -o slow.svg
```

_share/doc/ptcap/docs/recipes.md_ has more.

# SEE ALSO

*ptcap*(4), *perf-intel-pt*(1), *perf-script*(1), and the pages in
_share/doc/ptcap_ below the installation's prefix.

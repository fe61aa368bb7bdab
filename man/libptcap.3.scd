LIBPTCAP(3) "ptcap @VERSION@"

# NAME

libptcap - collect the Intel Processor Trace of a thread

# SYNOPSIS

*#include <libptcap.h>*

struct ptcap_trace \**ptcap_open*(const struct ptcap_options \*_options_);++
int *ptcap_start*(struct ptcap_trace \*_trace_);++
int *ptcap_stop*(struct ptcap_trace \*_trace_);++
int *ptcap_read*(struct ptcap_trace \*_trace_, struct ptcap_chunk \*_chunk_);++
int *ptcap_fd*(const struct ptcap_trace \*_trace_);++
void *ptcap_close*(struct ptcap_trace \*_trace_);++
const char \**ptcap_gap_name*(unsigned int _cause_);

unsigned char \**intel_pt_find_overlap*(unsigned char \*_buf_a_, size_t _len_a_,
unsigned char \*_buf_b_, size_t _len_b_, bool _have_tsc_, bool \*_consecutive_,
bool _ooo_tsc_);

Compile and link with *pkg-config --cflags --libs libptcap*.

# DESCRIPTION

The library collects raw trace from the *ptcap*(4) module, for a decoder such as
libipt. It records no mappings and follows no children; *ptcap*(1) does that.
It never prints, exits or handles a signal, and has no global state. Any thread
may use a trace, but only one at a time. A thread can have one trace.

*ptcap_open*() makes a trace that is stopped. With NULL for _options_, it is of
the calling thread in user mode. *ptcap_start*() and *ptcap_stop*() are one
system call each. Each start begins with a PSB, so each run decodes by itself.

*ptcap_read*() takes what is new, up to the next gap. The _size_ bytes at _data_
are contiguous, end with a whole packet, and are valid until the next call on
the trace. _offset_ is their position in all that the CPU has written. When
nothing is new, _size_ and _gap_ are both 0. After a stop, all of the trace is
there to be read. Before, it arrives at each quarter of the buffer and at each
context switch.

*ptcap_fd*() returns the perf event. *poll*(2) finds it readable at each quarter
of the buffer, and gives *POLLHUP* once the thread has ended, or the kernel has
taken the event from it, as at the exec of a setuid program. It takes address
filters through *PERF_EVENT_IOC_SET_FILTER*.

*intel_pt_find_overlap*() is for snapshots from elsewhere, which have no
position. _libptcap.h_ has its contract.

# OPTIONS

Zero is the default of each member but _size_.

_size_
	sizeof(struct ptcap_options). A program keeps working with a library that
	knows more members, and with one that knows fewer if it leaves those zero.

_tid_
	The thread to trace. The default is the caller.

_flags_
	*PTCAP_OPEN_SNAPSHOT* overwrites the oldest trace when the buffer is full.
	A read then copies what is new, even while the trace runs. A thread that
	traces itself always finds more, so it should stop first.
	*PTCAP_OPEN_KERNEL* traces kernel mode as well. *PTCAP_OPEN_START_ON_EXEC*
	starts the trace at the thread's next exec.

_buffer_size_
	The default is 1 MiB, and the limit 2 GiB. It is rounded up to a power of
	two, and to 8 KiB, or 64 KiB for snapshots. It counts as locked memory,
	with 68 KiB more.

_config_
	The bits that _/sys/bus/event_source/devices/ptcap/format_ names. The
	default is branches, with no timing packets.

_capture_
	The key by which the program's own control events reach this trace; see
	*ptcap*(4). The default is one that no other trace has.

# GAPS

_gap_ has *PTCAP_GAP_BIT*(_cause_) set for each reason why trace is missing, and
*ptcap_gap_name*() names a _cause_. If it is 0, the chunk is whole and continues
the one before, unless that one ended in a gap.

*PTCAP_GAP_BUFFER_FULL*, *PTCAP_GAP_HARDWARE_ERROR*, *PTCAP_GAP_VMX*
	Trace is missing after the chunk, and the next begins with a PSB. A full
	buffer has room again from the next start or read.

*PTCAP_GAP_OVERWRITTEN*
	Trace is missing before the chunk, which begins with a PSB.

*PTCAP_GAP_HARDWARE_OVERFLOW*
	The CPU dropped packets within the chunk, and marked the place with an OVF.

*PTCAP_GAP_SIDEBAND_LOST*
	The kernel dropped records, which may have told of a gap within the chunk.
	That takes about 2,000 stops or context switches with no read between.

# RETURN VALUE

*ptcap_open*() returns NULL and sets _errno_ on failure. *ptcap_start*(),
*ptcap_stop*() and *ptcap_read*() return 0, or a negative errno.

*ENODEV*
	The module is not loaded.

*EACCES*, *EPERM*
	The caller may not trace this, or may not lock so much memory.

*EBUSY*
	The thread has a trace already, or *intel_pt* is in use.

*EINVAL*, *E2BIG*
	The options are not valid, or use a member that this library lacks.

*ptcap check* names the cause and the remedy of the first three.

# EXAMPLES

_/usr/share/doc/ptcap/examples_ has a whole reader, _reader.c_, and a fuzzer's
loop that takes its coverage from libipt, _fuzzer.c_.

# SEE ALSO

*ptcap*(1), *ptcap*(4), *perf_event_open*(2)

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf.data file: perf's own structures, then what ptcap adds to them.
 * docs/developers/file-format.md describes the whole. Records that the kernel writes are
 * those of <linux/perf_event.h>.
 *
 *   header | ids | attrs | feature contents | data: records | feature table
 *
 * The pipe form has a perf_pipe_header and then only records. In the directory
 * form the file is DIR/data, and the kernel's text is in DIR/kcore_dir.
 */
#ifndef PTCAP_PERFDATA_FORMAT_H
#define PTCAP_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

#include "libptcap/compat.h"
#include "libptcap/libptcap.h"

#define PERF_FILE_MAGIC		0x32454c4946524550ULL	/* "PERFILE2" */
#define PERF_FEATURE_BITS	256
#define PERF_DIR_DATA		"data"
#define PERF_DIR_KCORE		"kcore_dir"

struct perf_file_section {
	uint64_t offset;
	uint64_t size;
};

/*
 * An entry of @attrs is @attr_size bytes: a perf_event_attr, then the section
 * of its u64 ids. One section per bit of @features follows the data.
 */
struct perf_file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size;
	struct perf_file_section attrs;
	struct perf_file_section data;
	struct perf_file_section event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

struct perf_pipe_header {
	uint64_t magic;
	uint64_t size;
};

/* A string in a feature is a u32 length, then that many bytes, padded with NULs. */
enum perf_feature {
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_OSRELEASE = 4,
	PERF_FEATURE_VERSION = 5,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_CPUID = 9,		/* "GenuineIntel,FAMILY,MODEL,STEPPING" in decimal */
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_PMU_MAPPINGS = 16,
	PERF_FEATURE_AUXTRACE = 18,	/* an index; ptcap leaves it empty, so scan the data */
	PERF_FEATURE_CLOCK_DATA = 29,	/* for "perf script -F tod" */
};

/* The records that the tool writes. They have no sample_id at their end. */
enum perf_user_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_EVENT_TYPE = 65,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,
};

#define PERF_AUXTRACE_INTEL_PT 1

struct perf_record_auxtrace_info {
	struct perf_event_header header;
	uint32_t type;
	uint32_t reserved;
	uint64_t priv[];
};

/*
 * Indices of priv[]. Old files end after PER_CPU_MMAPS, CYC_BIT or later ones.
 * The filter string with its NUL follows, padded to 8 bytes and absent if
 * empty, then a u64 that tells whether the CPU has Event Trace.
 */
enum pt_info {
	PT_INFO_PMU_TYPE,
	PT_INFO_TIME_SHIFT,
	PT_INFO_TIME_MULT,
	PT_INFO_TIME_ZERO,
	PT_INFO_CAP_USER_TIME_ZERO,
	PT_INFO_TSC_BIT,		/* the _BIT and _BITS entries are masks of attr.config */
	PT_INFO_NORETCOMP_BIT,
	PT_INFO_HAVE_SCHED_SWITCH,	/* enum pt_switch_data */
	PT_INFO_SNAPSHOT_MODE,		/* pieces may overlap; never so in ptcap's files */
	PT_INFO_PER_CPU_MMAPS,
	PT_INFO_MTC_BIT,
	PT_INFO_MTC_FREQ_BITS,
	PT_INFO_TSC_CTC_N,		/* CPUID.15H:EBX */
	PT_INFO_TSC_CTC_D,		/* CPUID.15H:EAX */
	PT_INFO_CYC_BIT,
	PT_INFO_MAX_NONTURBO_RATIO,
	PT_INFO_FILTER_STR_LEN,
	PT_INFO_FIXED_COUNT
};

enum pt_switch_data {
	PT_SWITCH_NONE,
	PT_SWITCH_TRACEPOINT,
	PT_SWITCH_PER_TASK,
	PT_SWITCH_CPU_WIDE,
};

/*
 * @size bytes of trace follow, which header.size does not count. They include
 * up to 7 zeros of padding. ptcap pads only between packets, and may split a
 * packet over two records where it needs no padding.
 */
struct perf_record_auxtrace {
	struct perf_event_header header;
	uint64_t size;
	uint64_t offset;	/* of the first byte, among all that the stream's CPU wrote */
	uint64_t reference;	/* the TSC when it was copied */
	uint32_t idx;		/* the stream */
	uint32_t tid;
	uint32_t cpu;
	uint32_t reserved;	/* 0 from perf; see PTCAP_AUXTRACE_TAG */
};

#define PERF_BUILD_ID_MAX		20
/* In header.misc: @size is valid. Without it the ID has 20 bytes. */
#define PERF_RECORD_MISC_BUILD_ID_SIZE	(1 << 15)

struct perf_record_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t id[PERF_BUILD_ID_MAX];
	uint8_t size;
	uint8_t reserved[3];
	char filename[];
};

/* Kernel records. A sample_id ends each, after the name if there is one. */

struct perf_record_ksymbol {
	struct perf_event_header header;
	uint64_t address;
	uint32_t size;
	uint16_t type;
	uint16_t flags;
	char name[];
};

struct perf_record_aux {
	struct perf_event_header header;
	uint64_t aux_offset;
	uint64_t aux_size;
	uint64_t flags;
};

struct perf_record_lost {
	struct perf_event_header header;
	uint64_t id;
	uint64_t lost;
};

/* PERF_RECORD_ITRACE_START begins in the same way, but has no name. */
struct perf_record_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

/* PERF_RECORD_EXIT has the same layout. */
struct perf_record_fork {
	struct perf_event_header header;
	uint32_t pid, ppid;
	uint32_t tid, ptid;
	uint64_t time;
};

struct perf_record_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, len, pgoff;
	char filename[];
};

struct perf_record_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, len, pgoff;
	union {
		struct {
			uint32_t maj, min;
			uint64_t ino, ino_generation;
		};
		/* This form goes with PERF_RECORD_MISC_MMAP_BUILD_ID. */
		struct {
			uint8_t build_id_size;
			uint8_t reserved[3];
			uint8_t build_id[PERF_BUILD_ID_MAX];
		};
	};
	uint32_t prot, flags;
	char filename[];
};

/* Every event of ptcap's has these sample_type bits, so its records end like this. */
#define PTCAP_SAMPLE_ID_TYPE \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct perf_sample_id {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t id;
};

/*
 * What ptcap adds.
 *
 * perf_record_auxtrace.reserved holds PTCAP_AUXTRACE_TAG, the number of padding
 * bytes, and PTCAP_AUXTRACE_MARKER if the CPU wrote none of the payload. Such a
 * record is a gap marker, and stands at each gap that has trace on both sides. It
 * begins with an OVF packet, which keeps decoders from running across the gap, and
 * the stream's next record begins with a PSB. Any other OVF is the hardware's.
 */
#define PTCAP_AUXTRACE_TAG		0x70740000U
#define PTCAP_AUXTRACE_TAG_MASK		0xffff0000U
#define PTCAP_AUXTRACE_MARKER		0x00000100U
#define PTCAP_AUXTRACE_PADDING_MASK	0x00000007U

/*
 * A note is a record of the obsolete type PERF_RECORD_HEADER_EVENT_TYPE, which
 * every perf passes over; old ones refuse a type that they do not know.
 *
 * Kinds may be added, and members appended, within a version: pass over unknown
 * kinds, and find the strings at @text_offset. The version changes only when a
 * reader of the old one would go wrong. Times are perf's, in nanoseconds.
 */
#define PTCAP_NOTE_TYPE		PERF_RECORD_HEADER_EVENT_TYPE
#define PTCAP_NOTE_MAGIC	0x0000007061637470ULL	/* "ptcap" */
#define PTCAP_FORMAT_VERSION	1
/* perf warns of a shorter record of this type, so notes are padded with zeros. */
#define PTCAP_MIN_NOTE_SIZE	80

enum ptcap_note_kind {
	/*
	 * The last record of each flush. When more data is appended, the filler grows to cover the
	 * feature table that follows it; see writer.c.
	 */
	PTCAP_NOTE_FILLER,
	/*
	 * The first record. Strings: ptcap's version, the event as perf would
	 * name it. In a file that has it every gap has a note, but for hardware
	 * overflows; the PERF_RECORD_AUX and PERF_RECORD_LOST records that
	 * repeat some of them for perf's sake must not be counted again.
	 */
	PTCAP_NOTE_BEGIN,
	PTCAP_NOTE_GAP,
	PTCAP_NOTE_SNAPSHOT,
	/* It is the last record, and is missing if the writer was killed or the disk was full. */
	PTCAP_NOTE_END,
	PTCAP_NOTE_THREAD,
	PTCAP_NOTE_DETAILS,
};

struct ptcap_note {
	struct perf_event_header header;
	uint64_t magic;
	uint16_t version;
	uint16_t kind;
	uint16_t text_offset;	/* from the start of the record */
	uint16_t nr_strings;	/* each ends in a NUL, and the next follows at once */
};

struct ptcap_note_filler {
	struct ptcap_note note;
	uint64_t whole_until;	/* the data before it lacks nothing older; 0 if unknown */
};

/* For PTCAP_GAP_DETACHED, its one string is the program's name. */
struct ptcap_note_gap {
	struct ptcap_note note;
	uint64_t time;		/* when it began, or earlier */
	uint32_t cpu;
	uint32_t cause;
	uint64_t duration_ns;	/* an upper bound; 0 if unknown */
	uint32_t tid;		/* 0 unless it is one thread's */
	uint32_t reserved;
};

/* These tell which members of a snapshot note are valid. */
#define PTCAP_SNAPSHOT_DURATION		(1U << 0)	/* duration_ns and _COMPLETE */
#define PTCAP_SNAPSHOT_COMPLETE		(1U << 1)	/* the whole call is in the trace */
#define PTCAP_SNAPSHOT_SIGNAL		(1U << 2)
#define PTCAP_SNAPSHOT_FAULT_ADDRESS	(1U << 3)
#define PTCAP_SNAPSHOT_CALL_STACK	(1U << 4)
#define PTCAP_SNAPSHOT_RUNNING		(1U << 5)	/* the call had not ended */
#define PTCAP_SNAPSHOT_AFTER		(1U << 6)	/* after_ns and _STOPPED_EARLY */
#define PTCAP_SNAPSHOT_STOPPED_EARLY	(1U << 7)	/* a full ring cut --after short */
#define PTCAP_SNAPSHOT_REACH		(1U << 8)	/* reach_ns */

/*
 * Strings: the trigger (its SPEC, "sigusr2", "control", "exit" or "interrupt"),
 * then the functions of the call stack, innermost first. perf is told the same by a
 * sample of an event named "ptcap:TRIGGER", whose call chain has the addresses.
 */
struct ptcap_note_snapshot {
	struct ptcap_note note;
	uint64_t time;
	uint64_t duration_ns;
	uint64_t fault_address;
	int32_t pid, tid;	/* if no thread fired the trigger: the first target, or -1 */
	int32_t cpu;		/* -1 if no thread fired the trigger, as with stuck: */
	int32_t signal;
	uint32_t flags;
	uint32_t passed_over;	/* trigger hits that were ignored since the last snapshot */
	uint64_t after_ns;	/* how long the trace went on after @time */
	uint64_t reach_ns;	/* how far back from @time no CPU's trace is overwritten */
};

/*
 * One stack of the snapshot whose note comes next. Strings: the thread's name, then its
 * functions, innermost first.
 */
struct ptcap_note_thread {
	struct ptcap_note note;
	int32_t pid, tid;
};

/* The calls that a trigger had timed when it fired, this one included. All 0 if it times none. */
struct call_timing {
	uint64_t calls;
	uint64_t as_slow;	/* those that took as long as this one, to within 3.2%, or longer */
	uint64_t p50_ns, p99_ns, max_ns;
	uint64_t threshold_ns;
};

/*
 * More about the snapshot whose note comes next. Each value of --save has four strings: its name;
 * "number", "text" or "none"; the value; and a remark, such as why there is none, or "".
 */
struct ptcap_note_details {
	struct ptcap_note note;
	int64_t wall_ns;	/* the snapshot's time, since 1970 in UTC */
	int32_t utc_offset;	/* of the local time, in seconds */
	uint32_t reserved;
	struct call_timing timed;
};

struct ptcap_note_end {
	struct ptcap_note note;
	uint64_t held_ns;	/* how long --lossless held threads, summed over them */
};

#endif

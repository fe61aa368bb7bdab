// SPDX-License-Identifier: GPL-2.0
/*
 * The flight recorder against a model of what ran. In each tick, each thread that has a CPU does
 * one unit of work, which the trace shows as a packet with the unit's number. The real recorder
 * copies the model's rings and writes files, and those are read back as "ptcap info" would.
 */
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "packets.h"
#include "perfdata/gaps.h"
#include "record/events/attrs.h"
#include "record/output.h"
#include "seeds.h"
#include "unit.h"
#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

#define NR_CPUS		3
#define NR_THREADS	4
#define NR_SNAPSHOTS	8
#define DATA_SIZE	(1 << 20)
#define PSB_PERIOD	150

/* The reader acts between ticks. A thread comes just after that, and leaves just before. */
#define TICK		10

#define TSC_OPCODE	0x19
#define TIP_OPCODE	0x6d
#define TIP_SIZE	7
#define PSB_PLUS_SIZE	(sizeof(PSB PSBEND) - 1 + 8)

struct unit {
	uint64_t time;
	int cpu, tid;
	size_t number_on_cpu;
	bool is_in_file;
};

struct model_cpu {
	int tid;		/* or 0 while it is idle */
	size_t nr_units;
	uint64_t next_psb;
	unsigned int failed_units, dropped_records;
};

static struct {
	bool has_errors, has_joins, loses_switches;
	unsigned int switch_odds;
} scenario;

static struct capture_options options;
static struct tracer tracer;
static struct recorder *recorder;
static struct output *output;
static struct cpu_rings rings[NR_CPUS];
static struct model_cpu cpus[NR_CPUS];
static int threads[NR_THREADS], last_tid;
static struct unit *units;
static size_t nr_units;
static uint64_t now;
static bool is_frozen;

/* With --switch-output, the files before the present one have what ran up to this time. */
static uint64_t earlier_files_end, copied_at;
static uint64_t listed[PTCAP_NR_GAP_CAUSES];

/* These stand in for record/events/. The TSC is in nanoseconds. */
uint64_t tracer_now(const struct tracer *unused __attribute__((unused)))
{
	return now;
}

struct trace_timing tracer_timing(const struct tracer *unused __attribute__((unused)))
{
	return (struct trace_timing){ .pt_info = { [PT_INFO_CAP_USER_TIME_ZERO] = 1,
						   [PT_INFO_TIME_MULT] = 1 } };
}

const struct perf_event_mmap_page *tracer_clock_page(const struct tracer *unused __attribute__((unused)))
{
	static const struct perf_event_mmap_page page = { .cap_user_time_zero = 1, .time_mult = 1 };

	return &page;
}

struct perf_event_attr attrs_dummy(const struct tracer *unused __attribute__((unused)))
{
	return (struct perf_event_attr){ 0 };
}

static struct perf_sample_id id_of(int cpu, uint64_t time)
{
	return (struct perf_sample_id){ .pid = 1, .tid = cpus[cpu].tid, .time = time, .cpu = cpu };
}

static void log_record(int cpu, const void *fixed, size_t size, uint64_t time)
{
	struct perf_event_mmap_page *page = rings[cpu].trace.page;
	const struct perf_sample_id id = id_of(cpu, time);
	struct records record = { 0 };

	records_add(&record, fixed, size, NULL, &id);
	memcpy((char *)page + PAGE_SIZE + page->data_head, record.buf, record.len);
	page->data_head += record.len;
	records_free(&record);
}

static void log_switch(int cpu, uint16_t misc, uint64_t time)
{
	const struct perf_event_header record = { .type = PERF_RECORD_SWITCH, .misc = misc };

	log_record(cpu, &record, sizeof(record), time);
}

/* The kernel tells of dropped records only with the next one. */
static void log_switch_or_drop(int cpu, uint16_t misc, uint64_t time)
{
	struct model_cpu *state = &cpus[cpu];
	const struct perf_record_lost lost = { { .type = PERF_RECORD_LOST }, 0, 1 };

	if (!scenario.loses_switches || !one_in(state->dropped_records ? 2 : 30)) {
		state->dropped_records = 0;
		log_switch(cpu, misc, time);
	} else if (!state->dropped_records++) {
		log_record(cpu, &lost, sizeof(lost), time);
	}
}

static void log_exit(int cpu)
{
	const struct perf_record_fork exit = { .header.type = PERF_RECORD_EXIT, .pid = 1,
					       .tid = cpus[cpu].tid };
	const struct perf_sample_id id = id_of(cpu, now + TICK - 1);
	struct records records = { 0 };

	records_add(&records, &exit, sizeof(exit), NULL, &id);
	recorder_add_tracking(recorder, &records);
	records_free(&records);
	for (int i = 0; i < NR_THREADS; i++)
		if (threads[i] == cpus[cpu].tid)
			threads[i] = ++last_tid;
}

static void put_trace(int cpu, const void *bytes, size_t len)
{
	struct ring *ring = &rings[cpu].trace;

	for (size_t i = 0; i < len; i++)
		ring->aux[ring->page->aux_head++ % ring->aux_size] = ((const unsigned char *)bytes)[i];
}

static void fail_trace(int cpu)
{
	const struct perf_record_aux aux = { .header.type = PERF_RECORD_AUX,
					     .aux_offset = rings[cpu].trace.page->aux_head,
					     .flags = PERF_AUX_FLAG_PARTIAL | PTCAP_AUX_FLAG_ERROR };

	log_record(cpu, &aux, sizeof(aux), now + 2);
	cpus[cpu].failed_units = 1 + below(20);
	cpus[cpu].next_psb = 0;
}

static void do_unit(int cpu)
{
	struct model_cpu *state = &cpus[cpu];
	uint64_t head = rings[cpu].trace.page->aux_head;
	uint64_t tsc = now << 8 | TSC_OPCODE, tip = nr_units << 8 | TIP_OPCODE;

	*ARRAY_APPEND(units, nr_units) = (struct unit){ now + TICK / 2, cpu, state->tid,
							state->nr_units++, false };
	if (scenario.has_errors && !is_frozen && !state->failed_units && one_in(100))
		fail_trace(cpu);
	if (is_frozen)
		return;
	if (state->failed_units) {
		state->failed_units--;
		return;
	}
	if (head >= state->next_psb) {
		put_trace(cpu, PSB, sizeof(PSB) - 1);
		put_trace(cpu, &tsc, sizeof(tsc));
		put_trace(cpu, PSBEND, sizeof(PSBEND) - 1);
		state->next_psb = head + PSB_PERIOD;
	}
	put_trace(cpu, &tip, TIP_SIZE);
}

static bool is_running(int tid)
{
	for (int cpu = 0; cpu < NR_CPUS; cpu++)
		if (cpus[cpu].tid == tid)
			return true;
	return false;
}

static void run_tick(void)
{
	for (int cpu = 0; cpu < NR_CPUS; cpu++) {
		int tid = threads[below(NR_THREADS)];

		if (!cpus[cpu].tid && !is_running(tid) && one_in(2 * scenario.switch_odds)) {
			cpus[cpu].tid = tid;
			/* A thread that joins a cgroup while it runs has no switch-in. */
			if (!scenario.has_joins || is_frozen || !one_in(4))
				log_switch_or_drop(cpu, 0, now + 1);
			else
				cpus[cpu].next_psb = 0;
		}
		if (cpus[cpu].tid)
			do_unit(cpu);
	}
	for (int cpu = 0; cpu < NR_CPUS; cpu++) {
		if (!cpus[cpu].tid || !one_in(scenario.switch_odds))
			continue;
		if (one_in(5))
			log_exit(cpu);
		else
			log_switch_or_drop(cpu, PERF_RECORD_MISC_SWITCH_OUT, now + TICK - 1);
		cpus[cpu].tid = 0;
	}
	now += TICK;
}

static void run_ticks(unsigned int most)
{
	for (unsigned int count = below(most + 1); count; count--)
		run_tick();
}

/*
 * Set is_in_file for the units in @stream. Two that follow each other with no gap marker between
 * them must also have run one after the other.
 */
static void decode(const struct trace_stream *stream)
{
	const struct unit *last = NULL;

	for (const struct trace_piece *piece = stream->pieces;
	     piece < stream->pieces + stream->nr_pieces; piece++) {
		last = piece->after_gap ? NULL : last;
		for (size_t at = 0; at < piece->data.len;) {
			uint64_t number = 0;

			if (piece->data.buf[at] != TIP_OPCODE) {
				at += PSB_PLUS_SIZE;
				continue;
			}
			memcpy(&number, piece->data.buf + at + 1, TIP_SIZE - 1);
			ck_assert_msg(!units[number].is_in_file, "a unit is in the file twice");
			ck_assert_msg(!last || units[number].number_on_cpu == last->number_on_cpu + 1,
				      "a decoder would run across a hole");
			units[number].is_in_file = true;
			last = &units[number];
			at += TIP_SIZE;
		}
	}
}

static bool hides(const struct trace_gap *gap, const struct unit *unit)
{
	return gap->owner.cpu == unit->cpu && gap->time <= unit->time && unit->time <= gap_end(gap);
}

static void check_nothing_is_lost_in_silence(const struct perf_contents *file)
{
	uint64_t start = file->snapshots[0].note.time, end = 0;

	for (size_t i = 0; i < file->nr_snapshots; i++)
		end = MAX(end, file->snapshots[i].note.time);
	for (size_t i = 0; i < nr_units; i++)
		if (units[i].is_in_file)
			start = MIN(start, units[i].time);
	for (const struct unit *unit = units; unit < units + nr_units; unit++) {
		bool is_known = unit->is_in_file || unit->time < MAX(start, earlier_files_end) ||
				unit->time > end;

		for (size_t i = 0; !is_known && i < file->nr_gaps; i++)
			is_known = hides(&file->gaps[i], unit);
		if (!is_known)
			ck_abort_msg("the unit at %zu on CPU %d is missing, and in no gap",
				     (size_t)unit->time, unit->cpu);
	}
}

static void check_each_gap_hides_something(const struct perf_contents *file)
{
	for (const struct trace_gap *gap = file->gaps; gap < file->gaps + file->nr_gaps; gap++) {
		bool is_true = false;

		for (size_t i = 0; !is_true && i < nr_units; i++)
			is_true = !units[i].is_in_file && hides(gap, &units[i]);
		ck_assert_msg(is_true, "nothing was lost in the %s gap at %zu on CPU %d",
			      ptcap_gap_name(gap->cause), (size_t)gap->time, gap->owner.cpu);
	}
}

static void check_verdict(const struct ptcap_note_snapshot *note, bool is_exact)
{
	bool is_whole = true;

	for (const struct unit *unit = units; unit < units + nr_units; unit++)
		if (unit->tid == note->tid && unit->time > note->time - note->duration_ns &&
		    unit->time < note->time)
			is_whole &= unit->is_in_file;
	if (note->flags & PTCAP_SNAPSHOT_COMPLETE)
		ck_assert_msg(is_whole, "a call that lacks a unit is said to be complete");
	else
		ck_assert_msg(!is_whole || !is_exact, "a whole call is said to be incomplete");
}

/* Where switches are missing, the recorder has to assume the worst. */
static void check_file(void)
{
	bool knows_turns = !scenario.has_joins && !scenario.loses_switches;
	const struct gap_totals totals = ledger_totals(tracer.ledger);
	const struct ptcap_note_snapshot *note;
	struct perf_contents file;
	uint64_t unlisted;

	ck_assert_msg(!perf_contents_open(&file, output_status(output).path) &&
		      !perf_contents_find_gaps(&file, &unlisted), "%s", error_text());
	for (size_t i = 0; i < nr_units; i++)
		units[i].is_in_file = false;
	for (size_t i = 0; i < file.nr_streams; i++)
		decode(&file.streams[i]);
	check_nothing_is_lost_in_silence(&file);
	if (knows_turns)
		check_each_gap_hides_something(&file);
	note = &file.snapshots[file.nr_snapshots - 1].note;
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		check_verdict(note, knows_turns && !scenario.has_errors);

	if (options.switch_output) {
		earlier_files_end = copied_at;
		unlink(output_status(output).path);
	} else {
		memset(listed, 0, sizeof(listed));
	}
	for (size_t i = 0; i < file.nr_gaps; i++)
		listed[file.gaps[i].cause]++;
	ck_assert_msg(!memcmp(listed, totals.by_cause, sizeof(listed)), "the ledger and the file differ");
	perf_contents_free(&file);
}

static void copy_rings(const struct trigger_hit *hit)
{
	ck_assert(!recorder_copy(recorder, TRIGGER_SIGUSR2, hit));
	copied_at = now;
	run_ticks(3);
}

static void write_snapshot(void)
{
	const struct snapshot *snapshot;

	run_ticks(3);
	ck_assert_msg(!recorder_write(recorder, 0, &snapshot), "%s", error_text());
	check_file();
}

static void thaw(uint64_t frozen_at)
{
	recorder_begin_thaw(recorder, frozen_at);
	is_frozen = false;
	for (int cpu = 0; cpu < NR_CPUS; cpu++)
		cpus[cpu].next_psb = 0;
	recorder_end_thaw(recorder);
}

/* The call began with one of the last units, and ends now. */
static void take_slow_call(void)
{
	const struct unit first = units[nr_units - 1 - below(MIN(nr_units, 200))];
	struct trigger_hit hit = { .spec = options.specs[0], .tid = first.tid, .time = now,
				   .start_time = first.time - 1, .duration_ns = now - first.time + 1 };

	is_frozen = true;
	run_ticks(10);
	copy_rings(&hit);
	thaw(hit.time);
	write_snapshot();
}

/* As when a mark has stopped the trace for a fault that was no crash */
static void freeze_in_vain(void)
{
	uint64_t frozen_at = now;

	is_frozen = true;
	run_ticks(10);
	thaw(frozen_at);
}

static void start(int seed, const char *path)
{
	static const char *specs[] = { "slow" };
	static char *argv[] = { "ptcap", NULL };
	size_t ring_size;

	use_seed(seed);
	scenario.has_errors = one_in(3);
	scenario.has_joins = one_in(5);
	scenario.loses_switches = one_in(5);
	scenario.switch_odds = 2 << below(5);
	ring_size = 512 << below(5);
	options = (struct capture_options){
		.argv = argv, .output = path, .snapshots = true, .specs = specs, .nr_specs = 1,
		.switch_output = one_in(3), .event = { .pmu = "ptcap", .name = "ptcap//u" } };
	tracer = (struct tracer){ .options = &options, .ledger = ledger_new(), .buffer = ring_size,
				  .cpus = rings, .nr_cpus = NR_CPUS, .nr_traced = NR_CPUS };
	for (int cpu = 0; cpu < NR_CPUS; cpu++)
		rings[cpu] = (struct cpu_rings){ .cpu = cpu, .trace = {
			.data_size = DATA_SIZE, .page = xcalloc(1, PAGE_SIZE + DATA_SIZE),
			.aux_size = ring_size, .aux = xcalloc(1, ring_size), .overwrite = true } };
	for (int i = 0; i < NR_THREADS; i++)
		threads[i] = ++last_tid;
	now = 1000;
}

START_TEST(a_file_has_all_that_ran_or_a_gap_and_no_gap_where_nothing_was_lost)
{
	char *path = xasprintf("%s/ptcap-select-%d", temporary_directory(), getpid());
	struct binaries *binaries = binaries_new(NULL);

	start(_i, path);
	output = output_new(&options, tracer.ledger, binaries);
	recorder = recorder_new(&tracer, output, NULL, binaries);
	ck_assert_msg(!output_prepare(output), "%s", error_text());
	for (int i = 0; i < NR_SNAPSHOTS; i++) {
		run_ticks(10 << below(6));
		if (one_in(4)) {
			freeze_in_vain();
			run_ticks(20);
		}
		if (nr_units && !one_in(3)) {
			take_slow_call();
		} else {
			copy_rings(NULL);
			write_snapshot();
		}
	}
	ck_assert(!output_close(output, 0));
	unlink(path);
	recorder_free(recorder);
	output_free(output);
	binaries_free(binaries);
	free(path);
}

static uint64_t write_notes(struct ledger *ledger, enum ptcap_gap_cause cause)
{
	struct records notes = { 0 };

	ledger_write(ledger, UINT64_MAX, &notes);
	records_free(&notes);
	return ledger_totals(ledger).by_cause[cause];
}

START_TEST(a_full_ledger_still_covers_every_gap)
{
	struct ledger *ledger = ledger_new();
	struct trace_gap *gaps;
	size_t count;

	for (int i = 1; i <= LEDGER_SIZE + 1; i++)
		ledger_add_not_followed(ledger, i, 10ULL * i, 10ULL * i + 5);
	gaps = ledger_list(ledger, &count);
	ck_assert_uint_eq(count, 2);
	ck_assert(gaps[0].owner.tid == -1 && gaps[0].time == 10 &&
		  gap_end(&gaps[0]) == 10 * LEDGER_SIZE + 5);
	ck_assert_uint_eq(write_notes(ledger, PTCAP_GAP_NOT_FOLLOWED), 2);
	free(gaps);
	ledger_free(ledger);
}

START_TEST(a_thread_that_stays_untraced_is_a_gap_in_each_file_that_is_kept)
{
	struct ledger *ledger = ledger_new();

	ledger_add_not_followed(ledger, 1, 10, 20);
	ledger_add_not_followed(ledger, 2, 10, 0);
	ck_assert_uint_eq(write_notes(ledger, PTCAP_GAP_NOT_FOLLOWED), 2);
	ledger_end_file(ledger, true);
	ck_assert_uint_eq(write_notes(ledger, PTCAP_GAP_NOT_FOLLOWED), 3);
	ledger_end_file(ledger, false);
	ck_assert_uint_eq(write_notes(ledger, PTCAP_GAP_NOT_FOLLOWED), 3);
	ledger_free(ledger);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_file_has_all_that_ran_or_a_gap_and_no_gap_where_nothing_was_lost,
			    0, nr_seeds(200));
	tcase_add_test(tests, a_full_ledger_still_covers_every_gap);
	tcase_add_test(tests, a_thread_that_stays_untraced_is_a_gap_in_each_file_that_is_kept);
}

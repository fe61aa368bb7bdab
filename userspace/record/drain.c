// SPDX-License-Identifier: GPL-2.0
/*
 * A drain goes by the PERF_RECORD_AUX and not by aux_head, so that it never takes
 * bytes without knowing whether a gap follows them.
 */
#include "record/drain.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "util/array.h"
#include "util/control.h"
#include "util/error.h"

#define STACK_SIZE (256 << 10)

/* Only its thread touches it until that has ended, but anyone may read @whole_until. */
struct drain {
	struct drains *all;
	struct cpu_rings *rings;
	struct stream_writer *stream;
	pthread_t thread;
	uint64_t tail;
	struct records records;
	bool in_gap;		/* no trace has come since the last gap */
	bool needs_restart;	/* intel_pt may have found no room, and said nothing */
	uint64_t first_full;	/* when the buffer was first found full, or 0 */
	bool leaving, idle;	/* a thread has switched out; and its last trace has come */
	uint64_t time_running;	/* of the events, when they were last asked */
	_Atomic uint64_t whole_until;	/* the file lacks nothing older of this CPU */
	int err;
	char *error;
};

struct drains {
	struct tracer *tracer;
	struct output *output;
	int stop_fd;
	size_t nr_started;
	struct drain list[];
};

static int take_trace(struct drain *drain, uint64_t head, bool cut)
{
	struct trace_bytes bytes;
	int err;

	if (head <= drain->tail)
		return 0;
	bytes = ring_aux_bytes(&drain->rings->trace, drain->tail, head);
	bytes.cut = cut;
	err = stream_write(drain->stream, bytes);
	drain->needs_restart |= head - drain->tail > drain->rings->trace.aux_size / 2;
	drain->in_gap = false;
	drain->tail = head;
	/*
	 * intel_pt adds the pages of the head and of the room, and drops the carry of their offsets.
	 * Unless the tail begins a page, that can put its STOP behind the head, and trace is overwritten.
	 */
	if (drain->all->tracer->options->event.builtin)
		head &= PAGE_MASK;
	ring_set_aux_tail(&drain->rings->trace, head);
	return err;
}

static int take_gap(struct drain *drain, enum ptcap_gap_cause cause, uint64_t offset,
		    const struct perf_sample_id *id)
{
	int err = take_trace(drain, offset, true);

	if (cause == PTCAP_GAP_BUFFER_FULL && !drain->first_full)
		drain->first_full = id->time ?: 1;
	if (err || drain->in_gap)
		return err;
	drain->in_gap = true;
	return stream_gap(drain->stream, cause, id, offset);
}

static bool is_aux(const struct perf_event_header *record, void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_AUX;
}

/* Returns the time up to which the trace is all published, given that it was up to @time. */
static uint64_t follow_thread(struct drain *drain, const struct perf_event_header *record,
			      uint64_t time)
{
	if (record->type == PERF_RECORD_AUX) {
		drain->idle = drain->leaving;
		return record_id(record)->time;
	}
	drain->leaving = record->type == PERF_RECORD_SWITCH &&
			 (record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	drain->idle = false;
	return time;
}

/*
 * The records do not show that a CPU has fallen idle if its thread exited, or left no trace in
 * its last turn. Asking the events interrupts the CPU, so that is for when it has been silent.
 */
static void check_idle(struct drain *drain)
{
	uint64_t earlier = drain->time_running;

	drain->time_running = ring_time_running(&drain->rings->trace);
	drain->idle = drain->time_running == earlier;
}

static int collect(struct drain *drain, bool last)
{
	struct records *records = &drain->records;
	uint64_t now = ring_time_now(&drain->rings->trace), whole_until = drain->whole_until;
	uint64_t head = ring_aux_head(&drain->rings->trace), reported = 0;
	bool unsure = cpu_rings_read_trace(drain->rings, records);
	int err = 0;

	for_each_record(record, records) {
		enum ptcap_gap_cause cause;

		whole_until = follow_thread(drain, record, whole_until);
		if (record->type != PERF_RECORD_AUX)
			continue;
		reported = ring_record_end(&drain->rings->trace, record);
		if (!err && ring_record_gap(record, &cause))
			err = take_gap(drain, cause, reported, record_id(record));
	}
	records_remove(records, is_aux, NULL);

	/* Records were dropped, and with them perhaps the news of a full buffer. */
	if (unsure && head > reported && head > drain->tail + drain->rings->trace.aux_size / 2)
		err = err ?: take_gap(drain, PTCAP_GAP_BUFFER_FULL, head, &(struct perf_sample_id){
			.pid = -1, .tid = -1, .time = whole_until,
			.cpu = drain->stream->cpu, .id = ID_TRACE });
	if ((!unsure && !last) || head < reported)
		head = reported;
	err = err ?: take_trace(drain, head, false);
	/* These go out even after an error, since the trace that was written needs them. */
	err = output_records(drain->all->output, records) ?: err;
	records->len = 0;
	if (!err)
		drain->whole_until = drain->idle ? now : whole_until;
	return err;
}

static int restart(struct drain *drain, int wake_fd)
{
	if (wake_fd >= 0)
		return control_perform(wake_fd, NULL);
	if (drain->needs_restart || drain->first_full)
		ring_enable(&drain->rings->trace, true);
	drain->needs_restart = false;
	return 0;
}

/*
 * perf switches off each event of intel_pt that finds the buffer full. For one that was just
 * being switched in, it does so only after that thread's next turn, whenever that is, and logs
 * nothing. So from then on, the trace of this CPU is never known to be whole.
 */
static int note_builtin_doubt(const struct drain *drain)
{
	const struct tracer *tracer = drain->all->tracer;
	uint64_t now = tracer_now(tracer);

	if (!tracer->options->event.builtin || !drain->first_full)
		return 0;
	return output_gap(drain->all->output, &(struct trace_gap){
		.owner = { drain->rings->cpu, -1 }, .cause = PTCAP_GAP_BUFFER_FULL,
		.time = drain->first_full, .duration_ns = now - MIN(now, drain->first_full) });
}

static int drain_until_stopped(struct drain *drain, int wake_fd)
{
	struct pollfd polls[2] = { { .fd = drain->all->stop_fd, .events = POLLIN } };
	int err = 0;

	while (!err) {
		ring_prepare_poll(&drain->rings->trace, &polls[1]);
		if (!poll(polls, ARRAY_SIZE(polls), FLUSH_INTERVAL_MS) && !drain->idle &&
		    !traces_cpus(drain->all->tracer->options))
			check_idle(drain);
		if (polls[0].revents)
			break;
		err = collect(drain, false);
		if (drain->all->output->reached_max_size) {
			/* The main thread may be waiting for the disk while the buffers fill. */
			tracer_enable(drain->all->tracer, false);
			break;
		}
		err = err ?: restart(drain, wake_fd);
	}
	return err;
}

static void *drain_main(void *argument)
{
	struct drain *drain = argument;
	bool builtin = drain->all->tracer->options->event.builtin;
	int wake_fd = builtin ? -1 : control_open(PTCAP_VERB_WAKE);

	drain->err = builtin || wake_fd >= 0 ? drain_until_stopped(drain, wake_fd) : wake_fd;
	if (drain->err)
		drain->error = xstrdup(error_text());
	eventfd_write(drain->all->stop_fd, 1);
	if (wake_fd >= 0)
		close(wake_fd);
	return NULL;
}

int drains_start(struct drains **result, struct tracer *tracer, struct output *output)
{
	struct drains *drains = xcalloc(1, sizeof(*drains) +
					   tracer->nr_traced * sizeof(drains->list[0]));
	pthread_attr_t attr;
	int errnum;

	*result = drains;
	drains->tracer = tracer;
	drains->output = output;
	drains->stop_fd = eventfd(0, EFD_CLOEXEC);
	errnum = drains->stop_fd < 0 ? errno : 0;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (size_t i = 0; !errnum && i < tracer->nr_traced; i++) {
		struct drain *drain = &drains->list[i];

		*drain = (struct drain){ .all = drains, .rings = &tracer->cpus[i],
					 .stream = &output->streams[i],
					 .tail = tracer->cpus[i].trace.aux_base,
					 .idle = !traces_cpus(tracer->options) };
		errnum = pthread_create(&drain->thread, &attr, drain_main, drain);
		drains->nr_started += !errnum;
	}
	pthread_attr_destroy(&attr);
	return errnum ? fail(errnum, "cannot start a thread for each CPU: %m") : 0;
}

int drains_fd(const struct drains *drains)
{
	return drains->stop_fd;
}

uint64_t drains_whole_until(const struct drains *drains)
{
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < drains->nr_started; i++) {
		uint64_t time = drains->list[i].whole_until;

		least = MIN(least, time);
	}
	return least;
}

int drains_finish(struct drains *drains)
{
	int err = 0;

	tracer_enable(drains->tracer, false);
	eventfd_write(drains->stop_fd, 1);
	for (size_t i = 0; i < drains->nr_started; i++)
		pthread_join(drains->list[i].thread, NULL);
	/* A drain may have restarted its events. */
	if (drains->tracer->options->event.builtin)
		tracer_enable(drains->tracer, false);

	for (struct drain *drain = drains->list; drain < drains->list + drains->nr_started;
	     drain++) {
		if (!err)
			err = drain->err ? fail(-drain->err, "%s", drain->error) :
					   collect(drain, true) ?: note_builtin_doubt(drain);
		records_free(&drain->records);
		free(drain->error);
	}
	if (drains->stop_fd >= 0)
		close(drains->stop_fd);
	free(drains);
	return err;
}

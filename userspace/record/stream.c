// SPDX-License-Identifier: GPL-2.0
/*
 * A drain goes by the PERF_RECORD_AUX and not by aux_head, so that it never takes
 * bytes without knowing whether a gap follows them.
 */
#include "record/stream.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "record/events/builtin.h"
#include "record/freeze.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

#define STACK_SIZE (256 << 10)

/* One CPU's drain. While its thread runs, other threads may only read @whole_until. */
struct drain {
	struct drains *all;
	struct cpu_rings *rings;
	struct builtin *builtin;	/* or NULL */
	struct stream_writer *stream;
	pthread_t thread;
	uint64_t tail;
	struct records records;
	struct breaks breaks;
	bool in_gap;		/* no trace has come since the last gap */
	bool leaving;		/* the last sideband record was a switch-out */
	bool idle;		/* the trace up to that switch-out has come too */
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

static int write_cut(struct drain *drain, struct trace_cut *cut)
{
	struct ring *ring = &drain->rings->trace;
	struct trace_bytes bytes = { .offset = cut->from };
	int err;

	if (cut->to > cut->from)
		bytes = ring_aux_bytes(ring, cut->from, cut->to);
	else if (drain->in_gap)
		return 0;
	err = stream_write(drain->stream, bytes, &cut->end);
	drain->in_gap = cut->end.causes;
	return err;
}

static int take_trace(struct drain *drain, uint64_t head)
{
	int err = 0;

	for (bool more = true; more && !err;) {
		uint64_t tail = drain->tail;
		struct trace_cut cut;

		more = breaks_cut(&drain->breaks, &drain->tail, MAX(head, tail), &cut);
		err = write_cut(drain, &cut);
		if (drain->tail == tail)
			continue;
		if (drain->builtin)
			builtin_release(drain->builtin, tail, drain->tail);
		else
			ring_set_aux_tail(&drain->rings->trace, drain->tail);
	}
	return err;
}

static int take_break(struct drain *drain, struct trace_break end)
{
	if (drain->builtin)
		builtin_note_break(drain->builtin, &end);
	breaks_add(&drain->breaks, end);
	return take_trace(drain, end.offset);
}

static bool is_aux(const struct perf_event_header *record, void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_AUX;
}

/*
 * Update @drain for @record. Returns the time up to which all trace has been published, which was
 * @time before @record.
 */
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
 * The records do not show that a CPU has fallen idle if its thread exited, or left no trace in its
 * last turn. The events' running time does, but reading it interrupts the CPU, so this is only for
 * a CPU that has been silent.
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
	uint64_t now = tracer_now(drain->all->tracer), whole_until = drain->whole_until;
	uint64_t head, reported = 0;
	int err = 0, sideband_err;
	bool unsure;

	if (drain->rings->log)
		cpu_rings_publish(drain->rings);
	head = ring_aux_head(&drain->rings->trace);
	unsure = cpu_rings_read_trace(drain->rings, records);
	for_each_record(record, records) {
		struct trace_break end;

		whole_until = follow_thread(drain, record, whole_until);
		if (record->type != PERF_RECORD_AUX)
			continue;
		end = cpu_rings_record_end(drain->rings, record);
		reported = end.offset;
		if (!err && end.causes)
			err = take_break(drain, end);
	}
	records_remove(records, is_aux, NULL);

	/* Records were dropped, and with them perhaps the news of a full buffer. */
	if (!err && unsure && head > reported && head > drain->tail + drain->rings->trace.aux_size / 2)
		err = take_break(drain, (struct trace_break){
			.offset = head, .resume = head, .causes = PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL),
			.time = whole_until, .pid = -1, .tid = -1 });
	if ((!unsure && !last) || head < reported)
		head = reported;
	if (!err)
		err = take_trace(drain, head);
	/* Write the sideband even after an error, since the trace that was written needs it. */
	sideband_err = output_records(drain->all->output, records);
	records->len = 0;
	if (err || sideband_err)
		return sideband_err ? sideband_err : err;
	drain->whole_until = drain->idle || drain->rings->log ? now : whole_until;
	return 0;
}

static int drain_until_stopped(struct drain *drain, int wake_fd)
{
	struct pollfd polls[3] = {
		[0] = { .fd = drain->all->stop_fd, .events = POLLIN },
		[2] = { .fd = drain->rings->log ? module_log_fd(drain->rings->log) : -1, .events = POLLIN },
	};
	int err = 0;

	while (!err) {
		ring_prepare_poll(&drain->rings->trace, &polls[1]);
		if (!poll(polls, ARRAY_SIZE(polls), FLUSH_INTERVAL_MS) && !drain->idle &&
		    !tracer_is_cpu_wide(drain->all->tracer))
			check_idle(drain);
		if (polls[0].revents)
			break;
		err = collect(drain, false);
		if (output_is_full(drain->all->output)) {
			/* The main thread may be waiting for the disk while the buffers fill. */
			freeze_stop_trace(drain->all->tracer);
			break;
		}
		if (drain->builtin)
			builtin_restart(drain->builtin);
		else if (!err)
			err = verb_perform(wake_fd, NULL);
	}
	return err;
}

static void *drain_main(void *argument)
{
	struct drain *drain = argument;
	int wake_fd = drain->builtin ? -1 : verb_open(PTCAP_VERB_WAKE);

	drain->err = drain->builtin || wake_fd >= 0 ? drain_until_stopped(drain, wake_fd) : wake_fd;
	if (drain->err)
		drain->error = xstrdup(error_text());
	eventfd_write(drain->all->stop_fd, 1);
	if (wake_fd >= 0)
		close(wake_fd);
	return NULL;
}

struct drains *drains_new(struct tracer *tracer, struct output *output)
{
	struct drains *drains = xcalloc(1, sizeof(*drains) +
					   tracer->nr_traced * sizeof(drains->list[0]));

	drains->tracer = tracer;
	drains->output = output;
	drains->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (size_t i = 0; i < tracer->nr_traced; i++)
		drains->list[i] = (struct drain){ .all = drains, .rings = &tracer->cpus[i],
						  .builtin = builtin_new(tracer, &tracer->cpus[i]),
						  .stream = output_stream(output, i) };
	return drains;
}

void drains_free(struct drains *drains)
{
	if (!drains)
		return;
	for (size_t i = 0; i < drains->tracer->nr_traced; i++) {
		builtin_free(drains->list[i].builtin);
		records_free(&drains->list[i].records);
		free(drains->list[i].error);
	}
	if (drains->stop_fd >= 0)
		close(drains->stop_fd);
	free(drains);
}

int drains_run(struct drains *drains)
{
	int errnum = drains->stop_fd < 0 ? EMFILE : 0;
	pthread_attr_t attr;
	eventfd_t stops;

	eventfd_read(drains->stop_fd, &stops);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	while (!errnum && drains->nr_started < drains->tracer->nr_traced) {
		struct drain *drain = &drains->list[drains->nr_started];
		const struct ring *ring = &drain->rings->trace;

		drain->idle = !ring->page || (!drain->tail && !traces_cpus(drains->tracer->options));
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

static int collect_rest(struct drain *drain)
{
	bool is_end = drain->all->tracer->ended;
	int err;

	if (drain->err)
		return fail(-drain->err, "%s", drain->error);
	if (drain->builtin)
		builtin_restart(drain->builtin);
	err = collect(drain, true);
	if (drain->builtin && is_end)
		builtin_finish(drain->builtin);
	return err;
}

int drains_stop(struct drains *drains)
{
	int err = 0;

	eventfd_write(drains->stop_fd, 1);
	for (size_t i = 0; i < drains->nr_started; i++)
		pthread_join(drains->list[i].thread, NULL);
	for (size_t i = 0; !err && i < drains->nr_started; i++)
		err = collect_rest(&drains->list[i]);
	drains->nr_started = 0;
	return err;
}

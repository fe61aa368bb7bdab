// SPDX-License-Identifier: GPL-2.0
#include "check/self.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/control.h"
#include "capture/event.h"
#include "capture/pmu.h"
#include "diagnose/diagnose.h"
#include "util/array.h"
#include "util/error.h"

#define DATA_SIZE (64 << 10)

static uint64_t overhead(uint64_t aux_size __attribute__((unused)))
{
	return getpagesize() + DATA_SIZE;
}

int self_attr(uint64_t options, struct perf_event_attr *attr)
{
	struct trace_event event = { 0 };
	int err, type = diagnose_pmu(PTCAP_PMU_NAME);

	if (type < 0)
		return type;
	err = event_parse(DEFAULT_EVENT, &event) ?: event_configure(&event, PTCAP_PMU_NAME);
	*attr = (struct perf_event_attr){
		.type = type,
		.size = sizeof(*attr),
		.config = event.config[0],
		.config1 = options,
		.config2 = CAPTURE_KEY,
		.sample_type = PTCAP_SAMPLE_ID_TYPE,
		.sample_id_all = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	event_free(&event);
	return err;
}

int self_open(struct self_trace *self)
{
	struct ring *ring = &self->ring;
	struct perf_event_attr attr;
	int fd, err = self_attr(ring->overwrite ? PTCAP_ABS_HEAD : 0, &attr);

	if (err)
		return err;
	attr.aux_watermark = ring->overwrite ? 0 : ring->aux_size / 4;
	fd = pmu_open_event(&attr, 0, -1);
	if (fd < 0)
		return diagnose_open(-fd, PTCAP_PMU_NAME, &attr, 0);
	ring->data_size = DATA_SIZE;
	err = ring_add_event(ring, fd);
	if (err)
		return diagnose_mmap(-err, PTCAP_PMU_NAME, 1, overhead, ring->aux_size);
	return 0;
}

void self_close(struct self_trace *self)
{
	ring_close(&self->ring);
	records_free(&self->bytes);
	free(self->gaps);
}

static int note_gap(struct self_trace *self, const struct perf_event_header *record)
{
	const struct perf_record_aux *aux = (const void *)record;
	enum ptcap_gap_cause cause;

	if (record->type == PERF_RECORD_LOST)
		return fail(ENOBUFS, "the kernel lost records, since the machine is too busy");
	if (!aux_record_gap(record, &cause))
		return 0;
	if (cause == PTCAP_GAP_VMX)
		return diagnose_vmx_gap();
	if (cause != PTCAP_GAP_BUFFER_FULL)
		return fail(EIO, "the CPU reported an error while it traced\n  See 'sudo dmesg'.");
	*ARRAY_APPEND(self->gaps, self->nr_gaps) = aux->aux_offset + aux->aux_size;
	return 0;
}

static int read_gaps(struct self_trace *self)
{
	struct records records = { 0 };
	int err = 0;

	ring_read(&self->ring, &records);
	for_each_record(record, &records)
		err = err ?: note_gap(self, record);
	records_free(&records);
	return err;
}

int self_collect(struct self_trace *self)
{
	struct ring *ring = &self->ring;
	size_t old_gaps = self->nr_gaps;
	int err = read_gaps(self);
	uint64_t head = ring_aux_head(ring), tail = self->start + self->bytes.len;
	struct trace_bytes bytes;

	if (err)
		return err;
	if (head < tail || (head - tail > ring->aux_size && !ring->overwrite))
		return fail(EILSEQ, "aux_head went from %" PRIu64 " to %" PRIu64 " in a ring of %zu",
			    tail, head, ring->aux_size);
	if (head - tail > ring->aux_size) {
		tail = head - ring->aux_size;
		self->start = tail;
		self->bytes.len = 0;
	}
	bytes = ring_aux_bytes(ring, tail, head);
	for (size_t i = 0; i < ARRAY_SIZE(bytes.parts); i++)
		if (bytes.parts[i].iov_len)
			records_put(&self->bytes, bytes.parts[i].iov_base, bytes.parts[i].iov_len);
	if (ring->overwrite)
		return 0;
	ring_set_aux_tail(ring, head);
	return self->nr_gaps > old_gaps ? control_perform_once(PTCAP_VERB_WAKE, NULL) : 0;
}

void self_forget(struct self_trace *self)
{
	self->start += self->bytes.len;
	self->bytes.len = 0;
	self->nr_gaps = 0;
}

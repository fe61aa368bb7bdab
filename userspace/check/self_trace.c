// SPDX-License-Identifier: GPL-2.0
#include "check/self_trace.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "libptcap/pmu.h"
#include "libptcap/trace.h"
#include "record/events/event.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

/* This is the size of libptcap's data ring. */
#define DATA_SIZE (64 << 10)

static uint64_t overhead(uint64_t aux_size __attribute__((unused)))
{
	return getpagesize() + DATA_SIZE;
}

int self_attr(const struct self_options *options, struct perf_event_attr *attr)
{
	struct trace_event event = { 0 };
	int err, type = diagnose_pmu(PTCAP_PMU_NAME);

	if (type < 0)
		return type;
	err = event_parse(DEFAULT_EVENT, &event);
	event.filtered = options->filtered;
	err = err ?: event_configure(&event, PTCAP_PMU_NAME);
	*attr = (struct perf_event_attr){
		.type = type,
		.size = sizeof(*attr),
		.config = event.config[0],
		.config1 = options->config1,
		.config2 = CAPTURE_KEY,
		.disabled = 1,
		.exclude_kernel = !(options->flags & PTCAP_OPEN_KERNEL),
		.exclude_hv = 1,
	};
	event_free(&event);
	return err;
}

/* The library gives a bare errno. If the event opens by itself, it was the mapping that failed. */
static int explain(int errnum, const struct perf_event_attr *attr, const struct self_options *options)
{
	int fd = pmu_open_event(attr, options->tid, -1);

	if (fd < 0)
		return diagnose_open(-fd, PTCAP_PMU_NAME, attr, options->tid);
	close(fd);
	return diagnose_mmap(errnum, PTCAP_PMU_NAME, 1, overhead, options->buffer_size);
}

int self_open(struct self_trace *self, const struct self_options *options)
{
	struct perf_event_attr attr;
	int err = self_attr(options, &attr);

	if (err)
		return err;
	self->flags = options->flags;
	self->config = attr.config;
	self->trace = trace_open(&(struct ptcap_options){
		.size = sizeof(struct ptcap_options), .tid = options->tid, .flags = options->flags,
		.buffer_size = options->buffer_size, .config = attr.config, .capture = CAPTURE_KEY,
	}, options->config1);
	if (!self->trace)
		return explain(errno, &attr, options);
	/*
	 * An earlier stage may have left the capture frozen. The kernel frees BPF maps late, and
	 * the control events in them keep that capture alive.
	 */
	return verb_perform_once(PTCAP_VERB_THAW, NULL);
}

void self_close(struct self_trace *self)
{
	ptcap_close(self->trace);
	records_free(&self->bytes);
	free(self->gaps);
}

static int keep(struct self_trace *self, const struct ptcap_chunk *chunk)
{
	if (chunk->gap & PTCAP_GAP_BIT(PTCAP_GAP_SIDEBAND_LOST))
		return fail(ENOBUFS, "the kernel lost records, since the machine is too busy");
	if (chunk->gap & PTCAP_GAP_BIT(PTCAP_GAP_VMX))
		return diagnose_vmx_gap();
	if (chunk->gap & PTCAP_GAP_BIT(PTCAP_GAP_HARDWARE_ERROR))
		return fail(EIO, "the CPU reported an error while it traced\n  See 'sudo dmesg'.");
	if (chunk->gap & PTCAP_GAP_BIT(PTCAP_GAP_OVERWRITTEN)) {
		self_forget(self);
		self->lapped_to = chunk->offset;
	}
	records_put(&self->bytes, chunk->data, chunk->size);
	self->head = MAX(self->head, chunk->offset + chunk->size);
	if (chunk->gap & PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL))
		*ARRAY_APPEND(self->gaps, self->nr_gaps) = self->bytes.len;
	return 0;
}

int self_collect(struct self_trace *self)
{
	struct ptcap_chunk chunk;
	int err;

	do {
		err = ptcap_read(self->trace, &chunk);
		err = err ? fail(-err, "cannot read the trace: %m") : keep(self, &chunk);
	} while (!err && (chunk.size || chunk.gap));
	return err;
}

void self_forget(struct self_trace *self)
{
	self->bytes.len = 0;
	self->nr_gaps = 0;
	self->lapped_to = 0;
}

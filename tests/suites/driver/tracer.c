// SPDX-License-Identifier: GPL-2.0
#include "perfdata/format.h"
#include "tracer.h"

struct perf_event_attr trace_attr(const char *pmu)
{
	int type = pmu_type(pmu);

	expect(type >= 0);
	return (struct perf_event_attr){
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = CONFIG_TSC,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

struct perf_event_attr capture_attr(uint64_t options)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);

	attr.config1 = options;
	attr.config2 = CAPTURE_KEY;
	return attr;
}

int must_open(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = pmu_open_event(attr, pid, cpu);

	if (fd < 0)
		errx(1, "cannot open an event of type %u: %s", attr->type, strerror(-fd));
	return fd;
}

struct tracer *tracer_map(int fd, size_t aux_size, int mode)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	void *aux;

	expect(tracer);
	tracer->fd = fd;
	tracer->page = mmap(NULL, PAGE + DATA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	expect(tracer->page != MAP_FAILED);
	tracer->page->aux_offset = PAGE + DATA_SIZE;
	tracer->page->aux_size = aux_size;
	aux = mmap(NULL, aux_size, mode, MAP_SHARED, fd, PAGE + DATA_SIZE);
	tracer->aux = aux == MAP_FAILED ? NULL : aux;
	return tracer;
}

struct tracer *tracer_open(const struct perf_event_attr *attr, size_t aux_size, int mode)
{
	struct tracer *tracer = tracer_map(must_open(attr, 0, -1), aux_size, mode);

	expect(tracer->aux);
	return tracer;
}

void tracer_close(struct tracer *tracer)
{
	if (tracer->aux)
		munmap(tracer->aux, tracer->page->aux_size);
	munmap(tracer->page, PAGE + DATA_SIZE);
	close(tracer->fd);
	free(tracer->bytes);
	free(tracer);
}

void enable(struct tracer *tracer)
{
	expect(!ioctl(tracer->fd, PERF_EVENT_IOC_ENABLE, 0));
}

void disable(struct tracer *tracer)
{
	expect(!ioctl(tracer->fd, PERF_EVENT_IOC_DISABLE, 0));
}

void trace_calls(struct tracer *tracer, void (*function)(void), unsigned long count)
{
	enable(tracer);
	call(function, count);
	disable(tracer);
}

uint64_t perform(enum ptcap_verb verb)
{
	uint64_t result;

	expect(!verb_perform_once(verb, &result));
	return result;
}

static void copy_from_ring(void *to, const uint8_t *ring, size_t ring_size, uint64_t from,
			   size_t size)
{
	size_t offset = from % ring_size;
	size_t first = size < ring_size - offset ? size : ring_size - offset;

	memcpy(to, ring + offset, first);
	memcpy((uint8_t *)to + first, ring, size - first);
}

static void collect_records(struct tracer *tracer)
{
	struct perf_event_mmap_page *page = tracer->page;
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	struct perf_record_aux record;

	for (; tail != head; tail += record.header.size) {
		copy_from_ring(&record, (uint8_t *)page + PAGE, DATA_SIZE, tail, sizeof(record));
		expect(record.header.type != PERF_RECORD_LOST);
		tracer->nr_itrace_starts += record.header.type == PERF_RECORD_ITRACE_START;
		tracer->nr_throttles += record.header.type == PERF_RECORD_THROTTLE;
		if (record.header.type != PERF_RECORD_AUX)
			continue;
		tracer->nr_aux_records++;
		if (record.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) {
			expect(tracer->nr_gaps < MAX_GAPS);
			tracer->gaps[tracer->nr_gaps++] =
				(struct gap){ record.aux_offset + record.aux_size, record.flags };
		}
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static void append(struct tracer *tracer, uint64_t from, size_t size)
{
	uint8_t *bytes = realloc(tracer->bytes, tracer->size + size + 1);

	expect(bytes);
	copy_from_ring(bytes + tracer->size, tracer->aux, tracer->page->aux_size, from, size);
	tracer->bytes = bytes;
	tracer->size += size;
}

void collect(struct tracer *tracer)
{
	struct perf_event_mmap_page *page = tracer->page;
	uint64_t head;

	collect_records(tracer);
	head = __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE);
	expect_number(head - page->aux_tail, <=, page->aux_size);
	append(tracer, page->aux_tail, head - page->aux_tail);
	__atomic_store_n(&page->aux_tail, head, __ATOMIC_SEQ_CST);
}

void take_snapshot(struct tracer *tracer)
{
	collect_records(tracer);
	tracer->size = 0;
	append(tracer, tracer->page->aux_head, tracer->page->aux_size);
}

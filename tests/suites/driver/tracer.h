/* SPDX-License-Identifier: GPL-2.0 */
/* The least that a program needs to use either driver. It shares nothing with the reader's rings. */
#ifndef DRIVER_TRACER_H
#define DRIVER_TRACER_H

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "driver.h"
#include "util/terms.h"
#include "util/verbs.h"

#define CONFIG_PT	(1ULL << 0)
#define CONFIG_TSC	(1ULL << 10)
#define CONFIG_BRANCH	(1ULL << 13)

#define DATA_SIZE	(64 * PAGE)
#define MAX_GAPS	4096
#define STREAM		(PROT_READ | PROT_WRITE)
#define OVERWRITE	PROT_READ

struct tracer {
	int fd;
	struct perf_event_mmap_page *page;
	uint8_t *aux;

	/* What has been collected */
	uint8_t *bytes;
	size_t size;
	struct gap {
		size_t position;
		uint64_t flags;
	} gaps[MAX_GAPS];
	size_t nr_gaps;
	size_t nr_aux_records, nr_itrace_starts, nr_throttles;
};

/* A disabled user-mode event with timestamps. With @options it belongs to a capture. */
struct perf_event_attr trace_attr(const char *pmu);
struct perf_event_attr capture_attr(uint64_t options);

/* Returns a descriptor. */
int must_open(const struct perf_event_attr *attr, pid_t pid, int cpu);

/* Takes @fd. Leaves @aux NULL, and errno set, if the AUX area is refused. */
struct tracer *tracer_map(int fd, size_t aux_size, int mode);
/* On the calling thread */
struct tracer *tracer_open(const struct perf_event_attr *attr, size_t aux_size, int mode);
void tracer_close(struct tracer *tracer);

void enable(struct tracer *tracer);
void disable(struct tracer *tracer);
void trace_calls(struct tracer *tracer, void (*function)(void), unsigned long count);
uint64_t perform(enum ptcap_verb verb);

/* Takes the records, and in streaming mode the trace, and gives the room back. */
void collect(struct tracer *tracer);
/* Replaces what has been collected with the ring's content, oldest byte first. */
void take_snapshot(struct tracer *tracer);

struct decoded {
	unsigned long alphas, betas;	/* calls of each */
	unsigned long instructions, psbs, overflows;
};

bool starts_with_psb(const uint8_t *bytes, size_t size);
/* From the first PSB on. A decoder error is fatal. */
struct decoded decode_bytes(const uint8_t *bytes, size_t size);
/* Collects first. The trace must begin with a PSB, and so must what follows each gap. */
struct decoded decode(struct tracer *tracer);
/* How often the trace began at @address; this needs no code, so it serves for the kernel. */
unsigned long count_starts_at(struct tracer *tracer, uint64_t address);

#endif

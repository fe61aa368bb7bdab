// SPDX-License-Identifier: GPL-2.0
/* Fills output regions, from ToPA or a single range, and acts on INT and STOP. */
#include "cpu.h"

/* With single-entry ToPA, the PMI is raised this many bytes before the region is full. */
#define EARLY_PMI 480

/* What has not been written by now is lost, even in the middle of a packet. */
static void cease(struct cpu *cpu, u64 status)
{
	cpu->rtit.status |= status;
	topa_unwatch(cpu, &cpu->output.topa);
}

static bool region_is_usable(struct cpu *cpu)
{
	const struct region *region = &cpu->output.region;

	if ((region->size & (region->size - 1)) || (region->base & (region->size - 1)))
		violation(cpu, "misaligned", "output region of %#llx bytes at %#llx", region->size,
			  region->base);
	else if (!machine_has_ram(region->base, region->size))
		violation(cpu, "outside-ram", "output region of %#llx bytes at %#llx", region->size,
			  region->base);
	else if (cpu->output.offset >= region->size)
		violation(cpu, "offset-past-end", "offset %#llx in an output region of %#llx bytes",
			  cpu->output.offset, region->size);
	else
		return true;
	return false;
}

static void enter_region(struct cpu *cpu)
{
	struct output *output = &cpu->output;
	bool found = true;

	output->interrupted = false;
	if (cpu->rtit.ctl & CTL_TOPA) {
		found = topa_load(cpu, &output->topa, &output->region);
	} else {
		output->region = (struct region){
			.base = cpu->rtit.output_base,
			.size = (u64)(u32)(cpu->rtit.output_mask | MASK_LOWER) + 1,
		};
	}
	if (!found || !region_is_usable(cpu))
		cease(cpu, STATUS_ERROR);
}

void output_open(struct cpu *cpu)
{
	struct output *output = &cpu->output;

	output->open = true;
	output->nr_pending = 0;
	output->topa.table = cpu->rtit.output_base;
	output->topa.index = FIELD(MASK_TABLE_OFFSET, cpu->rtit.output_mask);
	output->offset = FIELD(MASK_OUTPUT_OFFSET, cpu->rtit.output_mask);
	if (cpu->rtit.ctl & CTL_TOPA)
		topa_watch(&output->topa);
	enter_region(cpu);
}

static void advance(struct cpu *cpu, size_t size)
{
	struct output *output = &cpu->output;
	u64 margin = cpu->profile->pt & PT_TOPA_MULTI ? 0 : EARLY_PMI;

	output->offset += size;
	if (output->region.interrupt && !output->interrupted &&
	    output->offset + margin >= output->region.size) {
		output->interrupted = true;
		pmi_raise_topa(cpu);
	}
	if (output->offset < output->region.size)
		return;
	/* The offset stays at the end of a STOP region, where it is not valid to start from. */
	if (output->region.stop) {
		cpu->stats[STAT_STOPS]++;
		cease(cpu, STATUS_STOPPED);
		return;
	}
	output->offset = 0;
	output->topa.index++;
	enter_region(cpu);
}

static void damage(struct cpu *cpu)
{
	struct output *output = &cpu->output;

	if (fault_is_due(cpu, FAULT_CORRUPT))
		output->pending[fault_random(cpu, 0, output->nr_pending)] ^= fault_random(cpu, 1, 256);
	if (fault_is_due(cpu, FAULT_DROP))
		output->nr_pending = fault_random(cpu, 0, output->nr_pending);
	if (fault_is_due(cpu, FAULT_ERROR)) {
		cpu->stats[STAT_ERRORS]++;
		cease(cpu, STATUS_ERROR);
		/* An error raises no PMI, but a CPU-wide trace would otherwise never resume. */
		pmi_raise_stray(cpu, fault_random(cpu, 100, 4000));
	}
}

static void drain(struct cpu *cpu)
{
	struct output *output = &cpu->output;
	size_t done = 0;

	if (output->nr_pending && rtit_trigger_en(&cpu->rtit))
		damage(cpu);
	while (done < output->nr_pending && rtit_trigger_en(&cpu->rtit)) {
		size_t size = MIN(output->nr_pending - done, output->region.size - output->offset);

		physical_write(output->region.base + output->offset, output->pending + done, size);
		cpu->stats[STAT_BYTES] += size;
		done += size;
		advance(cpu, size);
	}
	output->nr_pending = 0;
}

void output_put(struct cpu *cpu, u64 bytes, size_t size)
{
	struct output *output = &cpu->output;

	memcpy(output->pending + output->nr_pending, &bytes, sizeof(bytes));
	output->nr_pending += size;
	if (output->nr_pending >= OUTPUT_BURST)
		drain(cpu);
}

void output_halt(struct cpu *cpu, u64 status)
{
	drain(cpu);
	cease(cpu, status);
}

void output_close(struct cpu *cpu)
{
	struct output *output = &cpu->output;
	struct rtit *rtit = &cpu->rtit;

	if (!output->open)
		return;
	output_halt(cpu, 0);
	output->open = false;
	if (rtit->ctl & CTL_TOPA) {
		rtit->output_base = output->topa.table;
		rtit->output_mask = (u64)output->topa.index << 7;
	}
	rtit->output_mask = output->offset << 32 | (u32)rtit->output_mask;
}

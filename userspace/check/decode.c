// SPDX-License-Identifier: GPL-2.0
#include "check/decode.h"

#include <errno.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <link.h>
#include <sys/param.h>

#include "util/array.h"
#include "util/cpu.h"
#include "util/error.h"

/* A damaged trace can lead the decoder into a loop that needs no packets. */
#define MAX_INSTRUCTIONS_PER_BYTE 4096

/* RTIT_CTL.ADDRn_CFG */
#define RANGE_FILTER 1

/* The executable segment that holds @address; empty if there is none. */
struct segment {
	uint64_t address;
	struct code_range range;
	uint64_t file_offset;
};

static int match_segment(struct dl_phdr_info *object, size_t size __attribute__((unused)),
			 void *context)
{
	struct segment *segment = context;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &object->dlpi_phdr[i];
		uint64_t start = object->dlpi_addr + header->p_vaddr;

		if (header->p_type == PT_LOAD && (header->p_flags & PF_X) &&
		    segment->address - start < header->p_memsz) {
			segment->range = (struct code_range){ start, start + header->p_memsz };
			segment->file_offset = header->p_offset;
			return 1;
		}
	}
	return 0;
}

static struct segment find_segment(uint64_t address)
{
	struct segment segment = { .address = address };

	dl_iterate_phdr(match_segment, &segment);
	return segment;
}

uint64_t decode_file_offset(uint64_t address)
{
	struct segment segment = find_segment(address);

	return segment.file_offset + address - segment.range.start;
}

/* The code that ran is still mapped, so no file is needed. */
static int read_code(uint8_t *buffer, size_t size,
		     const struct pt_asid *asid __attribute__((unused)), uint64_t ip, void *context)
{
	struct code_range *last = context;

	if (ip < last->start || ip >= last->end)
		*last = find_segment(ip).range;
	if (!last->end)
		return -pte_nomap;
	size = MIN(size, last->end - ip);
	memcpy(buffer, (const void *)ip, size);
	return size;
}

static struct pt_insn_decoder *new_decoder(unsigned char *trace, size_t len,
					   const struct code_range *filter)
{
	struct cpu_id cpu = cpu_identify();
	struct pt_config config;

	pt_config_init(&config);
	config.begin = trace;
	config.end = trace + len;
	config.cpu = (struct pt_cpu){ pcv_intel, cpu.family, cpu.model, cpu.stepping };
	/* It fails for a CPU that is newer than the library, which then works around nothing. */
	(void)pt_cpu_errata(&config.errata, &config.cpu);
	if (filter) {
		config.addr_filter.config.ctl.addr0_cfg = RANGE_FILTER;
		config.addr_filter.addr0_a = filter->start;
		config.addr_filter.addr0_b = filter->end - 1;
	}
	return pt_insn_alloc_decoder(&config);
}

/* Returns libipt's error, which is -pte_eos if all went well. */
static int follow(struct pt_insn_decoder *decoder, uint64_t limit, struct calls *seen,
		  size_t *overflows)
{
	int status = pt_insn_sync_forward(decoder);

	while (status >= 0) {
		struct pt_event event;
		struct pt_insn insn;
		int leaf;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			if (status >= 0 && event.type == ptev_overflow) {
				calls_add(seen, CALLS_GAP);
				++*overflows;
			}
			continue;
		}
		if (!limit--)
			return -pte_bad_query;
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		leaf = status < 0 ? -1 : workload_leaf_at(insn.ip);
		if (leaf >= 0)
			calls_add(seen, leaf);
	}
	return status;
}

int decode_calls(unsigned char *trace, size_t len, const struct code_range *filter,
		 struct calls *seen, size_t *overflows)
{
	struct pt_insn_decoder *decoder;
	struct code_range last = { 0 };
	uint64_t offset = 0;
	int status;

	if (!len)
		return 0;
	decoder = new_decoder(trace, len, filter);
	if (!decoder)
		return fail(ENOMEM, "libipt cannot make a decoder");
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, &last);
	status = follow(decoder, (uint64_t)len * MAX_INSTRUCTIONS_PER_BYTE, seen, overflows);
	pt_insn_get_offset(decoder, &offset);
	pt_insn_free_decoder(decoder);
	if (status == -pte_eos)
		return 0;
	return fail(EILSEQ, "libipt stops at byte %" PRIu64 " of %zu: %s", offset, len,
		    pt_errstr(pt_errcode(status)));
}

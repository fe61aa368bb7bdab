// SPDX-License-Identifier: GPL-2.0
#include "check/decode.h"

#include <errno.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <sys/param.h>

#include "check/packet_walk.h"
#include "libptcap/pmu.h"
#include "util/array.h"
#include "util/cpu.h"
#include "util/error.h"
#include "util/terms.h"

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

bool decode_finds(const struct decoding *decoding, uint8_t leaf)
{
	return (!decoding->filter.end || workload_is_selected(leaf)) &&
	       (!decoding->packets_only || workload_is_indirect(leaf));
}

static uint64_t term_value(uint64_t config, const char *term)
{
	struct pmu_format format;

	if (!pmu_format(PTCAP_PMU_NAME, term, &format))
		return 0;
	return (config & format.mask) >> __builtin_ctzll(format.mask);
}

/* Takes the clock ratios from sysfs, as a perf.data file does, so that they are tested too. */
static void set_clocks(struct pt_config *config, uint64_t attr_config)
{
	char text[PMU_TEXT_SIZE], *rest;

	config->cpuid_0x15_ebx = strtoul(pmu_read(text, PTCAP_PMU_NAME, ".", "tsc_art_ratio"),
					 &rest, 10);
	config->cpuid_0x15_eax = *rest ? strtoul(rest + 1, NULL, 10) : 0;
	config->nom_freq = pmu_number(PTCAP_PMU_NAME, "max_nonturbo_ratio");
	config->mtc_freq = term_value(attr_config, "mtc_period");
}

uint64_t decode_resolution(uint64_t config)
{
	struct pt_config clocks;

	set_clocks(&clocks, config);
	if (!term_value(config, "mtc") || !clocks.cpuid_0x15_eax)
		return 0;
	return ((uint64_t)clocks.cpuid_0x15_ebx << clocks.mtc_freq) / clocks.cpuid_0x15_eax;
}

/*
 * libipt knows no erratum of a CPU that is newer than itself. The four that are set here have
 * lasted across generations, and their workarounds do no harm on a CPU that does not have them.
 */
static void set_errata(struct pt_config *config)
{
	struct cpu_id cpu = cpu_identify();

	config->cpu = (struct pt_cpu){ pcv_intel, cpu.family, cpu.model, cpu.stepping };
	(void)pt_cpu_errata(&config->errata, &config->cpu);
	config->errata.bdm70 = 1;
	config->errata.skl014 = 1;
	config->errata.skd022 = 1;
	config->errata.apl11 = 1;
}

static void configure(struct pt_config *config, const struct decoding *decoding)
{
	set_errata(config);
	if (decoding->timed)
		set_clocks(config, decoding->config);
	if (decoding->filter.end) {
		config->addr_filter.config.ctl.addr0_cfg = RANGE_FILTER;
		config->addr_filter.addr0_a = decoding->filter.start;
		config->addr_filter.addr0_b = decoding->filter.end - 1;
	}
}

static void add_call(struct decoding *decoding, struct pt_insn_decoder *decoder, struct calls *seen,
		     uint8_t leaf)
{
	if (decoding->timed && decoding->nr_times == seen->count)
		pt_insn_time(decoder, ARRAY_APPEND(decoding->times, decoding->nr_times), NULL, NULL);
	calls_add(seen, leaf);
}

/* Returns libipt's error, which is -pte_eos if all went well. */
static int follow(struct decoding *decoding, struct pt_insn_decoder *decoder, uint64_t limit,
		  struct calls *seen)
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
				decoding->overflows++;
			}
			continue;
		}
		if (!limit--)
			return -pte_bad_query;
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		leaf = status < 0 ? -1 : workload_leaf_at(insn.ip);
		if (leaf >= 0)
			add_call(decoding, decoder, seen, leaf);
	}
	return status;
}

static int follow_code(struct decoding *decoding, const struct pt_config *config, struct calls *seen,
		       uint64_t *offset)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);
	uint64_t len = config->end - config->begin;
	struct code_range last = { 0 };
	int status;

	if (!decoder)
		return -pte_nomem;
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, &last);
	status = follow(decoding, decoder, len * MAX_INSTRUCTIONS_PER_BYTE, seen);
	pt_insn_get_offset(decoder, offset);
	pt_insn_free_decoder(decoder);
	return status;
}

/*
 * By erratum SKD010 an OVF may lack its FUP. libipt cannot always find its way back then, so the
 * trace is cut there, and goes on at the next PSB.
 */
static int follow_pieces(struct decoding *decoding, struct pt_config config, struct calls *seen,
			 uint64_t *offset)
{
	uint8_t *const start = config.begin, *const end = config.end;

	for (;;) {
		int status;

		if (config.errata.skd010)
			config.end = config.begin + packet_walk_bare_overflow(&config);
		status = follow_code(decoding, &config, seen, offset);
		*offset += config.begin - start;
		if (status != -pte_eos || config.end == end)
			return status;
		calls_add(seen, CALLS_GAP);
		decoding->overflows++;
		decoding->skipped = true;
		config.begin = config.end;
		config.end = end;
	}
}

int decode_calls(struct decoding *decoding, unsigned char *trace, size_t len, struct calls *seen)
{
	struct pt_config config;
	uint64_t offset = 0;
	int status;

	pt_config_init(&config);
	config.begin = trace;
	config.end = trace + len;
	configure(&config, decoding);
	if (decoding->packets_only)
		status = packet_walk_calls(&config, seen, &decoding->overflows, &offset);
	else
		status = follow_pieces(decoding, config, seen, &offset);
	if (status == -pte_eos)
		return 0;
	return fail(EILSEQ, "libipt stops at byte %" PRIu64 " of %zu: %s", offset, len,
		    pt_errstr(pt_errcode(status)));
}

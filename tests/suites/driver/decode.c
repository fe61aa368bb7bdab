// SPDX-License-Identifier: GPL-2.0
/* Decodes this process's own trace with libipt, against its own memory. */
#include <intel-pt.h>

#include "tracer.h"

#define PSB "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202"

bool starts_with_psb(const uint8_t *bytes, size_t size)
{
	return size >= strlen(PSB) && !memcmp(bytes, PSB, strlen(PSB));
}

static struct pt_config config_for(const uint8_t *bytes, size_t size)
{
	return (struct pt_config){
		.size = sizeof(struct pt_config),
		.begin = (uint8_t *)bytes,
		.end = (uint8_t *)bytes + size,
		/* These workarounds change nothing in the trace of a CPU without the errata. */
		.errata = { .bdm70 = 1, .skl014 = 1, .apl11 = 1 },
	};
}

static int read_own_code(uint8_t *to, size_t size, const struct pt_asid *asid, uint64_t ip,
			 void *context)
{
	(void)asid;
	(void)context;
	memcpy(to, (const void *)ip, size);
	return size;
}

static void update_last_ip(uint64_t *last, const struct pt_packet_ip *packet)
{
	static const uint64_t kept[] = {
		[pt_ipc_suppressed] = ~0ULL,
		[pt_ipc_update_16] = ~0ULL << 16,
		[pt_ipc_update_32] = ~0ULL << 32,
		[pt_ipc_update_48] = ~0ULL << 48,
		[pt_ipc_full] = 0,
	};

	if (packet->ipc == pt_ipc_sext_48)
		*last = (int64_t)(packet->ip << 16) >> 16;
	else
		*last = (*last & kept[packet->ipc]) | packet->ip;
}

/* Counts the packets of @type; with an @address, only those that lead there. */
static unsigned long count_packets(const uint8_t *bytes, size_t size, enum pt_packet_type type,
				   uint64_t address)
{
	struct pt_config config = config_for(bytes, size);
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct pt_packet packet;
	unsigned long count = 0;
	uint64_t ip = 0;
	int status;

	expect(decoder);
	status = pt_pkt_sync_forward(decoder);
	while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0) {
		if (packet.type == ppt_tip || packet.type == ppt_tip_pge ||
		    packet.type == ppt_tip_pgd || packet.type == ppt_fup)
			update_last_ip(&ip, &packet.payload.ip);
		count += packet.type == type && (!address || ip == address);
	}
	expect_number(status, ==, -pte_eos);
	pt_pkt_free_decoder(decoder);
	return count;
}

static void add_decoded(struct decoded *total, const uint8_t *bytes, size_t size)
{
	struct pt_config config = config_for(bytes, size);
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	struct pt_event event;
	uint64_t offset = 0;
	int status;

	expect(decoder);
	pt_image_set_callback(pt_insn_get_image(decoder), read_own_code, NULL);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_insn insn = { .iclass = ptic_error };

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			total->overflows += status >= 0 && event.type == ptev_overflow;
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass == ptic_error)
			continue;
		total->instructions++;
		total->alphas += insn.ip == (uintptr_t)alpha;
		total->betas += insn.ip == (uintptr_t)beta;
	}
	pt_insn_get_offset(decoder, &offset);
	if (status != -pte_eos)
		errx(1, "at byte %lu of %zu: %s", offset, size, pt_errstr(pt_errcode(status)));
	pt_insn_free_decoder(decoder);
	total->psbs += count_packets(bytes, size, ppt_psb, 0);
}

struct decoded decode_bytes(const uint8_t *bytes, size_t size)
{
	struct decoded total = { 0 };

	add_decoded(&total, bytes, size);
	return total;
}

struct decoded decode(struct tracer *tracer)
{
	struct decoded total = { 0 };
	size_t start = 0;

	collect(tracer);
	for (size_t i = 0; i <= tracer->nr_gaps; i++) {
		size_t end = i < tracer->nr_gaps ? tracer->gaps[i].position : tracer->size;

		/* The next gap can cut even the PSB short. */
		if (end - start >= strlen(PSB)) {
			expect(starts_with_psb(tracer->bytes + start, end - start));
			add_decoded(&total, tracer->bytes + start, end - start);
		}
		start = end;
	}
	return total;
}

unsigned long count_starts_at(struct tracer *tracer, uint64_t address)
{
	collect(tracer);
	return count_packets(tracer->bytes, tracer->size, ppt_tip_pge, address);
}

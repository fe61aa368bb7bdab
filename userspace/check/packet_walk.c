// SPDX-License-Identifier: GPL-2.0
#include "check/packet_walk.h"

#include "check/workload.h"

struct walk {
	struct calls *seen;
	/*
	 * Addresses are compressed against @last_ip. @reached is the last one that execution came
	 * to.
	 */
	uint64_t last_ip, reached;
	/* An interrupt came at this user address, so the next arrival there is its return. */
	uint64_t interrupted;
	/* In a PSB+ and after an overflow, a FUP gives the current address and is no interrupt. */
	bool in_psb, after_overflow;
};

static bool is_kernel(uint64_t ip)
{
	return (int64_t)ip < 0;
}

/* Returns 0 for a packet that has no address. */
static uint64_t expand(struct walk *walk, const struct pt_packet_ip *packet)
{
	static const uint64_t kept[pt_ipc_full + 1] = {
		[pt_ipc_update_16] = ~0ULL << 16,
		[pt_ipc_update_32] = ~0ULL << 32,
		[pt_ipc_update_48] = ~0ULL << 48,
	};

	if (packet->ipc == pt_ipc_suppressed)
		return 0;
	if (packet->ipc == pt_ipc_sext_48)
		walk->last_ip = (int64_t)(packet->ip << 16) >> 16;
	else
		walk->last_ip = (walk->last_ip & kept[packet->ipc]) | packet->ip;
	return walk->last_ip;
}

static void take_tip(struct walk *walk, uint64_t ip)
{
	int leaf = workload_leaf_at(ip);

	if (ip == walk->interrupted)
		walk->interrupted = 0;
	else if (leaf >= 0 && workload_is_indirect(leaf))
		calls_add(walk->seen, leaf);
	else if (ip == workload_kernel_return() && is_kernel(walk->reached))
		calls_add(walk->seen, CALLS_KERNEL);
	walk->reached = ip;
}

static void take_fup(struct walk *walk, uint64_t ip)
{
	if (walk->in_psb || walk->after_overflow)
		walk->reached = ip;
	else if (!is_kernel(ip))
		walk->interrupted = ip;
}

static void take_packet(struct walk *walk, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_psb:
		walk->last_ip = 0;
		walk->in_psb = true;
		return;
	case ppt_psbend:
		walk->in_psb = false;
		return;
	case ppt_ovf:
		calls_add(walk->seen, CALLS_GAP);
		*walk = (struct walk){ .seen = walk->seen, .after_overflow = true };
		return;
	case ppt_tip:
		take_tip(walk, expand(walk, &packet->payload.ip));
		break;
	case ppt_fup:
		take_fup(walk, expand(walk, &packet->payload.ip));
		break;
	case ppt_tip_pge:
		walk->reached = expand(walk, &packet->payload.ip);
		if (!is_kernel(walk->reached))
			walk->interrupted = 0;
		break;
	case ppt_tip_pgd:
		expand(walk, &packet->payload.ip);
		break;
	default:
		return;
	}
	walk->after_overflow = false;
}

int packet_walk_calls(const struct pt_config *config, struct calls *seen, size_t *overflows,
		      uint64_t *offset)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	struct walk walk = { .seen = seen };
	struct pt_packet packet;
	int status;

	if (!decoder)
		return -pte_nomem;
	status = pt_pkt_sync_forward(decoder);
	while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0) {
		take_packet(&walk, &packet);
		*overflows += packet.type == ppt_ovf;
	}
	pt_pkt_get_offset(decoder, offset);
	pt_pkt_free_decoder(decoder);
	return status;
}

size_t packet_walk_bare_overflow(const struct pt_config *config)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	uint64_t size = config->end - config->begin, overflow = size;
	int status = pt_pkt_sync_forward(decoder);
	struct pt_packet packet;

	while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0) {
		if (packet.type == ppt_ovf && !pt_pkt_get_offset(decoder, &overflow))
			overflow -= packet.size;
		else if (packet.type == ppt_fup || packet.type == ppt_tip_pge || packet.type == ppt_psb)
			overflow = size;
		else if (overflow < size && (packet.type == ppt_tnt_8 || packet.type == ppt_tnt_64 ||
					     packet.type == ppt_tip || packet.type == ppt_tip_pgd))
			break;
	}
	pt_pkt_free_decoder(decoder);
	return status < 0 ? size : overflow;
}

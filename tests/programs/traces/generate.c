// SPDX-License-Identifier: GPL-2.0
/* The packets are libipt's work, so that they owe nothing to the code under test. */
#include "generate.h"

#include <stdlib.h>

#include "util/array.h"

#define PSB_BYTES 0x8202820282028202

uint64_t next_random(uint64_t *state)
{
	uint64_t mixed = (*state += 0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
	return mixed ^ mixed >> 32;
}

static struct pt_config configure(const unsigned char *buf, size_t len)
{
	return (struct pt_config){ .size = sizeof(struct pt_config), .begin = (uint8_t *)buf,
				   .end = (uint8_t *)buf + len };
}

/* One time in four, bytes that could be mistaken for padding, an OVF or a PSB */
static uint64_t random_payload(uint64_t *state)
{
	static const uint64_t traps[] = { 0, 0xf302f302f302f302, PSB_BYTES, PSB_BYTES >> 8 };

	return random_below(state, 4) ? next_random(state) : traps[random_below(state, 4)];
}

static struct pt_packet random_packet(uint64_t *state, bool overflows)
{
	static const enum pt_packet_type types[] = {
		ppt_tnt_8, ppt_tnt_8, ppt_tnt_8, ppt_tnt_8, ppt_tnt_8, ppt_tnt_8, ppt_tnt_64,
		ppt_tip, ppt_tip, ppt_tip_pge, ppt_tip_pgd, ppt_fup, ppt_pad, ppt_mtc, ppt_cyc,
		ppt_mode, ppt_pip, ppt_vmcs, ppt_cbr, ppt_tma, ppt_mnt, ppt_exstop, ppt_mwait,
		ppt_pwre, ppt_pwrx, ppt_ptw, ppt_stop,
	};
	static const enum pt_ip_compression compressions[] = {
		pt_ipc_suppressed, pt_ipc_update_16, pt_ipc_update_32, pt_ipc_sext_48,
		pt_ipc_update_48, pt_ipc_full,
	};
	struct pt_packet packet = { .type = types[random_below(state, ARRAY_SIZE(types))] };
	uint64_t payload = random_payload(state);

	if (overflows && !random_below(state, 300))
		packet.type = ppt_ovf;
	switch (packet.type) {
	case ppt_tnt_8:
		packet.payload.tnt = (struct pt_packet_tnt){ 6, payload & 0x3f };
		break;
	case ppt_tnt_64:
		packet.payload.tnt = (struct pt_packet_tnt){ 47, payload >> 17 };
		break;
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
	case ppt_fup:
		packet.payload.ip.ipc = compressions[random_below(state, 6)];
		packet.payload.ip.ip = payload;
		break;
	case ppt_cyc:
		packet.payload.cyc.value = payload >> (8 + random_below(state, 56));
		break;
	case ppt_mtc:
		packet.payload.mtc.ctc = payload;
		break;
	case ppt_mnt:
		packet.payload.mnt.payload = payload;
		break;
	case ppt_ptw:
		packet.payload.ptw = (struct pt_packet_ptw){ payload, random_below(state, 2),
							     random_below(state, 2) };
		break;
	default:
		break;
	}
	return packet;
}

/* Returns false once the buffer is full. */
static bool put(struct pt_encoder *encoder, struct pt_packet packet)
{
	int size = pt_enc_next(encoder, &packet);

	if (size < 0 && size != -pte_eos)
		abort();
	return size > 0;
}

static size_t position(const struct pt_encoder *encoder)
{
	uint64_t offset = 0;

	pt_enc_get_offset(encoder, &offset);
	return offset;
}

static struct pt_packet full_ip(enum pt_packet_type type, uint64_t ip)
{
	return (struct pt_packet){ .type = type, .payload.ip = { pt_ipc_full, ip } };
}

static bool put_block(struct generator *generator, struct pt_encoder *encoder)
{
	struct pt_packet tsc = { .type = ppt_tsc, .payload.tsc.tsc = generator->tsc << 8 >> 8 };
	uint64_t state = next_random(&generator->seed);
	size_t end = position(encoder) + generator->period;
	bool room;

	if (generator->shapes)
		state %= generator->shapes;
	generator->tsc += generator->tsc_step;
	room = put(encoder, (struct pt_packet){ .type = ppt_psb }) &&
	       (!generator->has_tsc || put(encoder, tsc)) &&
	       put(encoder, (struct pt_packet){ .type = ppt_cbr, .payload.cbr.ratio = 20 }) &&
	       put(encoder, full_ip(ppt_fup, 0x401000)) &&
	       put(encoder, (struct pt_packet){ .type = ppt_psbend });
	while (room && position(encoder) < end)
		room = put(encoder, random_packet(&state, generator->overflows));
	/* Make the next PSB seem to begin up to 8 bytes early. */
	if (room && random_below(&state, 2))
		room = put(encoder, full_ip(ppt_tip, PSB_BYTES << 8 * random_below(&state, 7)));
	return room;
}

size_t generate_trace(struct generator *generator, unsigned char *buf, size_t len)
{
	struct pt_config config = configure(buf, len);
	struct pt_encoder *encoder = pt_alloc_encoder(&config);

	while (put_block(generator, encoder))
		;
	len = position(encoder);
	pt_free_encoder(encoder);
	return len;
}

size_t for_each_packet(const unsigned char *buf, size_t len, packet_fn *visit, void *context)
{
	struct pt_config config = configure(buf, len);
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct pt_packet packet;
	size_t offset = 0;

	pt_pkt_sync_set(decoder, 0);
	for (; pt_pkt_next(decoder, &packet, sizeof(packet)) > 0; offset += packet.size)
		if (visit)
			visit(context, &packet, offset);
	pt_pkt_free_decoder(decoder);
	return offset;
}

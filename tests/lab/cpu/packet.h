/* SPDX-License-Identifier: GPL-2.0 */
/* Encodes packets, and puts timing packets between them. */
#ifndef MODEL_PACKET_H
#define MODEL_PACKET_H

#include "base.h"

/* The packets that carry an IP, by the low bits of their header. */
enum ip_packet {
	PACKET_TIP_PGD = 0x01,
	PACKET_TIP = 0x0d,
	PACKET_TIP_PGE = 0x11,
	PACKET_FUP = 0x1d,
};

struct encoder {
	u8 tnt;			/* pending bits, below a leading 1 */
	bool dropping;		/* the internal buffer has overflowed */
	bool bound;		/* the next packet belongs to the previous one: no timing between */
	bool in_psb;
	bool have_last_ip;
	u64 last_ip;
	u64 last_packet;	/* TSC values */
	u64 last_cyc;
	u64 last_mtc;		/* in MTC periods */
};

void packet_start(struct cpu *cpu);
void packet_start_dropping(struct cpu *cpu);

void packet_tnt(struct cpu *cpu, bool taken);
void packet_ip(struct cpu *cpu, enum ip_packet type, u64 ip);
void packet_fup_before_tip(struct cpu *cpu, u64 ip);
void packet_stray_fup(struct cpu *cpu, u64 ip);
void packet_no_ip(struct cpu *cpu, enum ip_packet type);
void packet_mode_exec(struct cpu *cpu, bool code32);
void packet_pip(struct cpu *cpu, u64 cr3);
void packet_ptw(struct cpu *cpu, u64 payload, size_t size, bool with_ip);
void packet_trace_stop(struct cpu *cpu);
void packet_overflow(struct cpu *cpu);
/* PSB, and the timing packets of PSB+. */
void packet_psb(struct cpu *cpu);
void packet_psbend(struct cpu *cpu);

/* TSC, TMA and CBR, as far as they are enabled. */
void packet_clocks(struct cpu *cpu);
/* Execution comes back after a time without packets. */
void packet_clock_resumed(struct cpu *cpu);
/* Sends the MTC that is due, if any. */
void packet_keep_time(struct cpu *cpu);

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * Packet formats (SDM volume 3, "Packet Definitions").
 *
 * The clock is read only when there is a packet to send. Of the MTCs that fell due since the
 * previous one only the last is sent, and a longer silence is told as if the core had slept: with
 * a TSC. Otherwise the trace would be mostly a record of the host's scheduling. The fault
 * "every-mtc" sends them all, as silicon does.
 */
#include "clock.h"
#include "cpu.h"

#define TNT_EMPTY	1
#define TNT_FULL	BIT(6)

/* Well short of what the payloads of MTC and TMA leave ambiguous. */
#define MAX_MTC_GAP	64
/* Without MTC, this many TSC ticks of silence count as sleep. No context switch is faster. */
#define MAX_SILENCE	16384

/* Sends the low @size bytes of @bytes. */
static void put(struct cpu *cpu, u64 bytes, size_t size)
{
	if (cpu->encoder.dropping)
		return;
	cpu->rtit.byte_count += size;
	output_put(cpu, bytes, size);
}

static void put_cyc(struct cpu *cpu, u64 now)
{
	u64 threshold = FIELD(CTL_CYC_THRESH, cpu->rtit.ctl);
	int64_t cycles = now - cpu->encoder.last_cyc;

	if (!(cpu->rtit.ctl & CTL_CYC_EN) || cycles < (threshold ? 1 << (threshold - 1) : 1))
		return;
	cpu->encoder.last_cyc = now;
	put(cpu, (cycles & 0x1f) << 3 | (cycles >> 5 ? 4 : 0) | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(cpu, (cycles & 0x7f) << 1 | (cycles >> 7 ? 1 : 0), 1);
}

static u64 mtc_period(const struct cpu *cpu)
{
	return (u64)cpu->profile->crystal_ratio << FIELD(CTL_MTC_FREQ, cpu->rtit.ctl);
}

static void put_tsc(struct cpu *cpu, u64 now)
{
	if (!(cpu->rtit.ctl & CTL_TSC_EN))
		return;
	put_cyc(cpu, now);
	/* In VMX non-root operation, a PSB+ has the TSC with the guest's offset and scaling. */
	if (fault_selected(cpu, FAULT_GUEST_TSC) && cpu->encoder.in_psb && cpu->trace.packet_en)
		put(cpu, now / 2 << 8 | 0x19, 8);
	else
		put(cpu, now << 8 | 0x19, 8);
	if (cpu->rtit.ctl & CTL_MTC_EN) {
		u32 ratio = cpu->profile->crystal_ratio;
		u64 ctc = now / ratio & 0xffff, fast_counter = now % ratio;

		put(cpu, fast_counter << 40 | ctc << 16 | 0x7302, 7);
		cpu->encoder.last_mtc = now / mtc_period(cpu);
	}
}

static void put_mtc(struct cpu *cpu, u64 now)
{
	u64 period = mtc_period(cpu), mtc;

	if (!(cpu->rtit.ctl & CTL_MTC_EN) || now < (cpu->encoder.last_mtc + 1) * period)
		return;
	mtc = now / period;
	if (mtc - cpu->encoder.last_mtc > MAX_MTC_GAP && (cpu->rtit.ctl & CTL_TSC_EN)) {
		put_tsc(cpu, now);
		return;
	}
	if (!fault_selected(cpu, FAULT_EVERY_MTC) || mtc - cpu->encoder.last_mtc > MAX_MTC_GAP)
		cpu->encoder.last_mtc = mtc - 1;
	while (cpu->encoder.last_mtc < mtc) {
		u64 count = ++cpu->encoder.last_mtc;

		put_cyc(cpu, count * period);
		put(cpu, ((count << fault_selected(cpu, FAULT_FAST_MTC)) & 0xff) << 8 | 0x59, 2);
	}
}

static void put_time(struct cpu *cpu)
{
	u64 now = clock_now();

	put_mtc(cpu, now);
	put_cyc(cpu, now);
	cpu->encoder.last_packet = now;
}

static void flush_tnt(struct cpu *cpu)
{
	if (cpu->encoder.tnt == TNT_EMPTY)
		return;
	put(cpu, cpu->encoder.tnt << 1, 1);
	cpu->encoder.tnt = TNT_EMPTY;
}

/* Sends what has to precede any packet but TNT. */
static void begin_packet(struct cpu *cpu)
{
	flush_tnt(cpu);
	if (!cpu->encoder.bound && !cpu->encoder.in_psb)
		put_time(cpu);
	cpu->encoder.bound = false;
}

void packet_start(struct cpu *cpu)
{
	u64 now = clock_now();

	cpu->encoder = (struct encoder){
		.tnt = TNT_EMPTY,
		.last_packet = now,
		.last_cyc = now,
		.last_mtc = now / mtc_period(cpu),
	};
}

void packet_start_dropping(struct cpu *cpu)
{
	cpu->encoder.dropping = true;
}

void packet_tnt(struct cpu *cpu, bool taken)
{
	if (cpu->rtit.ctl & CTL_DIS_TNT)
		return;
	cpu->encoder.tnt = cpu->encoder.tnt << 1 | taken;
	if (cpu->encoder.tnt & TNT_FULL) {
		put_time(cpu);
		flush_tnt(cpu);
	}
}

void packet_ip(struct cpu *cpu, enum ip_packet type, u64 ip)
{
	struct encoder *encoder = &cpu->encoder;
	u64 changed = encoder->have_last_ip ? ip ^ encoder->last_ip : ~0ULL;
	/* IPBytes 1, 2 and 3: the low 16 or 32 bits, or 48 that are sign-extended. */
	u64 ip_bytes = 1 + !!(changed >> 16) + !!(changed >> 32);

	begin_packet(cpu);
	put(cpu, ip << 8 | ip_bytes << 5 | type, 1 + 2 * ip_bytes);
	encoder->last_ip = ip;
	encoder->have_last_ip = true;
}

/* A core does not sleep between the two, and perf rejects a TSC there. */
void packet_fup_before_tip(struct cpu *cpu, u64 ip)
{
	packet_ip(cpu, PACKET_FUP, ip);
	cpu->encoder.bound = true;
}

/* Intel's decoder takes no address from a FUP that an erratum makes, so the next one is whole. */
void packet_stray_fup(struct cpu *cpu, u64 ip)
{
	packet_ip(cpu, PACKET_FUP, ip);
	cpu->encoder.have_last_ip = false;
}

void packet_no_ip(struct cpu *cpu, enum ip_packet type)
{
	begin_packet(cpu);
	put(cpu, type, 1);
}

void packet_mode_exec(struct cpu *cpu, bool code32)
{
	begin_packet(cpu);
	put(cpu, code32 ? 0x0299 : 0x0199, 2);
	cpu->encoder.bound = true;
}

void packet_pip(struct cpu *cpu, u64 cr3)
{
	begin_packet(cpu);
	put(cpu, FIELD(BITS(51, 5), cr3) << 17 | 0x4302, 8);
}

void packet_ptw(struct cpu *cpu, u64 payload, size_t size, bool with_ip)
{
	begin_packet(cpu);
	put(cpu, (with_ip ? 0x8000 : 0) | (size == 8 ? 0x2000 : 0) | 0x1202, 2);
	put(cpu, payload, size);
	cpu->encoder.bound = with_ip;
}

void packet_trace_stop(struct cpu *cpu)
{
	flush_tnt(cpu);
	put(cpu, 0x8302, 2);
}

void packet_overflow(struct cpu *cpu)
{
	packet_start(cpu);
	/* Erratum SKD007: of a longer CYC, only the first byte gets out. */
	if ((cpu->rtit.ctl & CTL_CYC_EN) &&
	    (fault_selected(cpu, FAULT_CUT_CYC) || erratum_strikes(cpu, SKD007)))
		put(cpu, 0x0f, 1);
	put(cpu, 0xf302, 2);
	/* MTCs were lost too, perhaps more than their payload can tell. */
	if (cpu->rtit.ctl & CTL_MTC_EN)
		put_tsc(cpu, clock_now());
	cpu->encoder.bound = true;
	cpu->stats[STAT_OVERFLOWS]++;
}

void packet_clocks(struct cpu *cpu)
{
	put_tsc(cpu, clock_now());
	put(cpu, BUS_RATIO << 16 | 0x0302, 4);
}

void packet_psb(struct cpu *cpu)
{
	flush_tnt(cpu);
	cpu->rtit.byte_count = 0;
	put(cpu, 0x8202820282028202, 8);
	put(cpu, 0x8202820282028202, 8);
	cpu->encoder.in_psb = true;
	/* Silicon sends the next address whole, even one that could be compressed against zero. */
	cpu->encoder.have_last_ip = false;
	packet_clocks(cpu);
}

void packet_psbend(struct cpu *cpu)
{
	put(cpu, 0x2302, 2);
	cpu->encoder.in_psb = false;
}

void packet_clock_resumed(struct cpu *cpu)
{
	u64 now;

	if (cpu->rtit.ctl & CTL_MTC_EN)
		return;
	now = clock_now();
	if (now - cpu->encoder.last_packet > MAX_SILENCE) {
		flush_tnt(cpu);
		put_tsc(cpu, now);
	}
}

void packet_keep_time(struct cpu *cpu)
{
	put_mtc(cpu, clock_now());
}

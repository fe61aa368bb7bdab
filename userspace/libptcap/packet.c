// SPDX-License-Identifier: GPL-2.0
/* The sizes of PT packets. */
#include "libptcap/packet.h"

#define MODE 0x99
#define MAX_CYC 15

/* The size of a TIP, TIP.PGE, TIP.PGD or FUP follows from the IPBytes field of its first byte. */
#define IP_PACKET(opcode) \
	[(opcode)] = 1, [0x20 | (opcode)] = 3, [0x40 | (opcode)] = 5, \
	[0x60 | (opcode)] = 7, [0x80 | (opcode)] = 7, [0xc0 | (opcode)] = 9

const unsigned char pt_odd_sizes[256] = {
	IP_PACKET(0x0d), IP_PACKET(0x11), IP_PACKET(0x01), IP_PACKET(0x1d),
	[PT_TSC] = 8, [PT_MTC] = 2, [MODE] = 2,
};

static const unsigned char extended_sizes[256] = {
	[0x03] = 4,			/* CBR */
	[0x12] = 6, [0x92] = 6,		/* PTW of 4 bytes */
	[0x13] = 4,			/* CFE */
	[0x22] = 4,			/* PWRE */
	[0x32] = 10, [0xb2] = 10,	/* PTW of 8 bytes */
	[0x43] = 8,			/* PIP */
	[0x53] = 11,			/* EVD */
	[0x62] = 2, [0xe2] = 2,		/* EXSTOP */
	[0x83] = 2,			/* TraceStop */
	[0xa2] = 7,			/* PWRX */
	[0xa3] = 8,			/* long TNT */
	[0xc2] = 10,			/* MWAIT */
	[0xc3] = 11,			/* MNT */
	[0xc8] = 7,			/* VMCS */
	[PT_EXT_BBP] = 3, [PT_EXT_BEP] = 2, [PT_EXT_BEP_IP] = 2,
	[PT_EXT_OVF] = 2, [PT_EXT_PSB] = PT_PSB_SIZE, [PT_EXT_PSBEND] = 2, [PT_EXT_TMA] = 7,
};

/*
 * Bit 2 of the first byte, and bit 0 of each further one, say that another follows.
 *
 * By erratum SKD007, an OVF can come after the first byte. It then looks like the
 * rest of this CYC and a second one, which a CPU sends only if its counter wraps.
 */
static int cyc_size(const unsigned char *buf, size_t len)
{
	size_t size = 1;

	if ((buf[0] & 4) && len > 2 && pt_is_extended(buf + 1, PT_EXT_OVF))
		return 1;
	for (bool more = buf[0] & 4; more; more = buf[size++] & 1) {
		if (size == MAX_CYC)
			return -1;
		if (size == len)
			return 0;
	}
	return size;
}

int pt_packet_size(const unsigned char *buf, size_t len)
{
	size_t size;

	if (buf[0] == PT_EXTENDED) {
		if (len < 2)
			return 0;
		size = extended_sizes[buf[1]];
	} else if (!(buf[0] & 1)) {
		return 1;	/* PAD or short TNT */
	} else if (buf[0] & 2) {
		return cyc_size(buf, len);
	} else {
		size = pt_odd_sizes[buf[0]];
	}
	if (!size)
		return -1;
	if (size > len)
		return 0;
	return size == PT_PSB_SIZE && !pt_is_psb(buf) ? -1 : (int)size;
}

uint64_t pt_tsc_value(const unsigned char *packet)
{
	uint64_t word;

	memcpy(&word, packet, sizeof(word));
	return word >> 8;
}

size_t pt_without_zeros(const unsigned char *buf, size_t len)
{
	static const unsigned char zeros[256];

	while (len >= sizeof(zeros) && !memcmp(buf + len - sizeof(zeros), zeros, sizeof(zeros)))
		len -= sizeof(zeros);
	while (len && !buf[len - 1])
		len--;
	return len;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sizes of PT packets (SDM volume 3, "Packet Definitions"). libipt 2.0 cannot serve for this,
 * as it knows neither Event Trace nor block packets.
 */
#ifndef PTCAP_LIBPTCAP_PACKET_H
#define PTCAP_LIBPTCAP_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PT_PSB_SIZE 16
#define PT_OVF_SIZE 2
#define PT_MAX_PACKET PT_PSB_SIZE

/* These are the first bytes of packets. */
#define PT_EXTENDED	0x02
#define PT_TSC		0x19
#define PT_MTC		0x59

/* These are the second bytes of the packets that begin with PT_EXTENDED. */
#define PT_EXT_PSBEND	0x23
#define PT_EXT_BEP	0x33
#define PT_EXT_BBP	0x63
#define PT_EXT_TMA	0x73
#define PT_EXT_PSB	0x82
#define PT_EXT_BEP_IP	0xb3
#define PT_EXT_OVF	0xf3

/* A TSC packet holds this many of the counter's low bits. */
#define PT_TSC_BITS 56

/* The size of the packet at @buf; 0 if @len cuts it off; -1 if it is no packet. @len > 0. */
int pt_packet_size(const unsigned char *buf, size_t len);

/* A packet's size by its first byte, if that ends in the bits 01; for any other byte, 0. */
extern const unsigned char pt_odd_sizes[256];

static inline bool pt_is_short_tnt(const unsigned char *packet)
{
	return !(packet[0] & 1) && packet[0] > PT_EXTENDED;
}

static inline bool pt_is_extended(const unsigned char *packet, unsigned char opcode)
{
	return packet[0] == PT_EXTENDED && packet[1] == opcode;
}

static inline bool pt_is_psb(const unsigned char *packet)
{
	return !memcmp(packet, "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202", PT_PSB_SIZE);
}

uint64_t pt_tsc_value(const unsigned char *packet);

/* @len less the zeros that end @buf. Some may be a packet's last bytes, and not PADs. */
size_t pt_without_zeros(const unsigned char *buf, size_t len);

/* @later - @earlier, the short way round the 56-bit circle. */
static inline int64_t pt_tsc_distance(uint64_t earlier, uint64_t later)
{
	return (int64_t)((later - earlier) << (64 - PT_TSC_BITS)) >> (64 - PT_TSC_BITS);
}

#endif

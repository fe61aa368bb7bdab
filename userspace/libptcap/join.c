// SPDX-License-Identifier: GPL-2.0
/*
 * The output passes from one snapshot to the next at a PSB that they share. So the end of a
 * snapshot, with its padding and any packet that is cut off, is written only if no later snapshot
 * continues it.
 */
#include "libptcap/join.h"

#include <sys/param.h>

#include "libptcap/psb.h"
#include "libptcap/scan.h"

/* perf pads each snapshot with zeros to a multiple of this. */
#define ALIGNMENT 8

static int write_up_to(struct pt_joiner *joiner, size_t end)
{
	size_t len = end - joiner->unwritten;

	joiner->since_gap += len;
	return len ? joiner->sink->write(joiner->sink, joiner->held + joiner->unwritten, len) : 0;
}

static void hold(struct pt_joiner *joiner, const unsigned char *buf, size_t len, size_t psb)
{
	joiner->held = buf;
	joiner->held_len = len;
	joiner->unwritten = psb;
}

/* Where the last whole packet of a snapshot ends, with no more than a few PADs after it. */
static size_t packets_end(const unsigned char *buf, size_t len)
{
	size_t end = pt_without_zeros(buf, len), stump = pt_without_stump(buf, end);
	/* Zeros that may be padding must not complete a packet, and give it a false payload. */
	size_t trusted = len % ALIGNMENT ? len : MAX(end, len - (ALIGNMENT - 1));

	if (stump < end && pt_packet_size(buf + stump, trusted - stump) <= (int)(end - stump))
		return stump;
	return MIN(len, end + PT_MAX_PACKET);
}

/*
 * How much of a snapshot may be written before a gap. A PSB+ that is cut off is left out, since
 * no decoder recovers from half a PSB+ that is followed by a PSB.
 */
static size_t clean_end(const unsigned char *buf, size_t len)
{
	size_t psb;

	len = packets_end(buf, len);
	psb = pt_last_psb(buf, len);
	if (psb < len && !pt_read_psb_plus(buf + psb, len - psb).size)
		return psb;
	if (len >= PT_PSB_SIZE && pt_is_psb(buf + len - PT_PSB_SIZE))
		return len - PT_PSB_SIZE;
	return len;
}

static int make_gap(struct pt_joiner *joiner)
{
	int err = write_up_to(joiner, MAX(clean_end(joiner->held, joiner->held_len),
					  joiner->unwritten));

	joiner->since_gap = 0;
	return err ?: joiner->sink->gap(joiner->sink);
}

/* How many bytes of the new snapshot, from its first PSB on, precede the output's last gap. */
static uint64_t too_early(const struct pt_joiner *joiner, const struct pt_overlap *overlap)
{
	uint64_t lead = overlap->psb_b - overlap->first_psb + joiner->unwritten;
	uint64_t covered = joiner->since_gap + overlap->psb_a;

	return lead > covered ? lead - covered : 0;
}

int pt_joiner_add(struct pt_joiner *joiner, const unsigned char *buf, size_t len,
		  struct pt_joint *joint)
{
	struct pt_overlap overlap = pt_find_overlap(joiner->held, joiner->held_len, buf, len,
						    joiner->have_tsc, joiner->ooo_tsc);
	size_t handover;
	int err = 0;

	*joint = (struct pt_joint){ .relation = overlap.relation };
	switch (overlap.relation) {
	case PT_NO_TRACE:
	case PT_INSIDE:
		return 0;
	case PT_CONTINUES:
		joint->too_early = too_early(joiner, &overlap);
		handover = MAX(overlap.psb_a, joiner->unwritten);
		err = write_up_to(joiner, handover);
		hold(joiner, buf, len, overlap.psb_b + (handover - overlap.psb_a));
		return err;
	case PT_LEADS_IN:
		if (too_early(joiner, &overlap))
			break;
		joint->relation = PT_INSIDE;
		return 0;
	default:
		break;
	}

	if (joiner->held)
		err = make_gap(joiner);
	else
		joint->relation = PT_CONTINUES;
	hold(joiner, buf, len, overlap.first_psb);
	return err;
}

int pt_joiner_finish(struct pt_joiner *joiner)
{
	return write_up_to(joiner, joiner->held_len);
}

const char *pt_joint_problem(const struct pt_joint *joint)
{
	switch (joint->relation) {
	case PT_AMBIGUOUS:
		return "its PSB blocks are identical, as in a tight loop without TSC, so several "
		       "alignments fit and the overlap is ambiguous; record with the tsc term";
	case PT_CONFLICT:
		return "its TSCs overlap the last snapshot's but its bytes differ; it is damaged, "
		       "or from another CPU";
	case PT_OLDER:
		return "its TSCs are older than the last snapshot's";
	case PT_LEADS_IN:
		return "it seems to be older than the last snapshot; without TSC, name the oldest "
		       "first";
	default:
		return NULL;
	}
}

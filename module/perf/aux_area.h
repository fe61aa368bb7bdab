/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_AUX_AREA_H
#define PTCAP_AUX_AREA_H

#include <linux/module.h>

#include "buffer/buffer.h"

void *pt_buffer_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool overwrite);
void pt_buffer_free_aux(void *aux);

/* By way of a shared ring, the core can hand us the AUX data of another driver. */
static inline bool pt_buffer_is_ours(const struct pt_buffer *buf)
{
	return buf->owner == THIS_MODULE;
}

#endif

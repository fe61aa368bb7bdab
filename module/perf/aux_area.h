/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the struct pt_buffer of an AUX area, from mmap(2) to the last munmap(2). */
#ifndef PTCAP_AUX_AREA_H
#define PTCAP_AUX_AREA_H

#include <linux/perf_event.h>

void *pt_buffer_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool overwrite);
void pt_buffer_free_aux(void *aux);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What ptcap's own self-test needs beyond the public interface. */
#ifndef PTCAP_LIBPTCAP_TRACE_H
#define PTCAP_LIBPTCAP_TRACE_H

#include "libptcap/libptcap.h"

/* ptcap_open() with more bits in attr.config1. The caller performs any verbs that those need. */
struct ptcap_trace *trace_open(const struct ptcap_options *options, uint64_t config1);

#endif

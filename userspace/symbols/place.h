/* SPDX-License-Identifier: GPL-2.0 */
/* The one judge of whether a uprobe may be set at a place in a file. */
#ifndef PTCAP_SYMBOLS_PLACE_H
#define PTCAP_SYMBOLS_PLACE_H

#include "symbols/binary.h"

/*
 * Returns 0 only with proof that a probe at the file offset @offset leaves what the
 * program computes unchanged. -EOPNOTSUPP says that an instruction is proved to begin
 * there, and that only its kind stands in the way. error_text() has the bare reason,
 * for the caller to put after the name of the place. Each function is decoded once.
 */
int place_check(struct binary *binary, uint64_t offset);

/* binary_close() frees what place_check() has kept. Takes NULL. */
void proofs_free(struct proofs *proofs);

#endif

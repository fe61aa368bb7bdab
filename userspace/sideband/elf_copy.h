/* SPDX-License-Identifier: GPL-2.0 */
/* Compares the code of two ELF files, and gives a copy another build ID. */
#ifndef PTCAP_SIDEBAND_ELF_COPY_H
#define PTCAP_SIDEBAND_ELF_COPY_H

#include "sideband/build_id.h"

/* Whether two files have the same code at the same offsets, as a binary and a stripped copy do. */
bool elf_same_code(int fd, int other);

/*
 * Make @id the build ID by which perf knows the file, which is open for writing. All that is
 * loaded stays where it is. Returns 0 or -errno.
 */
int elf_set_build_id(int fd, struct build_id id);

#endif

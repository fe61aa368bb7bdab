/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of generated code as an ELF file, which perf reads as it would a library. */
#ifndef PTCAP_SIDEBAND_JIT_IMAGE_H
#define PTCAP_SIDEBAND_JIT_IMAGE_H

#include "sideband/build_id.h"

/* The code begins at this offset in the file. */
#define JIT_TEXT_OFFSET 4096

/* The lines of a perf map. Starts zeroed. */
struct jit_names {
	struct jit_name {
		uint64_t start, size;
		const char *name;	/* in @text */
	} *items;
	size_t count;
	char *text;
};

/* Read the /tmp/perf-PID.map that the process has written, if any. */
void jit_names_read(struct jit_names *names, uint32_t pid);
void jit_names_free(struct jit_names *names);

/* Append to the empty @image the file of @code, which was at @address. Returns its ID. */
struct build_id jit_image_make(struct records *image, uint64_t address, const void *code,
			       size_t len, const struct jit_names *names);

#endif

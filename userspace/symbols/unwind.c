// SPDX-License-Identifier: GPL-2.0
#include "symbols/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"

#define DWARF_RSP 7

/* .eh_frame_hdr as every linker writes it. libdw searches it too, but tells no function's bounds. */
struct frame_index {
	uint8_t version, section_encoding, count_encoding, entry_encoding;
	int32_t section;
	uint32_t count;
	/* These count from the start of the index. */
	struct frame_index_entry {
		int32_t start, description;
	} entries[];
};

/* An FDE begins like this, in the encoding that compilers use. */
struct frame_description {
	uint32_t length, common;
	int32_t start;
	uint32_t size;
};

static const struct frame_index *find_index(const struct binary *binary, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Data *data = binary_section(binary, ".eh_frame_hdr", &header);
	const struct frame_index *index = data ? data->d_buf : NULL;

	if (!index || data->d_size < sizeof(*index) || index->version != 1 ||
	    index->section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    index->count > (data->d_size - sizeof(*index)) / sizeof(index->entries[0]))
		return NULL;
	*address = header.sh_addr;
	return index;
}

bool unwind_find_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *size)
{
	uint64_t base, place;
	const struct frame_index *index = find_index(binary, &base);
	size_t after = index ? BISECT(i, index->count, base + index->entries[i].start <= address) : 0;
	struct frame_description description;

	if (!after)
		return false;
	*start = base + index->entries[after - 1].start;
	place = base + index->entries[after - 1].description;
	if (pread(binary->fd, &description, sizeof(description),
		  binary_offset_of(binary, place, PF_R)) != sizeof(description))
		return false;
	*size = description.size;
	/* If the FDE had another encoding, its start would not agree with the index's. */
	return place + offsetof(struct frame_description, start) + description.start == *start &&
	       address - *start < *size;
}

/* Returns what the tables say of @address, to be freed, or NULL. */
static Dwarf_Frame *find_frame(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!binary->frames)
		binary->frames = dwarf_getcfi_elf(binary->elf);
	if (!binary->frames || dwarf_cfi_addrframe(binary->frames, address, &frame))
		return NULL;
	return frame;
}

bool unwind_is_signal_frame(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame = find_frame(binary, address);
	bool is_signal = false;

	if (frame)
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	free(frame);
	return is_signal;
}

enum frame_state unwind_frame_at(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame = find_frame(binary, address);
	enum frame_state state = FRAME_UNKNOWN;
	Dwarf_Op *rule;
	size_t count;

	if (!frame)
		return FRAME_UNKNOWN;
	/* The rule gives the stack pointer from before the call. */
	if (!dwarf_frame_cfa(frame, &rule, &count) && count == 1 && rule->atom == DW_OP_bregx)
		state = rule->number == DWARF_RSP && rule->number2 == 8 ? FRAME_NONE : FRAME_SET_UP;
	free(frame);
	return state;
}

// SPDX-License-Identifier: GPL-2.0
/* The rules of the SDM's "Table of Physical Addresses", and its list of ToPA errors. */
#include "cpu.h"

#define TOPA_DEFINED (TOPA_END | TOPA_INT | TOPA_STOP | TOPA_SIZE | BITS(PHYSICAL_BITS - 1, 12))

static u64 region_size(u64 entry)
{
	return 4096ULL << FIELD(TOPA_SIZE, entry);
}

static bool read_entries(u64 table, u32 index, u64 *entries, size_t count)
{
	u64 address = table + index * sizeof(*entries), size = count * sizeof(*entries);

	return machine_has_ram(address, size) && physical_read(address, entries, size);
}

static const char *malformation(const struct cpu *cpu, const struct topa *topa, u64 entry)
{
	if (entry & ~TOPA_DEFINED)
		return "has a reserved bit set";
	if ((entry & TOPA_END) && (entry & (TOPA_INT | TOPA_STOP)))
		return "has END with INT or STOP";
	if ((entry & TOPA_END) && topa->index == 0)
		return "has END, and is the first";
	if (!(cpu->profile->pt & PT_TOPA_MULTI) && topa->index > 0 &&
	    (!(entry & TOPA_END) || (entry & TOPA_BASE) != topa->table))
		return "must be an END that leads to its own table on this CPU";
	return NULL;
}

static bool load_entry(struct cpu *cpu, const struct topa *topa, u64 *entry)
{
	const char *problem;

	if (topa->table & BITS(11, 0)) {
		violation(cpu, "misaligned", "ToPA table at %#llx", topa->table);
		return false;
	}
	if (!read_entries(topa->table, topa->index, entry, 1)) {
		violation(cpu, "outside-ram", "ToPA table at %#llx", topa->table);
		return false;
	}
	problem = malformation(cpu, topa, *entry);
	if (problem) {
		violation(cpu, "malformed-topa", "entry %u of the table at %#llx, %#llx, %s",
			  topa->index, topa->table, *entry, problem);
	}
	return !problem;
}

bool topa_load(struct cpu *cpu, struct topa *topa, struct region *region)
{
	u64 entry;

	if (!load_entry(cpu, topa, &entry))
		return false;
	if (entry & TOPA_END) {
		topa->table = entry & TOPA_BASE;
		topa->index = 0;
		if (!load_entry(cpu, topa, &entry))
			return false;
	}
	*region = (struct region){
		.base = entry & TOPA_BASE,
		.size = region_size(entry),
		.interrupt = entry & TOPA_INT,
		.stop = entry & TOPA_STOP,
	};
	return true;
}

void topa_watch(struct topa *topa)
{
	u64 table = topa->table;

	topa->nr_copies = 0;
	do {
		struct topa_copy *copy = &topa->copies[topa->nr_copies];
		u64 last;

		if (!read_entries(table, 0, copy->entries, TOPA_WATCHED_ENTRIES))
			return;
		topa->nr_copies++;
		copy->address = table;
		copy->length = 0;
		do {
			last = copy->entries[copy->length++];
		} while (!(last & TOPA_END) && copy->length < TOPA_WATCHED_ENTRIES);
		if (!(last & TOPA_END))
			return;
		table = last & TOPA_BASE;
	} while (table != topa->table && topa->nr_copies < TOPA_WATCHED_TABLES);
}

void topa_unwatch(struct cpu *cpu, struct topa *topa)
{
	u64 entries[TOPA_WATCHED_ENTRIES];

	while (topa->nr_copies) {
		const struct topa_copy *copy = &topa->copies[--topa->nr_copies];

		if (read_entries(copy->address, 0, entries, copy->length) &&
		    memcmp(entries, copy->entries, copy->length * sizeof(*entries)) != 0)
			violation(cpu, "table-edited", "the ToPA table at %#llx changed under a trace",
				  copy->address);
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: mkwire BINARY STEP_NS FUNCTION...
 * Writes what perf and the dlfilter would send to ptcap report (report/wire.h), for a thread that
 * is in the first FUNCTION of BINARY and calls each of the others from the one before. The calls
 * are STEP_NS apart, and the last is made at the time and in the thread of mkperf's snapshot.
 * The last FUNCTION may be 0xADDRESS, where no code is mapped.
 */
#include <perf/perf_dlfilter.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/wire.h"
#include "symbols/binary.h"
#include "util/array.h"
#include "util/door.h"

#define SNAPSHOT_TIME	1500000000
#define LOAD_ADDRESS	0x550000000000
/* Each call is taken to lie this far into its caller. */
#define CALL_OFFSET	4

static struct binary *binary;
static uint32_t nr_symbols, nr_slots;

/* Returns the function's offset in the file. */
static uint64_t put_symbol(const char *name)
{
	const struct symbol_table *table = binary_symbols(binary);
	const struct wire_symbol record = {
		.header = { 0, WIRE_SYMBOL, sizeof(record) + strlen(binary->path) + strlen(name) + 2 },
	};

	fwrite(&record, sizeof(record), 1, stdout);
	printf("%s%c%s%c", binary->path, 0, name, 0);
	nr_symbols++;
	for (size_t i = 0; i < table->count; i++)
		if (!strcmp(table->symbols[i].name, name))
			return table->symbols[i].address;
	exit(2);
}

/* Returns the slot by which branches refer to the place. */
static uint32_t put_place(struct wire_place record)
{
	record.header = (struct wire_header){ 0, WIRE_PLACE, sizeof(record) };
	record.slot = ++nr_slots;
	fwrite(&record, sizeof(record), 1, stdout);
	return record.slot;
}

static uint32_t put_place_in_last_symbol(uint64_t start, uint32_t offset)
{
	return put_place((struct wire_place){ .address = LOAD_ADDRESS + start + offset,
					      .symbol = nr_symbols, .symbol_offset = offset,
					      .file_offset = start + offset });
}

int main(int argc, char **argv)
{
	struct wire_branch branch = { .header = { 0, WIRE_BRANCH, sizeof(branch) }, .pid = 100,
				      .tid = 101, .cpu = 1, .syscall = -1, .weight = 1, .length = 5,
				      .flags = PERF_DLFILTER_FLAG_TRACE_BEGIN };

	if (argc < 4 || binary_open(door_open(NULL, argv[1], DOOR_BINARY), NULL, argv[1], &binary))
		return 2;
	for (int i = 3; i < argc; i++) {
		uint64_t address = strtoull(argv[i], NULL, 0);
		uint64_t start = address ? 0 : put_symbol(argv[i]);

		branch.time = SNAPSHOT_TIME - (argc - 1 - i) * strtoull(argv[2], NULL, 0);
		branch.to = address ? put_place((struct wire_place){ .address = address }) :
				      put_place_in_last_symbol(start, 0);
		fwrite(&branch, sizeof(branch), 1, stdout);
		branch.flags = PERF_DLFILTER_FLAG_CALL;
		if (!address)
			branch.from = put_place_in_last_symbol(start, CALL_OFFSET);
	}
	return fflush(stdout) || ferror(stdout);
}

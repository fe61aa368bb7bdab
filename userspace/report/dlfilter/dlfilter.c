// SPDX-License-Identifier: GPL-2.0
/*
 * Runs inside perf script, and passes on the branches that may enter or leave a function.
 * Most branches stay within one, and are dropped before perf is asked for any symbol.
 */
#include <errno.h>
#include <perf/perf_dlfilter.h>
#include <search.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/wire.h"

#define FLAG(name)	PERF_DLFILTER_FLAG_##name
#define NOT_A_JUMP \
	(FLAG(CALL) | FLAG(RETURN) | FLAG(ASYNC) | FLAG(TRACE_BEGIN) | FLAG(TRACE_END))
#define NR_CPU_SLOTS	256
#define NR_RECENT	4096
#define FILTER_OUT	1

/* perf keeps its names until it ends, so their addresses identify them. */
struct symbol {
	const char *file, *name;
	uint32_t number;
};

struct cpu {
	int32_t tid;
	const char *comm;
	/* The function that is running; empty if it has no symbol */
	uint64_t start, size;
	uint64_t time;
	uint32_t weight;
	bool sent;		/* a branch with that time */
};

struct filter {
	void *symbols;
	uint32_t nr_symbols;
	const struct symbol *recent[NR_RECENT];
	struct cpu cpus[NR_CPU_SLOTS];
};

/* perf fills this in. */
struct perf_dlfilter_fns perf_dlfilter_fns;

static void put(const void *bytes, size_t size)
{
	fwrite_unlocked(bytes, 1, size, stdout);
}

static void put_symbol(const struct perf_dlfilter_al *where)
{
	const char *name = where->sym ?: "";
	size_t file_len = strnlen(where->dso, WIRE_MAX_TEXT), len = strnlen(name, WIRE_MAX_TEXT);
	struct wire_symbol record = {
		.header = { 0, WIRE_SYMBOL, sizeof(record) + file_len + len + 2 },
		.id_size = MIN(where->buildid_size, WIRE_ID_SIZE),
	};

	memcpy(record.id, where->buildid, record.id_size);
	put(&record, sizeof(record));
	put(where->dso, file_len);
	put("", 1);
	put(name, len);
	put("", 1);
}

static int compare_symbols(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct symbol, number));
}

/* 0 if there is no memory */
static uint32_t number_of(struct filter *filter, const struct perf_dlfilter_al *where)
{
	const struct symbol key = { where->dso, where->sym, filter->nr_symbols + 1 }, **node;
	const struct symbol **recent =
		&filter->recent[(uintptr_t)(key.name ?: key.file) / 16 % NR_RECENT];
	struct symbol *symbol;

	if (*recent && !compare_symbols(*recent, &key))
		return (*recent)->number;
	node = tfind(&key, &filter->symbols, compare_symbols);
	if (!node) {
		symbol = malloc(sizeof(*symbol));
		if (symbol) {
			*symbol = key;
			node = tsearch(symbol, &filter->symbols, compare_symbols);
		}
		if (!node) {
			free(symbol);
			return 0;
		}
		filter->nr_symbols++;
		put_symbol(where);
	}
	*recent = *node;
	return (*node)->number;
}

static struct wire_place place_of(struct filter *filter, uint64_t address,
				  const struct perf_dlfilter_al *where)
{
	if (!address || !where || !where->dso)
		return (struct wire_place){ .address = address };
	return (struct wire_place){ address, number_of(filter, where), where->symoff, where->addr };
}

/* REP, BND, NOTRACK and REX */
static bool is_branch_prefix(unsigned char byte)
{
	return byte == 0xf3 || byte == 0xf2 || byte == 0x3e || (byte & 0xf0) == 0x40;
}

static uint32_t branch_at(void *context, uint64_t address)
{
	unsigned char code[4] = { 0 }, *opcode = code;

	perf_dlfilter_fns.object_code(context, address, code, sizeof(code));
	while (opcode < code + 2 && is_branch_prefix(*opcode))
		opcode++;
	if (opcode[0] == 0xc3 || opcode[0] == 0xc2)
		return WIRE_AT_RETURN;
	return opcode[0] == 0xff && (opcode[1] & 0x38) == 0x20 ? WIRE_AT_JUMP : 0;
}

/* A guess, since instructions cannot be read backwards: it looks for each length of a CALL. */
static bool follows_call(void *context, uint64_t address)
{
	unsigned char code[7] = { 0 };

	perf_dlfilter_fns.object_code(context, address - sizeof(code), code, sizeof(code));
	for (size_t i = 0; i < sizeof(code) - 1; i++)
		if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
			return true;
	return code[2] == 0xe8;
}

/* What ptcap needs to find the one instruction that a probe keeps out of the trace */
static uint32_t probe_hints(const struct perf_dlfilter_sample *sample, void *context)
{
	bool from_user = (int64_t)sample->ip > 0, to_user = (int64_t)sample->addr > 0;

	if (from_user && !to_user && !(sample->flags & (FLAG(SYSCALLRET) | FLAG(RETURN))))
		return branch_at(context, sample->ip);
	return to_user && !from_user && follows_call(context, sample->addr) ? WIRE_AFTER_CALL : 0;
}

static void describe(struct filter *filter, struct cpu *cpu, struct wire_branch *branch,
		     const struct perf_dlfilter_sample *sample, void *context)
{
	const struct perf_dlfilter_al *from = perf_dlfilter_fns.resolve_ip(context);
	const struct perf_dlfilter_al *to = perf_dlfilter_fns.resolve_addr(context);
	uint32_t length = 0;

	if (from && from->comm && from->comm != cpu->comm) {
		struct wire_comm comm = { { 0, WIRE_COMM, sizeof(comm) }, sample->pid, sample->tid,
					  "" };

		cpu->comm = from->comm;
		memcpy(comm.comm, from->comm, strnlen(from->comm, sizeof(comm.comm) - 1));
		put(&comm, sizeof(comm));
	}
	if ((sample->flags & (FLAG(CALL) | FLAG(ASYNC))) == FLAG(CALL))
		perf_dlfilter_fns.insn(context, &length);
	branch->flags = (sample->flags & WIRE_PERF_FLAGS) | probe_hints(sample, context);
	branch->length = length;
	branch->from = place_of(filter, sample->ip, from);
	branch->to = place_of(filter, sample->addr, to);
	cpu->start = to ? sample->addr - to->symoff : 0;
	cpu->size = to ? to->sym_end - to->sym_start : 0;
}

/* Without a symbol, only the jumps that are not conditional are worth a look. */
static bool stays_inside(const struct cpu *cpu, const struct perf_dlfilter_sample *sample)
{
	if (sample->flags & NOT_A_JUMP)
		return false;
	return cpu->size ? sample->addr - cpu->start < cpu->size :
			   sample->flags & FLAG(CONDITIONAL);
}

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *context)
{
	struct filter *filter = data;
	struct cpu *cpu = &filter->cpus[(uint32_t)sample->cpu % NR_CPU_SLOTS];
	bool new_time, wanted;

	if (!(sample->flags & FLAG(BRANCH)))
		return FILTER_OUT;
	if (cpu->tid != sample->tid)
		*cpu = (struct cpu){ .tid = sample->tid };
	new_time = sample->time != cpu->time;
	wanted = !stays_inside(cpu, sample);
	cpu->weight++;

	if (wanted || (new_time && cpu->sent)) {
		struct wire_branch branch = {
			.header = { 0, WIRE_BRANCH, sizeof(branch) }, .flags = WIRE_TICK,
			.time = sample->time, .pid = sample->pid, .tid = sample->tid,
			.cpu = sample->cpu, .weight = MIN(cpu->weight, UINT16_MAX),
		};

		if (wanted)
			describe(filter, cpu, &branch, sample, context);
		put(&branch, sizeof(branch));
	}
	if (wanted || new_time) {
		cpu->time = sample->time;
		cpu->sent = wanted;
		cpu->weight = 0;
	}
	return ferror_unlocked(stdout) ? -EPIPE : FILTER_OUT;
}

int start(void **data, void *context __attribute__((unused)))
{
	/* It must outlive this library, which perf unloads before its last flush. */
	char *buffer = malloc(1 << 16);

	if (!buffer || setvbuf(stdout, buffer, _IOFBF, 1 << 16))
		free(buffer);
	*data = calloc(1, sizeof(struct filter));
	return *data ? 0 : -ENOMEM;
}

int stop(void *data, void *context __attribute__((unused)))
{
	struct filter *filter = data;

	if (filter)
		tdestroy(filter->symbols, free);
	free(filter);
	return fflush(stdout) ? -errno : 0;
}

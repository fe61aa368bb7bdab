// SPDX-License-Identifier: GPL-2.0
/*
 * Runs inside perf script, and passes on the branches that may enter or leave a function.
 * Most branches stay within one, and are dropped before perf is asked for any symbol.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/dlfilter/places.h"

#define FLAG(name)	PERF_DLFILTER_FLAG_##name
#define NOT_A_JUMP \
	(FLAG(CALL) | FLAG(RETURN) | FLAG(ASYNC) | FLAG(TRACE_BEGIN) | FLAG(TRACE_END) | \
	 FLAG(TX_ABORT))
#define NR_CPU_SLOTS	256
#define FILTER_OUT	1
/* After this many branches within a function, the next new time tells where in it the thread is. */
#define BRANCHES_PER_TICK 8
#define MAX_SYSCALL	1024

struct cpu {
	int32_t tid;
	const char *comm;
	/* The bounds of the function that is running. @size is 0 if it has no symbol. */
	uint64_t start, size;
	uint64_t time;
	uint64_t target;	/* of the last branch */
	uint32_t weight;
	uint32_t sent;		/* how many branches with @time have been sent */
	uint32_t dropped;	/* since the last branch that was sent with a place */
	/* The trace has just begun or changed threads. Its next branch ends a gap, if there is one. */
	bool starting;
};

struct filter {
	struct places places;
	struct cpu cpus[NR_CPU_SLOTS];
};

/* perf fills this in. */
struct perf_dlfilter_fns perf_dlfilter_fns;

/* A branch can have the prefixes REP, BND, NOTRACK and REX. */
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
static uint32_t branch_before(void *context, uint64_t address)
{
	unsigned char code[7] = { 0 };

	perf_dlfilter_fns.object_code(context, address - sizeof(code), code, sizeof(code));
	if (code[5] == 0x0f && code[6] == 0x05)
		return WIRE_AFTER_SYSCALL;
	for (size_t i = 0; i < sizeof(code) - 1; i++)
		if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
			return WIRE_AFTER_CALL;
	return code[2] == 0xe8 ? WIRE_AFTER_CALL : 0;
}

/* Returns what ptcap needs to tell what happened while the thread was in the kernel. */
static uint32_t kernel_hints(const struct perf_dlfilter_sample *sample, void *context)
{
	bool from_user = (int64_t)sample->ip > 0, to_user = (int64_t)sample->addr > 0;

	if (from_user && !to_user && !(sample->flags & (FLAG(SYSCALLRET) | FLAG(RETURN))))
		return branch_at(context, sample->ip);
	return to_user && !from_user ? branch_before(context, sample->addr) : 0;
}

/* Most wrappers load EAX just before their SYSCALL, with a MOV or, for read(2), an XOR. */
static int syscall_at(void *context, uint64_t address)
{
	unsigned char code[8] = { 0 };
	uint32_t number;

	perf_dlfilter_fns.object_code(context, address - 6, code, sizeof(code));
	memcpy(&number, code + 2, sizeof(number));
	if (code[6] != 0x0f || code[7] != 0x05)
		return -1;
	/* With a REX prefix, the same opcodes name R8D. */
	if (code[0] != 0x41 && code[1] == 0xb8 && number < MAX_SYSCALL)
		return number;
	return code[3] != 0x45 && code[4] == 0x31 && code[5] == 0xc0 ? 0 : -1;
}

static void put_new_comm(struct cpu *cpu, const struct perf_dlfilter_sample *sample, void *context)
{
	const struct perf_dlfilter_al *where = perf_dlfilter_fns.resolve_ip(context);
	struct wire_comm comm = { { 0, WIRE_COMM, sizeof(comm) }, sample->pid, sample->tid, "" };

	if (!where || !where->comm || where->comm == cpu->comm)
		return;
	cpu->comm = where->comm;
	memcpy(comm.comm, where->comm, strnlen(where->comm, sizeof(comm.comm) - 1));
	put(&comm, sizeof(comm));
}

static void describe(struct filter *filter, struct cpu *cpu, struct wire_branch *branch,
		     const struct perf_dlfilter_sample *sample, void *context)
{
	const struct known_place *to;
	uint32_t length = 0;

	/* Only the kernel changes mappings and names. */
	if (!cpu->comm || !sample->ip || (int64_t)(sample->ip ^ sample->addr) < 0) {
		places_doubt(&filter->places);
		put_new_comm(cpu, sample, context);
	}
	branch->flags = (sample->flags & WIRE_PERF_FLAGS) | kernel_hints(sample, context);
	if ((sample->flags & (FLAG(CALL) | FLAG(ASYNC))) == FLAG(CALL)) {
		const unsigned char *code = perf_dlfilter_fns.insn(context, &length);

		if (code && code[0] == 0xe8)
			branch->flags |= WIRE_DIRECT;
		if (sample->flags & FLAG(SYSCALLRET))
			branch->syscall = syscall_at(context, sample->ip);
	}
	branch->length = length;
	branch->from = places_find(&filter->places, sample, END_FROM, context)->slot;
	to = places_find(&filter->places, sample, END_TO, context);
	branch->to = to->slot;
	cpu->start = to->function_start;
	cpu->size = to->function_size;
}

static void place_tick(struct filter *filter, const struct cpu *cpu, struct wire_branch *branch,
		       const struct perf_dlfilter_sample *sample, void *context)
{
	branch->from = places_find(&filter->places, sample, END_FROM, context)->slot;
	if (sample->ip - cpu->target <= UINT16_MAX)
		branch->length = sample->ip - cpu->target;
}

/* Without a symbol, only the jumps that are not conditional are worth a look. */
static bool stays_inside(const struct cpu *cpu, const struct perf_dlfilter_sample *sample)
{
	if ((sample->flags & NOT_A_JUMP) || cpu->starting)
		return false;
	return cpu->size ? sample->addr - cpu->start < cpu->size :
			   sample->flags & FLAG(CONDITIONAL);
}

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *context)
{
	struct filter *filter = data;
	struct cpu *cpu = &filter->cpus[(uint32_t)sample->cpu % NR_CPU_SLOTS];
	bool new_time, wanted, placed, sent;

	if (!(sample->flags & FLAG(BRANCH)))
		return FILTER_OUT;
	if (cpu->tid != sample->tid)
		*cpu = (struct cpu){ .tid = sample->tid, .starting = true };
	new_time = sample->time != cpu->time;
	wanted = !stays_inside(cpu, sample);
	placed = wanted || (++cpu->dropped >= BRANCHES_PER_TICK && new_time);
	cpu->starting = !sample->ip;
	cpu->weight++;

	/*
	 * ptcap spreads branches that share a time up to the next time, so it
	 * must be sent that time too.
	 */
	sent = placed || (new_time && cpu->sent > 1);
	if (sent) {
		struct wire_branch branch = {
			.header = { 0, WIRE_BRANCH, sizeof(branch) }, .flags = WIRE_TICK,
			.time = sample->time, .pid = sample->pid, .tid = sample->tid,
			.cpu = sample->cpu, .syscall = -1, .weight = MIN(cpu->weight, UINT16_MAX),
		};

		if (wanted)
			describe(filter, cpu, &branch, sample, context);
		else if (placed)
			place_tick(filter, cpu, &branch, sample, context);
		if (placed)
			cpu->dropped = 0;
		put(&branch, sizeof(branch));
	}
	if (wanted || new_time) {
		cpu->time = sample->time;
		cpu->sent = (new_time ? 0 : cpu->sent) + sent;
		cpu->weight = 0;
	}
	cpu->target = sample->addr;
	return sent && ferror_unlocked(stdout) ? -EPIPE : FILTER_OUT;
}

int start(void **data, void *context __attribute__((unused)))
{
	/* stdout's buffer must outlive this library, which perf unloads before its last flush. */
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
		places_free(&filter->places);
	free(filter);
	return fflush(stdout) ? -errno : 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Where a jump lands is hidden in structures that each library lays out, and may
 * encrypt, in its own way. But they all end by loading the stack pointer and
 * jumping, so a probe on that jump reads it from the register.
 */
#include "probes/runtimes.h"

#include <stdlib.h>

#include "probes/functions.h"
#include "symbols/place.h"
#include "symbols/unwinders.h"
#include "util/array.h"

static const char *const libraries[] = {
	"libc", "ld-musl-x86_64", "libgcc_s", "libunwind", "libc++abi", "libboost_context",
};

/* The functions that are probed besides the unwinders of symbols/unwinders.h */
static const struct hook {
	const char *function;
	enum runtime_event event;
} hooks[] = {
	/* LLVM's unwinder reaches its jump through a virtual call. One of these two has a symbol. */
	{ "__libunwind_Registers_x86_64_jumpto", RUNTIME_JUMPS },
	{ "__cxa_begin_catch", RUNTIME_RETURNS },
	{ "runtime.deferreturn", RUNTIME_GO_RECOVERS },
	{ "runtime.Goexit", RUNTIME_GO_QUITS },
	{ "runtime.goexit1", RUNTIME_GO_ENDS },
	{ "runtime.schedule", RUNTIME_GO_STOPS },
	/* The scheduler ends in gogo, and so does the direct switch of iter.Pull(). */
	{ "gogo", RUNTIME_GO_RUNS },
};

/* Tells whether @code switches stacks, and is instructions from end to end, with no data among them. */
static bool switches_stack(const struct code *code)
{
	uint64_t end = code->start;
	bool switches = false;

	for_each_instruction(instruction, code) {
		switches |= instruction.switches_stack;
		end = instruction.next;
	}
	return switches && end == code->start + code->size;
}

/*
 * Adds the returns and indirect jumps of a function that switches stacks, or with @in_callees of
 * those that it calls. An ordinary return among them does no harm: it ends no call but its own.
 */
static void add_landings(struct binary *binary, uint64_t address, bool in_callees,
			 struct sites sites[NR_RUNTIME_EVENTS])
{
	struct code code;
	bool switches;

	code_read_function(binary, address, &code);
	switches = switches_stack(&code);
	for_each_instruction(at, &code) {
		struct site site = site_at(binary, at.address);

		if (!switches && in_callees && at.target && !code_holds(&code, at.target))
			add_landings(binary, at.target, false, sites);
		if (switches && at.flow == FLOW_RETURN && !place_check(binary, site.address))
			sites_add(&sites[RUNTIME_RETURNS], &site);
		if (switches && at.flow == FLOW_JUMP && !at.target && !place_check(binary, site.address))
			sites_add(&sites[RUNTIME_JUMPS], &site);
	}
	code_free(&code);
}

static void add_hook(struct binary *binary, const struct symbol *symbol, enum runtime_event event,
		     struct sites sites[NR_RUNTIME_EVENTS])
{
	struct site site = { .binary = binary, .address = symbol->address, .symbol = symbol };

	if (event <= RUNTIME_JUMPS)
		add_landings(binary, binary_address_of(binary, symbol->address), true, sites);
	if (event != RUNTIME_JUMPS && !move_to_entry_probe(&site))
		sites_add(&sites[event], &site);
}

static void search(struct binary *binary, bool in_go, struct sites sites[NR_RUNTIME_EVENTS])
{
	const struct symbol_table *table = binary_symbols(binary);

	for (const struct symbol *symbol = table->symbols; symbol < table->symbols + table->count;
	     symbol++) {
		enum unwinder unwinder = in_go ? UNWINDER_NONE : unwinder_named(symbol->name);

		if (unwinder != UNWINDER_NONE)
			add_hook(binary, symbol,
				 unwinder == UNWINDER_SUSPENDS ? RUNTIME_SUSPENDS : RUNTIME_DEPARTS, sites);
		for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++)
			if ((hook->event >= RUNTIME_GO_RECOVERS) == in_go &&
			    !strcmp(symbol->name, hook->function))
				add_hook(binary, symbol, hook->event, sites);
	}
}

void runtimes_find(struct resolver *resolver, struct binary *binary, bool in_go,
		   struct sites sites[NR_RUNTIME_EVENTS])
{
	struct sites files = { 0 };

	sites_add(&files, &(struct site){ .binary = binary });
	for (size_t i = 0; !in_go && i < ARRAY_SIZE(libraries); i++)
		resolve_libraries(resolver, libraries[i], &files);
	for (size_t i = 0; i < files.count; i++)
		search(files.sites[i].binary, in_go, sites);
	free(files.sites);
}

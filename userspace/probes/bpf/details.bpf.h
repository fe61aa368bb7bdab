/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the values of --save, and makes the record of a hit that has room for them. */
#ifndef PTCAP_BPF_DETAILS_BPF_H
#define PTCAP_BPF_DETAILS_BPF_H

#include "cookie.h"
#include "details.h"
#include "kernel.bpf.h"

const volatile struct wanted_values wanted_values;
/* The reader adds to these while the programs run, since a redeploy brings other code. */
struct recipe recipes[MAX_RECIPES + 1];

static __always_inline __u64 read_register(const struct pt_regs *regs, __u8 offset)
{
	__u64 value = 0;

	if (offset != NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), (const char *)regs + offset);
	return value;
}

/* Only a kernel function's pointer is followed into the kernel. No read faults a page in. */
static __always_inline bool read_string(const struct pt_regs *regs, const struct value_place *place,
					struct raw_value *value, char *slot)
{
	const void *address = (const void *)value->number;
	bool in_kernel = (__s64)(regs->ip & value->number) < 0;
	__u64 length;
	long result;

	if (place->length == NO_REGISTER) {
		if (in_kernel)
			result = bpf_probe_read_kernel_str(slot, STRING_SLOT_SIZE, address);
		else
			result = bpf_probe_read_user_str(slot, STRING_SLOT_SIZE, address);
		value->length = result - 1;
		return result > 0;
	}
	value->length = length = read_register(regs, place->length);
	barrier_var(length);
	if (length > MAX_SAVED_STRING)
		length = MAX_SAVED_STRING;
	barrier_var(length);
	return !length || !bpf_probe_read_user(slot, length, address);
}

static __always_inline void read_value(const struct pt_regs *regs, __u64 recipe, int which,
				       struct saved *saved)
{
	struct raw_value *value = &saved->values[which];
	const struct value_place *place;
	__u64 number;

	if (!wanted_values.is_wanted[which])
		return;
	/* The compiler must mask the very register that indexes the array. */
	barrier_var(recipe);
	place = &recipes[recipe & MAX_RECIPES].places[which];
	value->recipe = recipe;
	value->state = place->exists ? VALUE_KEPT : VALUE_NOT_KEPT;
	if (!place->exists)
		return;
	number = place->offset + read_register(regs, place->base) +
		 read_register(regs, place->index) * place->scale;
	value->number = number;
	if (place->in_memory &&
	    bpf_probe_read_user(&value->number, ((place->size - 1) & 7) + 1, (const void *)number))
		value->state = VALUE_UNREADABLE;
	else if (wanted_values.is_string[which] &&
		 !read_string(regs, place, value, saved->strings[wanted_values.slot[which]]))
		value->state = STRING_UNREADABLE;
}

static __always_inline void read_arguments(const struct pt_regs *regs, __u64 cookie,
					   struct saved *saved)
{
#pragma unroll
	for (int which = 0; which < NR_ARGUMENTS; which++)
		read_value(regs, COOKIE_RECIPE(cookie), which, saved);
}

/*
 * After ptcap_claim_freeze(), returns a record with no values for the caller to fill and submit.
 * If the ring has no room for that, the hit is reported bare and this returns NULL.
 */
static __always_inline struct detailed_hit *begin_detailed_hit(struct ptcap_hit *hit)
{
	struct detailed_hit *record = bpf_ringbuf_reserve(&ptcap_hits_v1, sizeof(*record), 0);

	if (!record) {
		ptcap_report(hit);
		return NULL;
	}
	record->hit = *hit;
	__builtin_memset(record->saved.values, 0, sizeof(record->saved.values));
	return record;
}

#endif

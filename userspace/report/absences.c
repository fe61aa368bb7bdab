// SPDX-License-Identifier: GPL-2.0
#include "report/absences.h"

#include "util/array.h"

struct absence *absences_last(const struct absences *absences)
{
	return absences->count ? &absences->items[absences->count - 1] : NULL;
}

struct absence *absences_open(const struct absences *absences)
{
	struct absence *last = absences_last(absences);

	return last && !last->span.end ? last : NULL;
}

void absences_add(struct absences *absences, struct absence absence)
{
	if (absences->count == MAX_ABSENCES)
		absences->items[MAX_ABSENCES - 1].span.end = absence.span.end;
	else
		*ARRAY_APPEND(absences->items, absences->count) = absence;
}

const struct function *absence_label(const struct absence *absence, struct functions *functions)
{
	return absence->preempted ? functions_label(functions, "[preempted]", ROLE_PREEMPTED) :
				    functions_label(functions, "[sleeping]", ROLE_SLEEPING);
}

static void show_part(const struct absence *absence, struct stack *stack,
		      const struct function *label, struct time_span span)
{
	if (span_length(span))
		stack_add_label(stack, (struct call){
			.start = span.start, .end = span.end, .function = label->id,
			.wait = absence->wait ? absence->wait->id : 0,
			.flags = (absence->assumed ? CALL_NO_START : 0) |
				 (absence->span.end ? 0 : CALL_NO_END) });
}

/* From its wake-up on, a thread waits only for a CPU. */
static void show(const struct absence *absence, struct stack *stack, uint64_t time)
{
	struct functions *functions = &stack->calls->functions;
	struct time_span span = { absence->span.start, time };
	uint64_t woken_at;

	if (absence->span.end)
		span.end = MIN(absence->span.end, time);
	woken_at = absence->wait && absence->wait->woken_at ? absence->wait->woken_at : span.end;
	show_part(absence, stack, absence_label(absence, functions),
		  (struct time_span){ span.start, MIN(woken_at, span.end) });
	if (woken_at < span.end)
		show_part(absence, stack, functions_label(functions, "[runnable]", ROLE_PREEMPTED),
			  (struct time_span){ MAX(woken_at, span.start), span.end });
}

void absences_show(struct absences *absences, size_t keep, struct stack *stack, uint64_t time)
{
	size_t shown = absences->count - keep;

	for (size_t i = 0; stack && i < shown; i++)
		if (!absences->items[i].assumed || absences->items[i].wait || stack->depth)
			show(&absences->items[i], stack, time);
	if (keep)
		memmove(absences->items, absences->items + shown, keep * sizeof(*absences->items));
	absences->count = keep;
}

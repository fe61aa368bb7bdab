// SPDX-License-Identifier: GPL-2.0
#include "report/landing.h"

#define MAX_NESTING	256
#define MAX_LOOKAHEAD	16384

static bool changes_stack(const struct place *place)
{
	enum role role = place->function ? place->function->role : ROLE_PLAIN;

	return role == ROLE_SWITCH || role == ROLE_GO_PARK || role == ROLE_UNWIND ||
	       role == ROLE_UNWIND_ON;
}

/* Collect the returns of frames that are there already, for as long as calls and returns pair. */
static void look_ahead(struct landing *landing, const struct event *event)
{
	uint64_t nested[MAX_NESTING], stopped_at = 0;
	size_t depth = 0;
	bool in_handler = false;

	for (int i = 0; event && i < MAX_LOOKAHEAD; event = event->next, i++) {
		if (event->kind == EVENT_GAP || event->kind >= EVENT_EXEC)
			return;
		if (!event_is_branch(event) || event->kind == EVENT_TICK)
			continue;
		if (changes_stack(&event->to) || depth == MAX_NESTING ||
		    landing->nr_returns == MAX_WITNESSES)
			return;
		if ((int64_t)event->from.address <= 0) {
			/* A signal handler is passed over, up to where it interrupted. */
			if ((int64_t)event->to.address > 0)
				in_handler = !is_at_or_after(event->to.address, stopped_at);
		} else if (in_handler) {
			continue;
		} else if (event->stops || is_kernel_address(event->to.address)) {
			stopped_at = event->from.address;
		} else if (event->kind == EVENT_CALL) {
			nested[depth++] = event->from.address + event->length;
		} else if (event->kind == EVENT_RETURN) {
			/* A retpoline drops its own call, and may then return in earnest. */
			bool stub = event->from.function->role == ROLE_STUB;

			depth -= stub && depth;
			if (depth && nested[depth - 1] == event->to.address)
				depth--;
			else if (stub && (depth || !event->to.offset ||
					  event->to.function->role == ROLE_STUB))
				continue;
			else if (depth)
				return;
			else
				landing->returns[landing->nr_returns++] = event->to.address;
		}
	}
}

void landing_begin(struct landing *landing, const struct event *event)
{
	*landing = (struct landing){ .target = event->to };
	look_ahead(landing, event->next);
}

/* Twice the number of returns that the frames foretell, and one more if none goes elsewhere */
static int score(const struct landing *landing, const struct stack *stack, size_t depth)
{
	size_t agreed = 0;

	for (; depth && agreed < landing->nr_returns; depth--) {
		const struct frame *frame = &stack->frames[depth - 1];

		if (frame->tail)
			continue;
		if (!frame->returns_to || frame->unexplained)
			break;
		if (frame->returns_to != landing->returns[agreed])
			return 2 * agreed;
		agreed++;
	}
	return 2 * agreed + 1;
}

static void consider(struct landing *landing, struct stack *stack, size_t depth, bool must_agree)
{
	int points = score(landing, stack, depth);

	if ((must_agree && points % 2 == 0) || (landing->stack && points <= landing->score))
		return;
	landing->stack = stack;
	landing->depth = depth;
	landing->score = points;
	landing->certain = (size_t)points > 2 * landing->nr_returns;
}

void landing_try_returns(struct landing *landing, struct stack *stack)
{
	for (size_t i = stack->depth; !landing->certain && i--;)
		if (stack->frames[i].returns_to == landing->target.address && !stack->frames[i].tail)
			consider(landing, stack, i, true);
}

void landing_try_functions(struct landing *landing, struct stack *stack, size_t depth)
{
	for (; !landing->certain && depth; depth--)
		if (!stack->frames[depth - 1].hidden &&
		    same_code(stack->frames[depth - 1].function, landing->target.function))
			consider(landing, stack, depth, false);
}

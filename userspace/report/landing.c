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

/* These calls have been made since the landing, and have not returned. */
struct nesting {
	uint64_t returns_to[MAX_NESTING];
	size_t depth;
};

/* Returns false if calls and returns no longer pair. */
static bool take_return(struct landing *landing, struct nesting *nesting, const struct place *from,
			const struct place *to)
{
	/* A retpoline drops its own call, and its RET may then be a real return. */
	bool stub = from->function->role == ROLE_STUB;

	nesting->depth -= stub && nesting->depth;
	if (nesting->depth && nesting->returns_to[nesting->depth - 1] == to->address) {
		nesting->depth--;
		return true;
	}
	if (stub && (nesting->depth || !to->offset || to->function->role == ROLE_STUB))
		return true;
	if (nesting->depth)
		return false;
	if (!landing->nr_returns)
		landing->first_return = *to;
	landing->returns[landing->nr_returns++] = to->address;
	return true;
}

/*
 * Collect the returns that end frames from before the landing, for as long
 * as calls and returns pair.
 */
static void look_ahead(struct landing *landing, const struct event *event)
{
	struct nesting nesting = { .depth = 0 };
	const struct event *stop = NULL;
	bool in_handler = false, pairs = true;

	for (int i = 0; pairs && event && i < MAX_LOOKAHEAD; event = event->next, i++) {
		if (event->kind == EVENT_GAP || event->kind == EVENT_ABORT || event->kind >= EVENT_EXEC)
			return;
		if (!event_is_branch(event) || event->kind == EVENT_TICK)
			continue;
		if (changes_stack(&event->to) || nesting.depth == MAX_NESTING ||
		    landing->nr_returns == MAX_WITNESSES)
			return;
		if ((int64_t)event->from.address <= 0) {
			if ((int64_t)event->to.address <= 0)
				continue;
			if (!stop)
				return;
			/* A signal handler is passed over, up to where it interrupted. */
			if (!in_handler && stop->at_return && event->to.offset &&
			    steps_over_branch(stop, event))
				pairs = take_return(landing, &nesting, &stop->from, &event->to);
			else
				in_handler = !is_at_or_after(event->to.address, stop->from.address);
		} else if (in_handler) {
			continue;
		} else if (event->stops || is_kernel_address(event->to.address)) {
			stop = event;
		} else if (event->kind == EVENT_CALL) {
			nesting.returns_to[nesting.depth++] = event->from.address + event->length;
		} else if (event->kind == EVENT_RETURN) {
			pairs = take_return(landing, &nesting, &event->from, &event->to);
		}
	}
}

void landing_begin(struct landing *landing, const struct event *event)
{
	*landing = (struct landing){ .target = event->to };
	look_ahead(landing, event->next);
}

/* Returns twice the number of returns that the frames foretell, and one more if none goes elsewhere. */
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

bool landing_ends_frame(const struct landing *landing, size_t depth)
{
	size_t returns = 0;

	for (size_t i = landing->depth; i >= depth; i--)
		returns += !landing->stack->frames[i - 1].tail;
	return landing->depth < depth || landing->nr_returns >= MAX(returns, 1);
}

bool landing_lasts_until(const struct event *event, uint64_t time)
{
	while ((event = event->next) && event->time < time)
		if (event->kind == EVENT_GAP || (event->kind <= EVENT_JUMP && changes_stack(&event->to)))
			return false;
	return true;
}

bool landing_comes_back(const struct event *event, uint64_t address)
{
	uint64_t instruction = event->from.address;

	while ((event = event->next) && event->kind != EVENT_GAP)
		if (event->kind <= EVENT_JUMP && event->to.address == address)
			return event->from.address == instruction;
	return false;
}

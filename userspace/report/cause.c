// SPDX-License-Identifier: GPL-2.0
#include "report/cause.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "record/output.h"
#include "report/names.h"
#include "report/waker.h"
#include "util/array.h"
#include "util/compat.h"
#include "util/numbers.h"

#define MAX_PATH_TEXT	130

struct answer {
	struct decoder *decoder;
	const struct line_totals *lines;
	FILE *text, *key;	/* @key is NULL after the first line */
	char *advice;
};

/*
 * say() writes to the text and to the key by which snapshots are grouped. mention() writes only to
 * the text, for what differs between snapshots with the same cause.
 */
static void __attribute__((format(printf, 2, 3))) say(struct answer *answer, const char *format, ...)
{
	va_list arguments;
	char *words;

	va_start(arguments, format);
	words = xvasprintf(format, arguments);
	va_end(arguments);
	fputs(words, answer->text);
	if (answer->key)
		fputs(words, answer->key);
	free(words);
}

#define mention(answer, ...) fprintf((answer)->text, __VA_ARGS__)

/*
 * The key gets the bare name. A short name has a suffix if the trace also has a namesake, and so
 * may differ between snapshots.
 */
static void say_name(struct answer *answer, const struct function *function)
{
	char *name = name_shortened(function->bare_name);

	fputs(function->short_name, answer->text);
	if (answer->key)
		fputs(name, answer->key);
	free(name);
}

/* Names may hold any byte but NUL, so a NUL separates the lines. */
static void next_line(struct answer *answer)
{
	fputc('\0', answer->text);
	answer->key = NULL;
}

/* The first advice is the one that is given. Takes over @advice. */
static void advise(struct answer *answer, char *advice)
{
	if (answer->advice)
		free(advice);
	else
		answer->advice = advice;
}

static struct source source_of(const struct answer *answer, const struct trail_frame *frame)
{
	struct source source = spot_source(&answer->decoder->calls.spots, frame->spot);

	for (size_t i = 0; !source.file && i < answer->lines->count; i++)
		if (answer->lines->items[i].function == frame->function)
			source = answer->lines->items[i].source;
	return source.file ? source : function_source(frame->function);
}

/*
 * The line of a call is part of the key. A function's hottest line is not, since that varies by
 * chance between snapshots.
 */
static void say_source(struct answer *answer, const struct trail_frame *frame)
{
	struct source source = source_of(answer, frame);

	if (source.file && frame->spot)
		say(answer, " (%s:%u)", lbasename(source.file), source.line);
	else if (source.file)
		mention(answer, " (%s:%u)", lbasename(source.file), source.line);
	else if (frame->standing == STANDING_OWN && frame->function->object)
		advise(answer, xasprintf("For source lines and inlined functions, build %s with -g, "
					 "or install its debug package.",
					 lbasename(frame->function->object->path)));
}

/* "pthread_mutex_lock, from put (cache.c:17)", where @subject may be the program's own frame. */
static void say_frames(struct answer *answer, const struct trail *trail,
		       const struct trail_frame *subject, const struct function *timed)
{
	const struct trail_frame *own = trail_own_frame(trail);

	if (!subject)
		subject = own;
	if (!subject) {
		say(answer, "%s", trail->count ? trail->frames[trail->count - 1].function->short_name :
						 "code that the trace does not tell");
		return;
	}
	say_name(answer, subject->function);
	if (subject->standing >= STANDING_OWN) {
		mention(answer, "%s", subject->function->inlined ? ", inlined" : "");
		say_source(answer, subject);
	} else if (own) {
		if (!timed || own->function != timed) {
			say(answer, ", from ");
			say_name(answer, own->function);
		}
		say_source(answer, own);
	}
}

static const char *syscall_of(const struct answer *answer, const struct trail *trail)
{
	const struct wait *wait = NULL;

	if (trail->kernel && trail->kernel->syscall)
		return trail->kernel->syscall;
	if (trail->label && function_is_absence(trail->label))
		wait = schedule_wait(answer->decoder->schedule, trail->longest.wait);
	return wait ? functions_syscall(&answer->decoder->calls.functions, wait->syscall)->syscall :
		      NULL;
}

static bool is_on_path(const struct trail_frame *frame, enum standing least, size_t index, size_t from)
{
	return frame->standing > least || (frame->standing == least && index >= from);
}

static size_t path_length(const struct trail *trail, enum standing least, size_t from)
{
	size_t length = 0;

	for (size_t i = 0; i < trail->count; i++)
		if (is_on_path(&trail->frames[i], least, i, from))
			length += strlen(trail->frames[i].function->short_name) + strlen(" > ");
	return length;
}

/*
 * Write the call path. If it is too long, frames of low standing are left out first, and
 * among equals the outer ones.
 */
static void mention_path(struct answer *answer, const struct trail *trail)
{
	enum standing least = STANDING_INLINED_LIBRARY;
	const char *separator = "in ";
	bool skipped = false;
	size_t from = 0;

	if (trail->count < 3)
		return;
	while (path_length(trail, least, from) > MAX_PATH_TEXT) {
		if (++from == trail->count && least < STANDING_SCRIPT) {
			least++;
			from = 0;
		}
	}
	next_line(answer);
	for (size_t i = 0; i < trail->count; i++) {
		if (!is_on_path(&trail->frames[i], least, i, from)) {
			skipped = true;
			continue;
		}
		mention(answer, "%s%s%s", separator, skipped ? "... > " : "",
			trail->frames[i].function->short_name);
		separator = " > ";
		skipped = false;
	}
}

static void mention_waker(struct answer *answer, const struct waker *waker)
{
	if (waker->kind == WAKER_GOROUTINE) {
		mention(answer, "%s the goroutine of stack %u", waker->probable ? ", probably," : "",
			waker->fiber);
		return;
	}
	mention(answer, " thread %d", waker->tid);
	if (waker->name)
		mention(answer, " (%s)", waker->name);
}

static int follow_wait(struct answer *answer, const struct trail *trail, int links);

/* What the thread that was waited for did: "asleep in flush (log.c:9), in fsync" */
static int mention_doings(struct answer *answer, const struct trail *trail, int links)
{
	const struct trail_frame *own = trail_own_frame(trail), *library = trail_library_frame(trail);
	enum role role = trail->label ? trail->label->role : ROLE_PLAIN;
	const char *syscall = syscall_of(answer, trail);

	if (role == ROLE_GAP || role == ROLE_UNEXPLAINED) {
		mention(answer, "whose trace does not tell what it did meanwhile");
		return 0;
	}
	if (role == ROLE_PLAIN)
		mention(answer, "which was running in ");
	else if (role == ROLE_SUSPENDED)
		mention(answer, "which was suspended in ");
	else
		mention(answer, "which was %s in ", role == ROLE_SLEEPING ? "asleep" : "preempted");
	say_frames(answer, trail, own ? own : library, NULL);
	for (size_t i = own && role == ROLE_PLAIN ? own - trail->frames : 0; i--;) {
		if (trail->frames[i].standing >= STANDING_OWN) {
			mention(answer, ", from %s", trail->frames[i].function->short_name);
			break;
		}
	}
	if (own && library && (!syscall || !strcmp(syscall, "futex")))
		mention(answer, ", in %s", library->function->short_name);
	else if (syscall)
		mention(answer, ", in %s", syscall);
	return role != ROLE_PLAIN && links < MAX_CHAIN ? follow_wait(answer, trail, links + 1) : 0;
}

/*
 * The log names only the first thread to run in a preemption, and in the longest that may be a
 * kernel thread which takes a brief turn. Replace *@call with a preemption by the main displacer.
 */
static bool choose_preemption(const struct decoder *decoder, struct call *call)
{
	const struct wait *wait = schedule_wait(decoder->schedule, call->wait);
	struct time_span span;

	if (!wait || !wait->preempted)
		return false;
	wait = schedule_main_preemption(decoder->schedule, wait->tid, decoder->credited);
	if (!wait)
		return false;
	span = span_overlap(wait->span, decoder->credited);
	*call = (struct call){ .start = span.start, .end = span.end, .wait = wait->id };
	return true;
}

/*
 * Say for whom the wait at the end of @trail was, and on the next line what
 * that thread or goroutine did.
 */
static int follow_wait(struct answer *answer, const struct trail *trail, int links)
{
	bool preempted = trail->label->role == ROLE_PREEMPTED;
	struct call wait = trail->longest;
	bool is_repeated = trail->calls > 1 && !links;
	bool is_main = is_repeated && preempted && choose_preemption(answer->decoder, &wait);
	struct waker waker;
	uint32_t node;
	int err = waker_find(&waker, answer->decoder, trail, &wait);

	if (waker.kind == WAKER_INTERRUPT && !links)
		mention(answer, ", until a timer or an interrupt woke it");
	if (waker.kind >= WAKER_THREAD) {
		mention(answer, "%s%s", links ? "," : "", preempted ? " by" : " for");
		mention_waker(answer, &waker);
		if (is_main)
			mention(answer, " more than by any other");
		else if (is_repeated)
			mention(answer, " in the longest of %" PRIu64 " times", trail->calls);
	}
	node = !err && waker.traced ? trail_follow_time(&waker.profile) : TREE_ROOT;
	if (node) {
		struct trail next = trail_to_node(&waker.profile, node);

		next_line(answer);
		err = mention_doings(answer, &next, preempted ? MAX_CHAIN : links);
		trail_free(&next);
	}
	waker_free(&waker);
	return err;
}

static int say_wait(struct answer *answer, const struct trail *trail, const struct function *timed)
{
	const struct trail_frame *library = trail_library_frame(trail);
	const char *syscall = syscall_of(answer, trail);
	const char *name = library ? library->function->bare_name : "";
	bool preempted = trail->label->role == ROLE_PREEMPTED;
	bool on_purpose = !preempted && strcasestr(name, "sleep");

	if (!on_purpose && trail->label->role != ROLE_SUSPENDED &&
	    !schedule_has_log(answer->decoder->schedule))
		advise(answer, xasprintf("This capture does not tell who %s a thread. One that root "
					 "takes with ptcap's module does.",
					 preempted ? "displaced" : "woke"));
	/* Where a thread is preempted is a matter of chance, so no frame is named. */
	if (preempted) {
		say(answer, "%s", strcmp(trail->label->name, "[runnable]") != 0 ? "preempted" :
				  "waited for a CPU after a wake-up");
		return follow_wait(answer, trail, 0);
	}
	say(answer, "%s in ", on_purpose ? "slept" : "waited");
	say_frames(answer, trail, library, timed);
	if (syscall && !strstr(name, syscall) && strcmp(syscall, "futex") != 0)
		say(answer, ", in %s", syscall);
	return follow_wait(answer, trail, 0);
}

/*
 * Say that most of the time is lost. If the rest has a wait, as when a call slept through
 * a gap, describe that too.
 */
static int say_loss(struct answer *answer, const struct profile *profile, const struct trail *trail)
{
	const struct long_wait *wait = profile->waits;
	struct trail known;
	int err;

	say(answer, "the trace does not tell, because of %s", trail->label->name);
	if (!profile->nr_waits || profile->tree.nodes[wait->node].function->role == ROLE_PREEMPTED)
		return 0;
	known = trail_to_node(profile, wait->node);
	next_line(answer);
	mention(answer, "for %s of the rest, it ", DURATION_TEXT(known.duration_ns));
	err = say_wait(answer, &known, profile->tree.nodes[profile->top].function);
	trail_free(&known);
	return err;
}

static void say_kernel(struct answer *answer, const struct trail *trail, const struct function *timed)
{
	const char *label = trail->kernel->name, *plural = trail->calls == 1 ? "" : "s";

	if (!strcmp(label, "[probe]")) {
		say(answer, "ptcap's own probes, in ");
	} else if (trail->kernel->syscall) {
		say(answer, "the kernel ran %s, in ", trail->kernel->syscall);
	} else {
		mention(answer, "%" PRIu64 " ", trail->calls);
		say(answer, "%.*s", (int)strlen(label) - 2, label + 1);
		mention(answer, "%s", plural);
		say(answer, " in ");
	}
	say_frames(answer, trail, trail_library_frame(trail), timed);
	if (strcmp(label, "[probe]") != 0 && strcmp(label, "[page fault]") != 0)
		advise(answer, xstrdup("To see what the kernel did, capture with -e ptcap//uk."));
}

/* The frame to name is where this call first parts from the ordinary ones, if it does. */
static const struct trail_frame *subject_of(const struct trail *trail, const struct function *timed)
{
	const struct trail_frame *own = trail_own_frame(trail), *library = trail_library_frame(trail);

	if (own && own->standing == STANDING_SCRIPT)
		return own;
	for (size_t i = 0; i < trail->count; i++) {
		const struct trail_frame *frame = &trail->frames[i];

		if (frame->unusual && frame->standing != STANDING_NAMELESS && frame->function != timed)
			return frame;
	}
	if (library && (!own || own->function == timed || !library->function->inlined))
		return library;
	return own;
}

static void say_code(struct answer *answer, const struct trail *trail, const struct function *timed)
{
	const struct trail_frame *own = trail_own_frame(trail), *subject = subject_of(trail, timed);

	say(answer, "ran in ");
	say_frames(answer, trail, subject, timed);
	if (subject && own && own > subject && subject->standing >= STANDING_OWN) {
		mention(answer, ", mostly in %s", own->function->short_name);
		answer->key = NULL;
		say_source(answer, own);
	}
}

/* "613 of 614 ms: " */
static void mention_share(struct answer *answer, uint64_t part_ns, uint64_t whole_ns)
{
	struct size_text part = format_duration(part_ns), whole = format_duration(whole_ns);
	char *unit = strchr(part.text, ' ');

	if (!strcmp(unit, strchr(whole.text, ' ')))
		*unit = '\0';
	mention(answer, "%s of %s: ", part.text, whole.text);
}

static int say_trail(struct answer *answer, const struct profile *profile, const struct trail *trail)
{
	const struct function *timed = profile->tree.nodes[profile->top].function;
	enum role role = trail->label ? trail->label->role : ROLE_PLAIN;
	bool lost = role == ROLE_GAP || role == ROLE_UNEXPLAINED;
	const struct trail_frame *library = trail_library_frame(trail);
	const struct trail_frame *subject = subject_of(trail, timed);
	uint64_t part = trail->duration_ns;
	struct trail path = *trail;
	int err = 0;

	if (role == ROLE_PREEMPTED)
		part = profile->role_ns[role];
	else if (lost)
		part = profile->role_ns[ROLE_GAP] + profile->role_ns[ROLE_UNEXPLAINED];
	else if (!trail->label && !trail->kernel && subject)
		part = subject->total_ns;
	mention_share(answer, part, profile->tree.nodes[TREE_ROOT].own.total_ns);
	if (lost)
		err = say_loss(answer, profile, trail);
	else if (trail->label)
		err = say_wait(answer, trail, timed);
	else if (trail->kernel && (!trail->count || !trail->frames[trail->count - 1].function->in_kernel))
		say_kernel(answer, trail, timed);
	else
		say_code(answer, trail, timed);
	/* How a library puts a thread to sleep is of no interest. Why a runtime parks a fiber is. */
	if (trail->label && role != ROLE_SUSPENDED && library)
		path.count = library + 1 - trail->frames;
	if (!lost)
		mention_path(answer, &path);
	return err;
}

static int explain_time(struct answer *answer, const struct profile *profile)
{
	uint64_t total = profile->tree.nodes[TREE_ROOT].own.total_ns;
	uint32_t node = trail_follow_time(profile);
	struct trail trail;
	int err;

	/* Most functions vary enough that under 1.5 times the median needs no explanation. */
	if (profile->ordinary.count && total < profile->ordinary.median_ns / 2 * 3) {
		mention(answer, "%s: ", DURATION_TEXT(total));
		say(answer, "no cause stands out, since ordinary calls take nearly as long");
		return 0;
	}
	if (!node) {
		mention(answer, "%s: ", DURATION_TEXT(total));
		say(answer, "no cause stands out, since the time is spread over several places");
		return 0;
	}
	trail = trail_to_node(profile, node);
	err = say_trail(answer, profile, &trail);
	trail_free(&trail);
	return err;
}

static void explain_place(struct answer *answer, const struct trace_snapshot *snapshot,
			  const struct thread_state *state)
{
	static const char *const verbs[] = { [EVENT_CALL] = "called", [EVENT_RETURN] = "returned to",
					     [EVENT_JUMP] = "jumped to" };
	struct trail trail = trail_of_backtrace(&state->stack);
	const char *signal = sigabbrev_np(snapshot->note.signal);

	if ((snapshot->note.flags & PTCAP_SNAPSHOT_SIGNAL) && signal)
		say(answer, "SIG%s", signal);
	else
		say(answer, "%s fired", snapshot->strings);
	if (state->went_wild && trail.count) {
		say(answer, ": %s %s ", state->stack.entries[0].function->short_name,
		    verbs[state->wild_kind]);
		mention(answer, "%#" PRIx64, state->wild_target);
		if (answer->key)
			fputs("an address with no code", answer->key);
		say_source(answer, &trail.frames[trail.count - 1]);
	} else {
		say(answer, " in ");
		say_frames(answer, &trail, trail_library_frame(&trail), NULL);
	}
	trail_free(&trail);
}

static void explain_everything(struct answer *answer, const struct profile *profile)
{
	uint64_t on_cpu = profile->running_ns + profile->role_ns[ROLE_KERNEL];

	if (profile->role_ns[ROLE_GAP] > on_cpu) {
		say(answer, "no call was timed, and gaps hide most of the time on the CPU");
		return;
	}
	for (size_t i = 0; i < profile->nr_functions; i++) {
		const struct function_total *total = &profile->functions[i];
		struct trail_frame frame = { .function = total->function,
					     .standing = standing_of(total->function, NULL) };

		if (!function_is_code(total->function))
			continue;
		mention_share(answer, total->tally.self_ns, on_cpu);
		say(answer, "no call was timed; %s took most time on the CPU", total->function->short_name);
		say_source(answer, &frame);
		return;
	}
	say(answer, "the trace has no calls there");
}

/* Takes over @text, which has a NUL between its lines. */
static void split_lines(struct cause *cause, char *text, size_t len)
{
	cause->text = text;
	for (char *line = text; (line += strlen(line) + 1) < text + len;)
		*ARRAY_APPEND(cause->details, cause->nr_details) = line;
}

int cause_find(struct cause *cause, struct decoder *decoder, const struct focus *focus,
	       const struct profile *profile, const struct line_totals *lines)
{
	const struct trace_snapshot *snapshot = focus->snapshot;
	struct answer answer = { .decoder = decoder, .lines = lines };
	size_t text_len, key_len;
	char *text;
	FILE *key;
	int err = 0;

	*cause = (struct cause){ 0 };
	answer.text = open_memstream(&text, &text_len);
	answer.key = key = open_memstream(&cause->key, &key_len);
	if (focus->timed)
		err = explain_time(&answer, profile);
	else if (snapshot && snapshot_has_thread(&snapshot->note) && decoder->states.count &&
		 !(snapshot->note.flags & PTCAP_SNAPSHOT_DURATION) &&
		 strcmp(snapshot->strings, TRIGGER_EXIT) != 0)
		explain_place(&answer, snapshot, &decoder->states.threads[0]);
	else
		explain_everything(&answer, profile);
	fclose(answer.text);
	fclose(key);
	split_lines(cause, text, text_len);
	cause->advice = answer.advice;
	return err;
}

void cause_free(struct cause *cause)
{
	free(cause->text);
	free(cause->key);
	free(cause->details);
	free(cause->advice);
}

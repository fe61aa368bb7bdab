// SPDX-License-Identifier: GPL-2.0
/* From branches to calls, with no perf and no trace. */
#include <stdlib.h>

#include "report/losses.h"
#include "report/names.h"
#include "report/slices.h"
#include "report/threads.h"
#include "unit.h"
#include "util/array.h"

#define CALL_LENGTH	5
#define FUNCTION_SIZE	0x1000
#define STEP_NS		1000

/*
 * A script is events with commas between them: a verb, and up to two places as NAME+OFFSET.
 * The calls are written CALLER(CALLEE CALLEE), with a bar between stacks.
 */
static const struct {
	const char *script, *calls;
} scripts[] = {
	{ "begin main, call main+9 f, ret f+1 main+14, call main+20 g", "main(f g)" },
	/* Callers that are older than the trace */
	{ "begin f+99, ret f+99 g+50, call g+60 h, ret h+1 g+65, ret g+70 main+30", "main(g(f h))" },
	/* Tail calls, and a loop of them */
	{ "begin main, call main+9 f, jmp f+3 g, ret g+1 main+14, call main+20 h", "main(f(g) h)" },
	{ "begin main, call main+9 f, jmp f+3 g, jmp g+3 f, jmp f+3 g, ret g+5 main+14",
	  "main(f(g) f(g))" },
	{ "begin main, call main+9 f, jmp f+3 f.cold, jmp f.cold+9 f+8, ret f+9 main+14", "main(f)" },
	{ "begin main, call main+9 f@plt, jmp f@plt f, ret f+1 main+14, call main+20 g", "main(f g)" },
	{ "begin main, call main+9 __x86_indirect_thunk_rax, "
	  "call __x86_indirect_thunk_rax __x86_indirect_thunk_rax+12, "
	  "ret __x86_indirect_thunk_rax+16 f, ret f+1 main+14, call main+20 g", "main(f g)" },
	{ "begin main, call main+9 _ZN4shop5orderEi", "main(shop::order)" },
	{ "begin main, call main+9 _ZN4shop5order17h5f2a9c0e6b1d7384E", "main(shop::order)" },
	/* Only the return that follows tells which f the longjmp goes to. */
	{ "begin main, call main+9 f, call f+9 f, call f+30 longjmp, jmp longjmp+9 f+50, "
	  "call f+60 g, ret g+1 f+65, ret f+70 main+14", "main(f(f(longjmp) g))" },
	{ "begin main, call main+9 f, call f+9 f, call f+30 longjmp, jmp longjmp+9 f+50, "
	  "call f+60 g, ret g+1 f+65, ret f+70 f+14", "main(f(f(longjmp g)))" },
	{ "begin main, call main+9 f, call f+9 _Unwind_RaiseException, "
	  "jmp _Unwind_RaiseException+99 main+50, call main+60 g", "main(f(_Unwind_RaiseException) g)" },
	/* Off the CPU */
	{ "begin main, syscall main+9, sleep, wake, begin main+11, call main+20 f",
	  "main([syscall]([sleeping]) f)" },
	{ "begin main, trap main+9, preempt, wake, begin main+9", "main([interrupt]([preempted]))" },
	/* A signal handler, and its return through sigreturn(2) */
	{ "begin main, trap main+9, begin handler, ret handler+1 restorer, syscall restorer+7, "
	  "begin main+9, call main+20 f", "main([interrupt] handler [syscall] f)" },
	/*
	 * A probe displaces a call, a jump or a return. Only the return cannot
	 * be mistaken for a signal.
	 */
	{ "begin main, trap main+9, begin f, ret f+1 main+14, call main+20 g",
	  "main([interrupt] f g)" },
	{ "begin main, call main+9 f, trap f+40, begin g, ret g+1 main+14, call main+20 h",
	  "main(f([interrupt] g) h)" },
	{ "begin main, call main+9 f, trap f+40, begin main+14, call main+20 g",
	  "main(f([probe]) g)" },
	/* It is a jump, though the caller's call ends just after it. */
	{ "begin f+9, ret f+9 main+1, call main+1 f, trap f+4090, begin g, ret g+1 main+6, "
	  "call main+20 h", "main(f f([interrupt] g) h)" },
	/* The kernel steps over a return or an indirect jump, and so traps twice. */
	{ "begin main, call main+9 f, call f+9 longjmp, trap-at-jmp longjmp+9, begin main+50, "
	  "trap main+50, begin main+50, call main+60 g", "main(f(longjmp([probe])) [probe] g)" },
	{ "begin main, call main+9 swapcontext, trap-at-ret swapcontext+99, begin fiber, trap fiber, "
	  "begin fiber", "main(swapcontext([probe] [suspended])) | fiber([probe])" },
	{ "begin main, call main+9 f, call f+9 f, call f+30 longjmp, jmp longjmp+9 f+50, "
	  "trap-at-ret f+70, begin main+14, trap main+14, begin main+14",
	  "main(f(f(longjmp) [probe]) [probe])" },
	/* Without the second trap, a window has closed there. */
	{ "begin f+4, call f+9 longjmp, trap-at-jmp longjmp+9, begin f+4, call f+9 g",
	  "f(longjmp) [not traced] f(g)" },
	/* Fibers. From its exec on, the trace has all those of a process. */
	{ "exec, begin main, call main+9 swapcontext, ret swapcontext+99 fiber, "
	  "call fiber+9 swapcontext, ret swapcontext+99 main+14, call main+20 f",
	  "main(swapcontext([suspended]) f) | fiber(swapcontext([suspended]))" },
	/* Otherwise the one that goes on may be a twin that has waited there since before the trace. */
	{ "begin main, call main+9 swapcontext, ret swapcontext+99 fiber, call fiber+9 swapcontext, "
	  "ret swapcontext+99 main+14, call main+20 f",
	  "main(swapcontext) [unknown caller](main([suspended] f)) | fiber(swapcontext([suspended]))" },
	/* A program's own switch is known by its return to the first stack, and nothing else is one. */
	{ "exec, begin main, call main+9 yield, ret yield+99 fiber, call fiber+9 yield, "
	  "ret yield+99 main+14, call main+20 f",
	  "main(yield([suspended]) f) | fiber(yield([suspended]))" },
	{ "begin main, call main+9 f, ret f+9 g, ret g+9 main+14, call main+20 h", "main(f(g) h)" },
	{ "begin main, call main+9 f, call f+9 g, ret g+9 h+50, ret h+60 main+14, call main+20 g",
	  "main(f(g) h g)" },
	{ "begin main, call main+9 f, ret f+9 h+50, call h+60 g", "main(f) [unknown caller](h(g))" },
	/*
	 * Either of two goroutines goes on, so the one that stays may have the other's callers. It
	 * is then a twin of a third, whose frames alone would fit.
	 */
	{ "exec, begin m, call m+9 gogo, jmp gogo+9 b, call b+9 w, call w+9 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 a, call a+9 w, call w+9 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 w+14, call w+20 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 a, call a+9 w, call w+9 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 w+14, ret w+30 a+14",
	  "m(gogo) m(gogo) m(gogo) m(gogo) m(gogo) | b(w(runtime.mcall([suspended]))) | "
	  "a(w(runtime.mcall)) [unknown caller](w([suspended] runtime.mcall([suspended]))) | "
	  "a(w(runtime.mcall)) [unknown caller](a(w([suspended])))" },
	/* Two goroutines whose callers are unknown may differ in them, so b need not have led to g. */
	{ "exec, begin m, call m+9 gogo, jmp gogo+9 b, call b+9 w, call w+9 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 a, call a+9 w, call w+9 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 w+14, call w+20 runtime.mcall, "
	  "call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 w+14, call w+15 g, ret g+1 w+20, "
	  "call w+20 runtime.mcall, call runtime.mcall+9 m, call m+9 gogo, jmp gogo+9 w+25, "
	  "ret w+30 b+14",
	  "m(gogo) m(gogo) m(gogo) m(gogo) m(gogo) | "
	  "b(w(runtime.mcall)) [unknown caller](w([suspended] g runtime.mcall)) "
	  "[unknown caller](b(w([suspended]))) | "
	  "a(w(runtime.mcall)) [unknown caller](w([suspended] runtime.mcall([suspended])))" },
	/* A transaction aborts to a function that has returned since it began. */
	{ "begin main, call main+9 lock, ret lock+20 main+14, call main+20 f, abort f+9 lock+30, "
	  "ret lock+40 main+14, call main+20 f", "main(lock f lock f)" },
	/* No call goes on across a gap, and no caller is invented after it. */
	{ "begin main, call main+9 f, gap, begin g+99, ret g+99 main+40",
	  "main(f) [gap] [unknown caller](main(g))" },
	{ "begin f+99, call f+99 longjmp, jmp longjmp+9 main+50, call main+60 g",
	  "main([unknown caller](f(longjmp)) g)" },
	/* perf may pass over code that it cannot read without a word. */
	{ "begin main, call main+9 generated, call f+9 g",
	  "main(generated) [gap: generated code] [unknown caller](f(g))" },
	/* A gap ends when its thread leaves the CPU. The sleep belongs to the frames that it wakes in. */
	{ "begin main, gap, sleep, wake, begin-after-syscall f+9, ret f+9 main+40",
	  "main [gap] [unknown caller](main(f([syscall]([sleeping]))))" },
};

struct listing {
	struct slice slices[64];
	size_t count;
};

static struct place parse_place(struct call_log *calls, char *text)
{
	struct place place = { 0 };
	char *name = strsep(&text, "+");
	struct object *object = NULL;
	struct function *cold;

	if (!name)
		return place;
	if (!strcmp(name, "generated"))
		object = functions_object(&calls->functions, "/tmp/perf-1.map", (struct build_id){ 0 });
	cold = functions_owner_of(&calls->functions, NULL, name);
	place.function = cold ? cold : functions_named(&calls->functions, object, name, 0);
	place.offset = text ? strtoul(text, NULL, 10) : 0;
	place.address = (place.function->id + 1ULL) * FUNCTION_SIZE + place.offset;
	if (cold)
		place = (struct place){ place.address + FUNCTION_SIZE / 2, place.function, UINT32_MAX, 0 };
	return place;
}

static struct event parse_event(struct call_log *calls, char *text)
{
	static const char *const verbs[] = {
		[EVENT_CALL] = "call", [EVENT_RETURN] = "ret", [EVENT_JUMP] = "jmp",
		[EVENT_SYSCALL] = "syscall", [EVENT_INTERRUPT] = "trap", [EVENT_RESUME] = "begin",
		[EVENT_SLEEP] = "sleep", [EVENT_PREEMPT] = "preempt", [EVENT_WAKE] = "wake",
		[EVENT_GAP] = "gap", [EVENT_ABORT] = "abort", [EVENT_EXEC] = "exec",
	};
	struct event event = { .pid = 1, .tid = 1, .weight = 1, .length = CALL_LENGTH, .syscall = -1 };
	char *words = strsep(&text, " ");
	const char *verb = strsep(&words, "-");

	while (!verbs[event.kind] || strcmp(verbs[event.kind], verb) != 0)
		event.kind++;
	if (event.kind != EVENT_RESUME)
		event.from = parse_place(calls, strsep(&text, " "));
	event.to = parse_place(calls, text);
	event.stops = event_is_branch(&event) && !event.to.address;
	event.at_return = words && !strcmp(words, "at-ret");
	event.at_jump = words && !strcmp(words, "at-jmp");
	event.after_syscall = words && !strcmp(words, "after-syscall");
	if (event.kind == EVENT_GAP) {
		event.gap.label = functions_label(&calls->functions, "[gap]", ROLE_GAP);
		event.gap.until = UINT64_MAX;
		event.gap.before_trace = false;
	}
	return event;
}

/* Each event comes @step_ns after the last. */
static void run_script(struct call_log *calls, const char *script, uint64_t step_ns)
{
	char *copy = xstrdup(script), *rest = copy;
	const struct perf_contents no_file = { 0 };
	const struct cuts no_cuts = { 0 };
	struct schedule *schedule = schedule_read(&no_file, &no_cuts);
	const struct scene scene = { .resolution_ns = STEP_NS, .schedule = schedule };
	struct threads *threads = threads_new(calls, &scene);
	struct losses *losses = losses_new(&no_file, &no_cuts, &calls->functions, threads);
	uint64_t time = STEP_NS;

	ck_assert_int_eq(call_log_open(calls), 0);
	for (char *text; (text = strsep(&rest, ",")); time += step_ns) {
		struct event event = parse_event(calls, text + strspn(text, " "));

		event.time = time;
		losses_add(losses, &event);
	}
	losses_free(losses);
	threads_finish(threads, time);
	schedule_free(schedule);
	free(copy);
}

static void collect(const struct slice *slice, void *context)
{
	struct listing *listing = context;

	ck_assert_uint_lt(listing->count, ARRAY_SIZE(listing->slices));
	listing->slices[listing->count++] = *slice;
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return ORDER(a->call.track, b->call.track) ?: ORDER(a->call.start, b->call.start) ?:
	       ORDER(a->depth, b->depth);
}

static struct listing list_calls(struct call_log *calls, uint64_t min_ns)
{
	struct slicing slicing = { .calls = calls, .span = ALL_TIME, .min_ns = min_ns };
	struct listing listing = { 0 };

	ck_assert_int_eq(slices_walk(&slicing, collect, &listing), 0);
	qsort(listing.slices, listing.count, sizeof(*listing.slices), compare_slices);
	return listing;
}

static void assert_calls(const struct listing *listing, const char *expected)
{
	char text[1024] = "", *out = text;

	for (size_t i = 0; i < listing->count; i++) {
		const struct slice *slice = &listing->slices[i];
		const struct slice *next = i + 1 < listing->count ? slice + 1 : NULL;

		out = stpcpy(out, slice->function ? slice->function->name : "several");
		if (slice->merged)
			out += sprintf(out, "*%d", (int)slice->merged);
		for (size_t depth = slice->depth; depth > (next ? next->depth : 0); depth--)
			out = stpcpy(out, ")");
		if (next)
			out = stpcpy(out, next->call.track != slice->call.track ? " | " :
					  next->depth > slice->depth ? "(" : " ");
	}
	ck_assert_str_eq(text, expected);
}

START_TEST(each_call_is_under_its_caller)
{
	struct call_log calls = { 0 };
	struct listing listing;

	run_script(&calls, scripts[_i].script, STEP_NS);
	listing = list_calls(&calls, 0);
	assert_calls(&listing, scripts[_i].calls);
	call_log_free(&calls);
}
END_TEST

START_TEST(calls_with_one_time_are_spread_over_its_period)
{
	struct call_log calls = { 0 };
	struct listing listing;

	run_script(&calls, "begin main, call main+9 f, ret f+1 main+14, call main+20 g, "
		   "ret g+1 main+25", 0);
	listing = list_calls(&calls, 0);
	assert_calls(&listing, "main(f g)");
	ck_assert_uint_eq(listing.slices[1].call.start, STEP_NS + STEP_NS / 5);
	ck_assert_uint_eq(listing.slices[2].call.end, STEP_NS + 4 * STEP_NS / 5);
	call_log_free(&calls);
}
END_TEST

START_TEST(short_calls_in_a_row_are_merged_but_gaps_are_not)
{
	struct call_log calls = { 0 };
	struct listing listing;

	run_script(&calls, "begin main, call main+9 f, ret f+1 main+14, call main+9 f, "
		   "ret f+1 main+14, call main+20 g, call g+9 f, ret f+1 g+14, call g+20 h, "
		   "ret h+1 g+25, ret g+30 main+25, gap, begin main+99", STEP_NS);
	listing = list_calls(&calls, 5 * STEP_NS / 2);
	assert_calls(&listing, "main(f*2 g(several*2)) [gap]");
	call_log_free(&calls);
}
END_TEST

static const char *const long_names[][2] = {
	{ "std::vector<int>::size", "std::vector<int>::size" },
	{ "table<std::basic_string<char, std::char_traits<char> >, int>::insert<std::map<int, int>*>",
	  "table<...>::insert<...>" },
	{ "shop::very_long_namespace::operator<< <std::basic_string<char, std::char_traits<char> > >",
	  "shop::very_long_namespace::operator<< <...>" },
	{ "<core::iter::adapters::map::Map<I,F> as core::iter::traits::iterator::Iterator>::fold",
	  "<core::iter::adapters::map::Map<I,F>>::fold" },
};

START_TEST(a_long_name_loses_its_template_arguments_first)
{
	char *name = name_shortened(long_names[_i][0]);

	ck_assert_str_eq(name, long_names[_i][1]);
	free(name);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_call_is_under_its_caller, 0, ARRAY_SIZE(scripts));
	tcase_add_loop_test(tests, a_long_name_loses_its_template_arguments_first, 0,
			    ARRAY_SIZE(long_names));
	tcase_add_test(tests, calls_with_one_time_are_spread_over_its_period);
	tcase_add_test(tests, short_calls_in_a_row_are_merged_but_gaps_are_not);
}

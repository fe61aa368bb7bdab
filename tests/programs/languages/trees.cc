// SPDX-License-Identifier: GPL-2.0
/*
 * usage: trees [slow READER_LOG PAUSE_MS | rest]
 *
 * Call trees that -DSEED=N shapes: functions that return, tail-call, recurse, throw, longjmp()
 * and yield to other fibers. It prints what ptcap must see of the functions named probed<N>: the
 * steps taken before each slow call of one returned, and the steps taken inside them.
 *
 * A call is slow if the program paused while it ran. Only "slow" makes a pause take time, and
 * after each slow call it waits for the reader to log a snapshot. "rest" writes "enable" to
 * descriptor 3 once no call is in progress, and sleeps. The longest time that a probed call
 * took goes to the file "longest_ms".
 */
#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <ucontext.h>
#include <unistd.h>

#include "../workloads/named.h"

#define INLINED inline __attribute__((always_inline))

enum { NODES = 16, MAX_DEPTH = 4, FIBERS = 2, TREES = 48, STEPS_PER_TREE = 30, DEEP = 100 };
enum { PAUSES = 3, STEPS_PER_PAUSE = 120, REST_S = 2, PATIENCE_MS = 60000 };

/* One frame of the stack, which a chain of tail calls shares */
struct call {
	const call *caller;
	int depth;
	/* A probed function has run in this frame, or in this or an outer one. */
	bool timed, inside;
	unsigned int pauses_before;
	jmp_buf *landing;
	long began_ms;
};

struct fiber {
	ucontext_t context;
	const call *waiting_in;
	bool done;
	char stack[256 * 1024];
};

static fiber fibers[FIBERS], *running;
static ucontext_t scheduler;
static unsigned int steps, steps_inside, steps_left, pauses, slow_calls, dice = SEED;
static const char *reader_log;
static long pause_ms, longest_ms;

static NAMED long now_ms(void)
{
	using namespace std::chrono;

	return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

static constexpr unsigned int mix(unsigned int a, unsigned int b)
{
	unsigned int x = (SEED * 7919U + a * 131U + b + 1) * 0x9e3779b1U;

	x = (x ^ x >> 15) * 0x85ebca6bU;
	return x ^ x >> 13;
}

static NAMED bool one_in(unsigned int n)
{
	return mix(dice++, 99) % n == 0;
}

extern "C" NAMED void counted_step(void)
{
	steps++;
}

static NAMED void take_pause(void)
{
	pauses++;
	if (reader_log)
		usleep(pause_ms * 1000);
}

static unsigned int snapshots_logged(void)
{
	FILE *log = fopen(reader_log, "r");
	unsigned int count = 0;
	char line[512];

	while (log && fgets(line, sizeof(line), log))
		count += !strncmp(line, "ptcap: snapshot ", strlen("ptcap: snapshot "));
	if (log)
		fclose(log);
	return count;
}

static bool has_fast_call(const call *frame)
{
	return frame && ((frame->timed && frame->pauses_before == pauses) ||
			 has_fast_call(frame->caller));
}

/* Nothing fires while a snapshot is taken. That may take long, so no call may stay fast across it. */
static NAMED void note_slow_call(void)
{
	bool needs_pause = false;

	printf("slow after %u\n", steps);
	slow_calls++;
	for (int waited = 0; reader_log && snapshots_logged() < slow_calls; waited += 20) {
		if (waited > PATIENCE_MS)
			exit(1);
		usleep(20000);
	}
	for (const fiber &other : fibers)
		needs_pause |= has_fast_call(other.waiting_in);
	if (needs_pause)
		take_pause();
}

/* Returns whether the tree may grow on. */
static NAMED bool step(const call *frame)
{
	counted_step();
	steps_inside += frame->inside;
	if (frame->inside && pauses < PAUSES && steps > (pauses + 1) * STEPS_PER_PAUSE)
		take_pause();
	if (!steps_left)
		return false;
	steps_left--;
	return true;
}

static NAMED void yield(const call *frame)
{
	fiber *self = running;

	if (!self || pauses > PAUSES + 1)
		return;
	self->waiting_in = frame;
	swapcontext(&self->context, &scheduler);
	self->waiting_in = nullptr;
}

typedef void function(call *);

template <int N> NAMED void probed(call *frame);
template <int N> NAMED void plain(call *frame);
template <int N> static constexpr function *node = N % 2 ? probed<N> : plain<N>;
template <int N> static function *volatile pointer_to = node<N>;

/* The frame is made here, so that the nodes have no variable that would rule out a tail call. */
template <int N, bool by_pointer> static NAMED void invoke(const call *caller, jmp_buf *landing)
{
	call frame = { caller, caller->depth + 1, false, caller->inside, 0, landing, now_ms() };

	if (frame.depth > MAX_DEPTH)
		return;
	(by_pointer ? pointer_to<N> : node<N>)(&frame);
	if (frame.timed)
		longest_ms = std::max(longest_ms, now_ms() - frame.began_ms);
	if (frame.timed && frame.pauses_before != pauses)
		note_slow_call();
}

template <int N> static NAMED void invoke_with_landing(const call *caller)
{
	jmp_buf landing;

	if (!setjmp(landing))
		invoke<N, false>(caller, &landing);
}

/* It is deeper than return probes could follow, and takes no step, so it is never slow. */
template <int N> NAMED void probed(const call *frame, int depth)
{
	if (depth)
		probed<N>(frame, depth - 1);
	else if (one_in(2))
		throw depth;
	asm volatile("");
}

struct cleanup {
	~cleanup()
	{
		one_in(1);
	}
};

template <int N, int K> static INLINED void act(call *frame)
{
	constexpr int callee = mix(N, K) % NODES, kind = (N * 3 + K + mix(0, 0)) % 10;

	if (!step(frame))
		return;
	if constexpr (kind <= 1) {
		invoke<callee, kind>(frame, frame->landing);
	} else if constexpr (kind == 2) {
		try {
			invoke<callee, false>(frame, frame->landing);
		} catch (int) { /* NOLINT(bugprone-empty-catch): the tree grows on from here */
		}
	} else if constexpr (kind == 3) {
		invoke_with_landing<callee>(frame);
	} else if constexpr (kind == 4) {
		cleanup on_the_way_out;

		invoke<callee, false>(frame, frame->landing);
	} else if constexpr (kind == 5) {
		if (__builtin_expect(one_in(3), 0))
			throw 0;
	} else if constexpr (kind == 6) {
		if (one_in(3))
			longjmp(*frame->landing, 1);
	} else if constexpr (kind == 7) {
		yield(frame);
	} else if constexpr (kind == 8) {
		invoke<N, false>(frame, frame->landing);
	} else if (one_in(12)) {
		probed<NODES>(frame, DEEP);
	}
}

template <int N> static INLINED void body(call *frame)
{
	constexpr int next = mix(N, 7) % NODES, ending = mix(N, 8) % 4;

	act<N, 0>(frame);
	act<N, 1>(frame);
	act<N, 2>(frame);
	if (ending < 2 || !step(frame) || one_in(3))
		return;
#ifdef __OPTIMIZE__
	return (ending == 2 ? node<next> : pointer_to<next>)(frame);
#else
	invoke<next, ending == 3>(frame, frame->landing);
#endif
}

template <int N> NAMED void probed(call *frame)
{
	if (!frame->timed)
		frame->pauses_before = pauses;
	frame->timed = frame->inside = true;
	body<N>(frame);
}

template <int N> NAMED void plain(call *frame)
{
	body<N>(frame);
}

template <int N = 0> static void grow_tree(int root)
{
	static const call ground = {};

	if (root == N)
		invoke_with_landing<N>(&ground);
	else if constexpr (N + 1 < NODES)
		grow_tree<N + 1>(root);
}

static void grow_trees(void)
{
	for (int tree = 0; tree < TREES / (FIBERS + 1); tree++) {
		steps_left = STEPS_PER_TREE;
		try {
			grow_tree((int)(mix(dice++, 5) % NODES));
		} catch (int) {
			counted_step();
		}
	}
	if (running)
		running->done = true;
}

static void run_fibers(void)
{
	for (fiber &each : fibers) {
		getcontext(&each.context);
		each.context.uc_stack = { each.stack, 0, sizeof(each.stack) };
		each.context.uc_link = &scheduler;
		makecontext(&each.context, grow_trees, 0);
	}
	for (bool any = true; any;) {
		any = false;
		for (fiber &each : fibers) {
			running = &each;
			any |= !each.done && !swapcontext(&scheduler, &each.context);
		}
	}
	running = nullptr;
}

int main(int argc, char **argv)
{
	if (argc == 4) {
		reader_log = argv[2];
		pause_ms = strtol(argv[3], nullptr, 10);
	}
	if (mix(1, 1) % 2)
		grow_trees();
	run_fibers();
	if (mix(1, 1) % 2 == 0)
		grow_trees();
	if (argc == 2 && dprintf(3, "enable\n") > 0)
		sleep(REST_S);
	std::ofstream("longest_ms") << longest_ms;
	printf("counted_step %u\n", steps_inside);
	return 0;
}

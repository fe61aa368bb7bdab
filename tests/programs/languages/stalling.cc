// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stalling-cc CAUSE...
 *
 * For each CAUSE, makes ordinary calls of shop::handle() and then one that is slow for that cause,
 * and waits for a line of its input. "names" only calls functions whose names are alike.
 */
#include <atomic>
#include <chrono>
#include <cstdio>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sched.h>
#include <string>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <unordered_map>

#include "../workloads/named.h"

#define INLINED inline __attribute__((always_inline))

using namespace std::chrono;

enum { SLOW_MS = 400, ORDINARY_CALLS = 20, PAGE = 4096, ARENA = 8 << 20 };
enum cause { NONE, INLINE, REHASH, LOCK, CHAIN, FAULT, SYSCALL, NOISY, LEVELS, SPREAD };

static volatile long sink;
static std::unordered_map<int, int> *cache;
static std::mutex cache_lock, disk_lock;
static std::atomic<int> holders;
static steady_clock::duration deadline;
static char *arena;
static int journal_fd;

static NAMED bool in_time()
{
	return steady_clock::now().time_since_epoch() < deadline;
}

static INLINED void checksum(int count)
{
	long sum = 0;

	for (int i = 0; i < count; i++)
		sink = sum += i * 7 % 13; /* the line of checksum */
}

static INLINED void fill_reply(int size)
{
	for (int i = 0; i < size; i += PAGE)
		arena[i] = 1;
}

static INLINED void journal()
{
	syscall(SYS_flock, journal_fd, LOCK_EX);
	syscall(SYS_flock, journal_fd, LOCK_UN);
}

static NAMED void nap()
{
	usleep(SLOW_MS * 1000);
	sink = 0;
}

template <int N> static NAMED void level(void (*inner)())
{
	if constexpr (N > 0)
		level<N - 1>(inner);
	else
		inner();
	sink = N;
}

static NAMED void wait_for_row_lock()
{
	level<2>(nap);
	sink = 0;
}

template <int N> static NAMED void stage(int count)
{
	checksum(count);
}

namespace shop
{
NAMED void handle(cause why, int key)
{
	{
		std::lock_guard<std::mutex> guard(cache_lock); /* the line of the lock */

		cache->emplace(key, key);
	}
	journal();
	do {
		if (why == FAULT)
			madvise(arena, ARENA, MADV_DONTNEED);
		fill_reply(why == FAULT ? ARENA : PAGE);
		checksum(why == INLINE ? 200000 : 50);
		stage<0>(why == SPREAD ? 20000 : 5);
		stage<1>(why == SPREAD ? 20000 : 5);
		stage<2>(why == SPREAD ? 20000 : 5);
		stage<3>(why == SPREAD ? 20000 : 5);
		stage<4>(why == SPREAD ? 20000 : 5);
		stage<5>(why == SPREAD ? 20000 : 5);
	} while ((why == INLINE || why == FAULT || why == SPREAD || why == NOISY) && in_time());
	if (why == LEVELS)
		level<16>(wait_for_row_lock);
	sink = 0;
}
} /* namespace shop */

static NAMED void write_to_slow_disk()
{
	holders++;
	usleep(SLOW_MS * 1000 * 3 / 2);
	sink = 0;
}

static NAMED void flush(std::mutex *lock)
{
	std::lock_guard<std::mutex> guard(*lock);

	pthread_setname_np(pthread_self(), "flusher");
	write_to_slow_disk();
}

static NAMED void compact_index()
{
	std::lock_guard<std::mutex> guard(cache_lock);

	pthread_setname_np(pthread_self(), "compactor");
	holders++;
	disk_lock.lock();
	disk_lock.unlock();
}

static NAMED void hold_journal()
{
	int fd = open("/tmp/journal", O_RDWR);

	flock(fd, LOCK_EX);
	write_to_slow_disk();
	close(fd);
}

static NAMED void make_noise()
{
	const sched_param priority = { 10 };

	pthread_setname_np(pthread_self(), "neighbour");
	sched_setscheduler(0, SCHED_FIFO, &priority);
	holders++;
	usleep(SLOW_MS * 1000 / 8);
	while (in_time())
		sched_yield();
}

/* Starts a thread, and waits until it holds what it is to hold. */
template <class... Arguments> static void start(Arguments... arguments)
{
	int before = holders;

	std::thread(arguments...).detach();
	while (holders == before)
		usleep(5000);
}

static void pin_to_this_cpu()
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void stall(cause why)
{
	cache = new std::unordered_map<int, int>;
	/* The next key after the ordinary calls' does not fit. */
	if (why == REHASH)
		cache->reserve(400000);
	while (why == REHASH && cache->size() + ORDINARY_CALLS < cache->bucket_count())
		cache->emplace(-1 - (int)cache->size(), 0);
	for (int key = 0; key < ORDINARY_CALLS; key++)
		shop::handle(NONE, key);

	deadline = steady_clock::now().time_since_epoch() + milliseconds(SLOW_MS);
	if (why == LOCK || why == CHAIN)
		start(flush, why == LOCK ? &cache_lock : &disk_lock);
	if (why == CHAIN)
		start(compact_index);
	if (why == SYSCALL)
		start(hold_journal);
	if (why == NOISY) {
		pin_to_this_cpu();
		start(make_noise);
	}
	shop::handle(why, ORDINARY_CALLS);
	getchar();
}

template <class Key, class Value> struct table {
	template <class Hint> NAMED void insert(Hint)
	{
		checksum(20000);
	}

	template <class Hint> NAMED void expire(Hint)
	{
		checksum(20000);
	}
};

static NAMED void store(int count)
{
	checksum(count);
}

static NAMED void store(const char *text)
{
	checksum(text[0]);
}

static void call_namesakes()
{
	table<std::string, std::string> names;

	names.insert((std::map<std::string, int> *)nullptr);
	names.expire((std::map<std::string, int> *)nullptr);
	for (int i = 0; i < 10; i++)
		store(i);
	for (int i = 0; i < 15; i++)
		store("text");
}

int main(int argc, char **argv)
{
	const std::map<std::string, cause> causes = {
		{ "inline", INLINE }, { "rehash", REHASH }, { "lock", LOCK }, { "chain", CHAIN },
		{ "fault", FAULT }, { "syscall", SYSCALL }, { "noisy", NOISY }, { "levels", LEVELS },
		{ "spread", SPREAD },
	};

	arena = (char *)mmap(nullptr, ARENA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(arena, ARENA, MADV_NOHUGEPAGE);
	journal_fd = open("/tmp/journal", O_CREAT | O_RDWR, 0600);
	for (int i = 1; i < argc; i++) {
		auto found = causes.find(argv[i]);

		if (found == causes.end())
			call_namesakes();
		else
			stall(found->second);
	}
	return 0;
}

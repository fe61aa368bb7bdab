// SPDX-License-Identifier: GPL-2.0
/* The maps through which BPF programs reach the module, and errors from libbpf. */
#include "probes/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/bpf/cookie.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"
#include "util/verbs.h"

/* The verifier gives its reason last. */
#define LOG_LINES 12

#define INTERVALS_MAP "ptcap_intervals"
#define INTERVALS_SIZE ((MAX_TRIGGERS + 1) * sizeof(struct ptcap_interval))

/* Each CPU reserves this many free entries of an LRU map (LOCAL_FREE_TARGET in Linux 6.1). */
#define LRU_SHARE 128

static const enum ptcap_verb verbs[] = {
	[PTCAP_SLOT_TRACED] = PTCAP_VERB_TRACED, [PTCAP_SLOT_CLOCK] = PTCAP_VERB_CLOCK,
	[PTCAP_SLOT_FREEZE] = PTCAP_VERB_FIRE,   [PTCAP_SLOT_PAUSE] = PTCAP_VERB_PAUSE,
	[PTCAP_SLOT_RESUME] = PTCAP_VERB_RESUME, [PTCAP_SLOT_ENTER] = PTCAP_VERB_ENTER,
	[PTCAP_SLOT_LEAVE] = PTCAP_VERB_LEAVE,   [PTCAP_SLOT_MARK] = PTCAP_VERB_MARK,
	[PTCAP_SLOT_UNMARK] = PTCAP_VERB_UNMARK, [PTCAP_SLOT_WAIT] = PTCAP_VERB_WAIT,
	[PTCAP_SLOT_THREAD_FRAME] = PTCAP_VERB_THREAD_FRAME,
	[PTCAP_SLOT_WAIT_UNTIMED] = PTCAP_VERB_WAIT_UNTIMED,
};

/* These are global because libbpf's callback takes no context. Only the main thread loads programs. */
static char log_lines[LOG_LINES][200];
static size_t nr_logged;

static __attribute__((format(printf, 2, 0))) int log_message(enum libbpf_print_level level,
							     const char *format, va_list args)
{
	char *text, *rest;

	if (level != LIBBPF_WARN)
		return 0;
	text = xvasprintf(format, args);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		snprintf(log_lines[nr_logged++ % LOG_LINES], sizeof(log_lines[0]), "\n    %s", line);
	free(text);
	return 0;
}

void loader_reset_log(void)
{
	nr_logged = 0;
	libbpf_set_print(log_message);
}

int loader_fail(int errnum, const char *action, const char *name)
{
	char log[sizeof(log_lines)] = "", *end = log, cause[128];

	for (size_t i = nr_logged > LOG_LINES ? nr_logged - LOG_LINES : 0; i < nr_logged; i++)
		end = stpcpy(end, log_lines[i % LOG_LINES]);
	libbpf_strerror(errnum, cause, sizeof(cause));
	return fail(errnum, "cannot %s %s: %s%s", action, name, cause, log);
}

/* The map keeps the event open. Inserting it reads it, so until then it is disabled. */
static int add_control(const struct loader *loader, int cpu, enum ptcap_slot slot)
{
	uint32_t key = cpu * PTCAP_SLOTS_PER_CPU + slot;
	int fd = verb_open_on_cpu(slot == PTCAP_SLOT_FREEZE ? loader->freeze : verbs[slot], cpu);
	int err = 0;

	if (fd < 0)
		return fd;
	if (bpf_map_update_elem(loader->controls, &key, &fd, BPF_ANY) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		err = fail(errno, "cannot give BPF a control event on CPU %d: %m", cpu);
	close(fd);
	return err;
}

int loader_renew_cpu(const struct loader *loader, int cpu)
{
	int err = 0;

	for (size_t slot = 0; slot < ARRAY_SIZE(verbs) && !err; slot++)
		if (loader->slots & SLOT_BIT(slot))
			err = add_control(loader, cpu, slot);
	/* ENODEV means that the CPU has gone offline again. */
	return err == -ENODEV ? 0 : err;
}

static int open_controls(struct loader *loader)
{
	int entries = libbpf_num_possible_cpus() * PTCAP_SLOTS_PER_CPU, err;
	struct number_set cpus = { 0 };

	loader->controls = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "ptcap_controls",
					  sizeof(uint32_t), sizeof(uint32_t), entries, NULL);
	if (loader->controls < 0)
		return loader_fail(errno, "create", "a BPF map");
	err = online_cpus(&cpus);
	for (size_t i = 0; !err && i < cpus.count; i++)
		err = loader_renew_cpu(loader, cpus.items[i]);
	free(cpus.items);
	return err;
}

static int map_intervals(struct loader *loader)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, INTERVALS_MAP, sizeof(uint32_t),
				sizeof(struct ptcap_interval), MAX_TRIGGERS + 1, &options);
	void *at = fd < 0 ? MAP_FAILED :
			    mmap(NULL, INTERVALS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (at == MAP_FAILED)
		return loader_fail(errno, "create", "a BPF map");
	loader->intervals_fd = fd;
	loader->intervals = at;
	return 0;
}

void loader_rest_trigger(const struct loader *loader, unsigned int trigger, uint64_t time)
{
	__atomic_store_n(&loader->intervals[trigger].ends_at, time, __ATOMIC_SEQ_CST);
}

uint64_t loader_passed_over(const struct loader *loader)
{
	uint64_t total = 0;

	for (size_t i = 0; i <= MAX_TRIGGERS; i++)
		total += __atomic_load_n(&loader->intervals[i].passed_over, __ATOMIC_RELAXED);
	return total;
}

static int describe_reader(struct loader *loader)
{
	struct ptcap_reader reader = { .pid = getpid() };
	struct stat namespace;
	uint32_t key = 0;

	if (stat("/proc/self/ns/pid", &namespace))
		return fail(errno, "cannot read /proc/self/ns/pid: %m");
	reader.pid_namespace = namespace.st_ino;
	loader->reader = bpf_map_create(BPF_MAP_TYPE_ARRAY, "ptcap_reader", sizeof(key),
					sizeof(reader), 1, NULL);
	if (loader->reader < 0 || bpf_map_update_elem(loader->reader, &key, &reader, BPF_ANY))
		return loader_fail(errno, "create", "a BPF map");
	return 0;
}

int loader_open(struct loader *loader, unsigned int slots, bool freeze_later)
{
	int err;

	loader_reset_log();
	*loader = (struct loader){ .controls = -1, .reader = -1, .slots = slots };
	loader->freeze = freeze_later ? PTCAP_VERB_FIRE_LATER : PTCAP_VERB_FIRE;
	err = describe_reader(loader);
	if (!err)
		err = map_intervals(loader);
	return err ? err : open_controls(loader);
}

void loader_close(struct loader *loader)
{
	if (loader->controls >= 0)
		close(loader->controls);
	if (loader->reader >= 0)
		close(loader->reader);
	if (loader->intervals) {
		munmap(loader->intervals, INTERVALS_SIZE);
		close(loader->intervals_fd);
	}
}

/*
 * Before Linux 6.1, allocating a map's entry in a probe could deadlock. There the kernel loads
 * such a kprobe program with a warning in its log, but quietly refuses such a perf_event program.
 * So the test loads a perf_event program.
 */
bool loader_probes_may_allocate(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	int map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(int), sizeof(int), 1, &options);
	const struct bpf_insn code[] = {
		/* NOLINTNEXTLINE(misc-redundant-expression): two parts of the opcode are 0 */
		{ .code = BPF_LD | BPF_DW | BPF_IMM, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map }, { 0 },
		{ .code = BPF_ALU64 | BPF_MOV },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", code, ARRAY_SIZE(code), NULL);

	if (program >= 0)
		close(program);
	if (map >= 0)
		close(map);
	return program >= 0;
}

void loader_number_object(struct bpf_object *object, uint32_t trigger)
{
	struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata.ptcap");

	if (constants)
		bpf_map__set_initial_value(constants, &trigger, sizeof(trigger));
}

static int share_map(struct bpf_object *object, const char *name, int fd)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);

	return map ? bpf_map__reuse_fd(map, fd) : -ENOENT;
}

int loader_share_maps(const struct loader *loader, struct bpf_object *object)
{
	int err;

	loader_reset_log();
	err = share_map(object, "ptcap_controls", loader->controls);
	if (!err)
		err = share_map(object, "ptcap_reader", loader->reader);
	/* A user's program may have been compiled before the header had this map. */
	if (!err && bpf_object__find_map_by_name(object, INTERVALS_MAP))
		err = share_map(object, INTERVALS_MAP, loader->intervals_fd);
	return err;
}

void loader_pad_maps(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
			bpf_map__set_max_entries(map, bpf_map__max_entries(map) +
						      LRU_SHARE * libbpf_num_possible_cpus());
}

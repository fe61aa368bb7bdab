// SPDX-License-Identifier: GPL-2.0
/* The maps through which BPF programs reach the module, and errors from libbpf. */
#include "probes/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/control.h"
#include "util/error.h"
#include "util/numbers.h"

/* The verifier gives its reason last. */
#define LOG_LINES 12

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
	int fd = control_open_on_cpu(slot == PTCAP_SLOT_FREEZE ? loader->freeze : verbs[slot], cpu);
	int err = 0;

	if (fd < 0)
		return fd;
	if (bpf_map_update_elem(loader->controls, &key, &fd, BPF_ANY) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		err = fail(errno, "cannot give BPF a control event on CPU %d: %m", cpu);
	close(fd);
	return err;
}

static int open_controls(struct loader *loader, const struct number_set *cpus, unsigned int slots)
{
	int entries = (cpus->items[cpus->count - 1] + 1) * PTCAP_SLOTS_PER_CPU, err = 0;

	loader->controls = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "ptcap_controls",
					  sizeof(uint32_t), sizeof(uint32_t), entries, NULL);
	if (loader->controls < 0)
		return loader_fail(errno, "create", "a BPF map");
	for (size_t i = 0; i < cpus->count; i++)
		for (size_t slot = 0; slot < ARRAY_SIZE(verbs) && !err; slot++)
			if (slots & SLOT_BIT(slot))
				err = add_control(loader, cpus->items[i], slot);
	return err;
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
	struct number_set cpus = { 0 };
	int err;

	loader_reset_log();
	*loader = (struct loader){ .controls = -1, .reader = -1 };
	loader->freeze = freeze_later ? PTCAP_VERB_FIRE_LATER : PTCAP_VERB_FIRE;
	err = describe_reader(loader) ?: online_cpus(&cpus) ?: open_controls(loader, &cpus, slots);
	free(cpus.items);
	return err;
}

void loader_close(struct loader *loader)
{
	if (loader->controls >= 0)
		close(loader->controls);
	if (loader->reader >= 0)
		close(loader->reader);
}

/*
 * Before Linux 6.1 that could deadlock. The kernel then warns of it in a probe's
 * program, and only for a perf event's does it refuse quietly.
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
	loader_reset_log();
	return share_map(object, "ptcap_controls", loader->controls) ?:
	       share_map(object, "ptcap_reader", loader->reader);
}

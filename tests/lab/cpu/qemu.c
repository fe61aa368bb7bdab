// SPDX-License-Identifier: GPL-2.0
/* The only file that knows QEMU's plugin API: it instruments code and forwards the callbacks. */
#include <qemu-plugin.h>
#include <sched.h>

#include "cpu.h"
#include "segment.h"

#define PAUSES_PER_YIELD 128

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

/* What translated code reads and writes without a call. */
struct score {
	uint64_t report_blocks;
	uint64_t block_end;
	u8 own_cache_line[112];
};

/* A callback's argument is the description itself, so translation allocates nothing. */
union argument {
	void *pointer;
	struct block block;
	struct special special;
};

G_STATIC_ASSERT(sizeof(union argument) == sizeof(void *));

static const char *const reg_names[NR_REGS] = {
	"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	"rip", "eflags", "cs", "ss", "fs_base", "gs_base", "cr0", "cr3", "cr4",
};

static struct qemu_plugin_scoreboard *scores;
static struct qemu_plugin_register *reg_handles[NR_REGS];
static __thread GByteArray *scratch __attribute__((tls_model("initial-exec")));

/* This thread has translated that block, and has reported none since. */
static __thread struct {
	void *block;
	u64 address;
} translated __attribute__((tls_model("initial-exec")));

static GByteArray *empty_scratch(void)
{
	if (!scratch)
		scratch = g_byte_array_sized_new(4096);
	scratch->len = 0;
	return scratch;
}

static GByteArray *scratch_with(const void *data, size_t size)
{
	return g_byte_array_append(empty_scratch(), data, size);
}

u64 reg_read(enum reg reg)
{
	GByteArray *bytes = empty_scratch();
	u64 value;

	if (!qemu_plugin_read_register(reg_handles[reg], bytes))
		g_error("cannot read %s", reg_names[reg]);
	memcpy(&value, bytes->data, sizeof(value));
	return bytes->len == sizeof(value) ? value : (u32)value;
}

void reg_write(enum reg reg, u64 value)
{
	if (!qemu_plugin_write_register(reg_handles[reg], scratch_with(&value, sizeof(value))))
		g_error("cannot write %s", reg_names[reg]);
}

void qemu_jump(u64 ip)
{
	qemu_plugin_set_pc(ip);
}

bool physical_read(u64 address, void *data, size_t size)
{
	GByteArray *bytes = empty_scratch();

	if (qemu_plugin_read_memory_hwaddr(address, bytes, size) != QEMU_PLUGIN_HWADDR_OPERATION_OK)
		return false;
	memcpy(data, bytes->data, size);
	return true;
}

bool physical_write(u64 address, const void *data, size_t size)
{
	return qemu_plugin_write_memory_hwaddr(address, scratch_with(data, size)) ==
	       QEMU_PLUGIN_HWADDR_OPERATION_OK;
}

bool virtual_read(u64 address, void *data, size_t size)
{
	GByteArray *bytes = empty_scratch();

	if (!qemu_plugin_read_memory_vaddr(address, bytes, size))
		return false;
	memcpy(data, bytes->data, size);
	return true;
}

bool virtual_write(u64 address, const void *data, size_t size)
{
	return qemu_plugin_write_memory_vaddr(address, scratch_with(data, size));
}

void qemu_report_blocks(const struct cpu *cpu, bool on)
{
	struct score *score = qemu_plugin_scoreboard_find(scores, cpu->index);

	score->report_blocks = on;
}

bool qemu_take_block_end(const struct cpu *cpu)
{
	struct score *score = qemu_plugin_scoreboard_find(scores, cpu->index);
	bool reached = score->block_end;

	score->block_end = false;
	return reached;
}

static void on_block(unsigned int index, void *pointer)
{
	if (translated.block == pointer)
		segment_learn(translated.address);
	translated.block = NULL;
	flow_block(&machine.cpus[index], (union argument){ pointer }.block);
}

static void on_breakpoint_block(unsigned int index G_GNUC_UNUSED, void *pointer)
{
	emulate_refetch((union argument){ pointer }.block);
}

static void on_far_branch(unsigned int index, void *unused G_GNUC_UNUSED)
{
	flow_far_branch(&machine.cpus[index]);
}

/*
 * A CPU that spins waits for another, whose thread the host may have preempted. Give the host's core
 * away, as KVM does on a pause-loop exit.
 */
static void on_pause(unsigned int index G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	static __thread unsigned int pauses __attribute__((tls_model("initial-exec")));

	if (++pauses % PAUSES_PER_YIELD == 0)
		sched_yield();
}

static void before_special(unsigned int index, void *pointer)
{
	emulate_before(&machine.cpus[index], (union argument){ pointer }.special);
	flow_update(&machine.cpus[index]);
}

static void after_special(unsigned int index, void *unused G_GNUC_UNUSED)
{
	emulate_after(&machine.cpus[index]);
	flow_update(&machine.cpus[index]);
}

/* A fault is reported twice: as it is raised, and with its exact address once delivered. */
static void on_discontinuity(unsigned int index, enum qemu_plugin_discon_type type, uint64_t from,
			     uint64_t to, void *unused G_GNUC_UNUSED)
{
	if (type == QEMU_PLUGIN_DISCON_EXCEPTION)
		flow_exception(&machine.cpus[index]);
	else if (type == QEMU_PLUGIN_DISCON_INTERRUPT)
		flow_interrupt(&machine.cpus[index], from, to);
}

static void call_before(struct qemu_plugin_insn *insn, qemu_plugin_vcpu_udata_cb_t callback,
			void *argument)
{
	qemu_plugin_register_vcpu_insn_exec_cb(insn, callback, QEMU_PLUGIN_CB_RW_REGS, argument);
}

static void instrument_block(struct qemu_plugin_tb *tb, struct qemu_plugin_insn *last,
			     struct block block)
{
	qemu_plugin_u64 report = { scores, offsetof(struct score, report_blocks) };
	qemu_plugin_u64 end = { scores, offsetof(struct score, block_end) };
	union argument argument = { .block = block };

	translated.block = argument.pointer;
	translated.address = qemu_plugin_tb_vaddr(tb);
	/* This comes first, so that a block which starts afresh is reported once. */
	if (block.ending == END_SOFTWARE_INTERRUPT && block.last_size == 1)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, on_breakpoint_block,
						     QEMU_PLUGIN_CB_RW_REGS_PC, argument.pointer);
	qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, on_block, QEMU_PLUGIN_CB_RW_REGS_PC,
						  QEMU_PLUGIN_COND_NE, report, 0, argument.pointer);
	if (block.ending != END_PLAIN)
		qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(last,
								    QEMU_PLUGIN_INLINE_STORE_U64,
								    end, true);
	if (block.ending == END_FAR)
		call_before(last, on_far_branch, NULL);
}

/* A block may run at another address than it was translated for, so only offsets are kept. */
static void on_translation(struct qemu_plugin_tb *tb, void *unused G_GNUC_UNUSED)
{
	size_t count = qemu_plugin_tb_n_insns(tb), offset = 0;
	bool follows_special = false;

	for (size_t i = 0; i < count; i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
		u8 bytes[INSN_MAX + 1] = {};
		size_t size = qemu_plugin_insn_data(insn, bytes, INSN_MAX);
		union argument argument = { .special = insn_special(bytes, size, offset) };

		if (follows_special)
			call_before(insn, after_special, NULL);
		follows_special = argument.special.kind != SPECIAL_NONE;
		if (follows_special)
			call_before(insn, before_special, argument.pointer);
		if (!memcmp(bytes, INSN_PAUSE, sizeof(INSN_PAUSE)))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_pause, QEMU_PLUGIN_CB_NO_REGS,
							       NULL);
		if (i == count - 1)
			instrument_block(tb, insn, insn_block(bytes, size, offset, count));
		offset += size;
	}
}

/* All CPUs have the same handles. */
static void on_cpu_init(unsigned int index G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	g_autoptr(GArray) all = qemu_plugin_get_registers();

	for (guint i = 0; i < all->len; i++) {
		qemu_plugin_reg_descriptor *found =
			&g_array_index(all, qemu_plugin_reg_descriptor, i);

		for (int reg = 0; reg < NR_REGS; reg++) {
			if (!strcmp(found->name, reg_names[reg]))
				reg_handles[reg] = found->handle;
		}
	}
}

static void on_power_off(void *unused G_GNUC_UNUSED)
{
	machine_exit();
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	if (!machine_init(info->system.max_vcpus, argv, argc))
		return -1;
	scores = qemu_plugin_scoreboard_new(sizeof(struct score));
	qemu_plugin_register_vcpu_init_cb(id, on_cpu_init, NULL);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation, NULL);
	qemu_plugin_register_vcpu_discon_cb(id, QEMU_PLUGIN_DISCON_ALL, on_discontinuity, NULL);
	qemu_plugin_register_atexit_cb(id, on_power_off, NULL);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* usage: driver CASE [PMU [ARGUMENT...]] */
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "../../lab/cpu/mailbox.h"
#include "driver.h"
#include "libptcap/pmu.h"
#include "uapi/ptcap.h"

extern const struct test_case __start_cases[], __stop_cases[];
extern const char __executable_start[];

const char *pmu_under_test = PTCAP_PMU_NAME;
char **arguments;
const char *own_path;

/* In assembly, so that their size is known and nothing merges them. */
#define EMPTY_FUNCTION(name) ".globl " #name "\n.p2align 4\n" #name ": nop; ret\n"
#define EMPTY_FUNCTION_SIZE 2
asm(".text\n" EMPTY_FUNCTION(alpha) EMPTY_FUNCTION(beta));

/* An indirect call takes a few bytes of trace, so buffers fill quickly. */
void call(void (*function)(void), unsigned long count)
{
	void (*volatile target)(void) = function;

	while (count--)
		target();
}

void filter_on(char *filter, size_t size, const char *action, void (*function)(void))
{
	size_t used = strlen(filter);

	snprintf(filter + used, size - used, "%s%s %#lx/%d@%s", used ? "," : "", action,
		 (uintptr_t)function - (uintptr_t)__executable_start, EMPTY_FUNCTION_SIZE, own_path);
}

void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	expect(!sched_setaffinity(0, sizeof(set), &set));
}

/* Two pipes take pages in turn, and one is closed. */
void scatter_free_pages(size_t size)
{
	static const char page[PAGE];
	int pipes[2][2];

	for (int i = 0; i < 2; i++)
		expect(!pipe(pipes[i]) && fcntl(pipes[i][1], F_SETPIPE_SZ, size) > 0);
	for (size_t i = 0; i < 2 * size / PAGE; i++)
		expect(write(pipes[i % 2][1], page, PAGE) == PAGE);
	close(pipes[0][0]);
	close(pipes[0][1]);
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "cannot write '%s' to %s", text, path);
	close(fd);
}

void expect_success(pid_t child)
{
	int status;

	expect(waitpid(child, &status, 0) == child);
	expect_number(status, ==, 0);
}

const char *ask_model(const char *command)
{
	static struct mailbox mailbox;
	unsigned int leaf = CONTROL_LEAF;

	memset(&mailbox, 0, sizeof(mailbox));
	snprintf(mailbox.text, sizeof(mailbox.text), "%s", command);
	asm volatile("cpuid" : "+a"(leaf) : "S"(&mailbox) : "rbx", "rcx", "rdx", "memory");
	if (mailbox.status != MAILBOX_DONE)
		errx(1, "the model refuses '%s': %.200s", command, mailbox.text);
	return mailbox.text;
}

/* The totals come before each CPU's figures. */
long total_in(const char *stats, const char *name)
{
	char key[64];
	int length = snprintf(key, sizeof(key), "\"%s\":", name);
	const char *found = strstr(stats, key);

	expect(found);
	return strtol(found + length, NULL, 10);
}

long model_total(const char *name)
{
	return total_in(ask_model("stats"), name);
}

bool hardware_is_tracing(void)
{
	return strstr(ask_model("msrs"), "\"trace_en\": true");
}

long module_total(const char *name)
{
	char file[64];

	snprintf(file, sizeof(file), "stats/%s", name);
	return pmu_number(PTCAP_PMU_NAME, file);
}

int main(int argc, char **argv)
{
	if (argc > 2)
		pmu_under_test = argv[2];
	arguments = argv + (argc > 2 ? 3 : argc);
	own_path = realpath("/proc/self/exe", NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);

	for (const struct test_case *test = __start_cases; argc > 1 && test != __stop_cases; test++) {
		if (!strcmp(test->name, argv[1])) {
			test->run();
			return 0;
		}
	}
	errx(2, "usage: driver CASE [PMU [ARGUMENT...]]");
}

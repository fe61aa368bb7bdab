// SPDX-License-Identifier: GPL-2.0
/*
 * Drives PT by hand through /dev/cpu/N/msr, for the tests of the model's rules. It carries out its
 * arguments in order, on the CPU that it was started on. Only for the lab's guest: it writes
 * whatever it is told to.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define PAGE		4096
#define PAGEMAP_FRAME	((1ULL << 55) - 1)

static const char usage[] =
	"usage: rawpt STEP...\n"
	"\n"
	"  MSR=VALUE     write; prints \"fault\" after a #GP\n"
	"  MSR           read and print\n"
	"  entryN=VALUE  write entry N of the page \"table\"\n"
	"  run=N         make N calls through a pointer\n"
	"  used          print how many bytes of the page \"region\" are written\n"
	"  psbs          print how many PSBs it has\n"
	"\n"
	"MSR is ctl, status, base, mask or a number. VALUE is a sum, such as table+0x1, of\n"
	"numbers and the physical addresses of the two pages.\n";

static const struct {
	const char *name;
	uint32_t number;
} msrs[] = { { "base", 0x560 }, { "mask", 0x561 }, { "ctl", 0x570 }, { "status", 0x571 } };

static struct {
	uint64_t table[PAGE / sizeof(uint64_t)];
	unsigned char region[PAGE];
} pages __attribute__((aligned(PAGE)));

static uint64_t physical(const void *page)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	if (fd < 0 || pread(fd, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)) < 0)
		err(1, "cannot read /proc/self/pagemap");
	close(fd);
	return (entry & PAGEMAP_FRAME) * PAGE;
}

static uint64_t number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		errx(2, "%s is not a number\n%s", text, usage);
	return value;
}

static uint64_t sum(char *text)
{
	uint64_t value = 0;

	for (const char *term; (term = strsep(&text, "+"));) {
		if (!strcmp(term, "table"))
			value += physical(pages.table);
		else if (!strcmp(term, "region"))
			value += physical(pages.region);
		else
			value += number(term);
	}
	return value;
}

static void access_msr(int fd, const char *name, bool write, uint64_t value)
{
	uint32_t msr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(msrs); i++) {
		if (!strcmp(name, msrs[i].name))
			msr = msrs[i].number;
	}
	msr = msr ?: number(name);
	if ((write ? pwrite(fd, &value, sizeof(value), msr) :
		     pread(fd, &value, sizeof(value), msr)) < 0)
		puts("fault");
	else if (!write)
		printf("0x%" PRIx64 "\n", value);
}

static void nothing(void)
{
}

static void run(uint64_t calls)
{
	void (*volatile function)(void) = nothing;

	while (calls--)
		function();
}

static size_t used(void)
{
	size_t size = PAGE;

	while (size && !pages.region[size - 1])
		size--;
	return size;
}

static size_t psbs(void)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";
	size_t count = 0;

	for (size_t i = 0; i + strlen(psb) <= PAGE; i++)
		count += !memcmp(pages.region + i, psb, strlen(psb));
	return count;
}

static void step(int fd, char *text)
{
	const char *name = strsep(&text, "=");
	uint64_t value = text ? sum(text) : 0;

	if (!strncmp(name, "entry", strlen("entry")))
		pages.table[number(name + strlen("entry")) % ARRAY_SIZE(pages.table)] = value;
	else if (!strcmp(name, "run"))
		run(value);
	else if (!strcmp(name, "used"))
		printf("%zu\n", used());
	else if (!strcmp(name, "psbs"))
		printf("%zu\n", psbs());
	else
		access_msr(fd, name, text, value);
}

int main(int argc, char **argv)
{
	int fd, cpu = sched_getcpu();
	char path[32];
	cpu_set_t one;

	if (argc < 2)
		errx(2, "%s", usage);
	if (!getenv("LAB_CPU"))
		errx(1, "this is for the lab's guest only");
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	memset(&pages, 0, sizeof(pages));
	if (sched_setaffinity(0, sizeof(one), &one) || mlock(&pages, sizeof(pages)))
		err(1, "cannot stay in place");
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(1, "cannot open %s", path);
	for (int i = 1; i < argc; i++)
		step(fd, argv[i]);
	return 0;
}

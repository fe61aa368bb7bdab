// SPDX-License-Identifier: GPL-2.0
/*
 * The copy of /proc/kcore has a segment for each run of text symbols in /proc/kallsyms, and for
 * each page of the thunks that have no symbols.
 */
#include "perfdata/kcore.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lockdown.h"
#include "util/outfile.h"
#include "util/sysfile.h"

#define KCORE		"/proc/kcore"
#define PAGE		4096
#define CHUNK		(64 * PAGE)
/* Symbols have no size, so this much is taken after each that is outside the kernel proper. */
#define LONGEST_FUNCTION (16 * PAGE)
/*
 * Modules, BPF programs and thunks lie in the 1.5 GiB or less between the kernel and this address.
 */
#define MODULES_END	0xffffffffff000000
/*
 * How far past the last symbol to search for thunks. The kernel hands out memory for code from the
 * bottom up, but in chunks of some megabytes.
 */
#define THUNK_SEARCH	(8 << 20)
#define FIRST_THUNK	32
#define INT3		0xcc

struct range {
	uint64_t start, end;
};

struct text {
	struct range kernel;
	struct range *ranges;
	size_t nr_ranges;
};

int kcore_check(void)
{
	int fd = open(KCORE, O_RDONLY | O_CLOEXEC), errnum = errno;

	if (fd < 0)
		return lockdown_check("reading the kernel's text in " KCORE) ?:
		       fail(errnum, "cannot read the kernel's text in " KCORE ": %m\n"
			    "  Run as root, outside any container.");
	close(fd);
	return 0;
}

static int create(const char *directory, const char *name)
{
	char *path = xasprintf("%s/" PERF_DIR_KCORE "/%s", directory, name);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	free(path);
	return fd < 0 ? -errno : fd;
}

/* Copy /proc/@name, and leave its contents in @contents, with a NUL. */
static int copy_list(const char *directory, const char *name, struct records *contents)
{
	char *path = xasprintf("/proc/%s", name), buf[PAGE];
	int in = open(path, O_RDONLY | O_CLOEXEC), out, err;
	ssize_t len = -1;

	contents->len = 0;
	while (in >= 0 && (len = read(in, buf, sizeof(buf))) > 0)
		records_put(contents, buf, len);
	out = len < 0 ? -errno : create(directory, name);
	err = out < 0 ? out : write_fully(out, contents->buf, contents->len);
	records_put(contents, NULL, 1);
	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	free(path);
	return err;
}

static int compare_ranges(const void *left, const void *right)
{
	return ORDER(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static void add_range(struct text *text, uint64_t start, uint64_t end)
{
	*ARRAY_APPEND(text->ranges, text->nr_ranges) =
		(struct range){ start / PAGE * PAGE, roundup(end, PAGE) };
}

static void merge_ranges(struct text *text)
{
	struct range *last = text->ranges;

	qsort(text->ranges, text->nr_ranges, sizeof(*last), compare_ranges);
	for (size_t i = 1; i < text->nr_ranges; i++) {
		if (text->ranges[i].start <= last->end)
			last->end = MAX(last->end, text->ranges[i].end);
		else
			*++last = text->ranges[i];
	}
	text->nr_ranges = last + 1 - text->ranges;
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[OWNER]" for modules, BPF and the like. */
static void find_text(char *symbols, struct text *text)
{
	for (char *line; (line = strsep(&symbols, "\n")) && *line;) {
		uint64_t address = strtoull(line, &line, 16);

		if (!line[0] || !strchr("tTwW", line[1]))
			continue;
		if (!strcmp(line + 2, " _text"))
			text->kernel.start = address;
		else if (!strcmp(line + 2, " _etext"))
			text->kernel.end = address;
		else if (strchr(line, '\t'))
			add_range(text, address, address + LONGEST_FUNCTION);
	}
	add_range(text, text->kernel.start, text->kernel.end);
	merge_ranges(text);
}

static bool read_segment(int in, const Elf64_Ehdr *header, size_t index, Elf64_Phdr *segment)
{
	return index < header->e_phnum &&
	       pread(in, segment, sizeof(*segment), header->e_phoff + index * sizeof(*segment)) > 0;
}

/*
 * A page of thunks is filled with INT3, and has its first "jmp *%reg" in
 * the middle of a cache line.
 */
static bool is_thunk_page(int in, uint64_t offset)
{
	unsigned char code[2 * FIRST_THUNK];

	if (pread(in, code, sizeof(code), offset) != sizeof(code))
		return false;
	for (size_t i = 0; i < FIRST_THUNK; i++)
		if (code[i] != INT3)
			return false;
	for (size_t i = FIRST_THUNK; i + 2 < sizeof(code); i++)
		if (code[i] == 0xff && code[i + 1] >> 3 == 0xe0 >> 3 && code[i + 2] == INT3)
			return true;
	return false;
}

static bool uses_thunk_pages(void)
{
	char *line = sysfile_line("/sys/devices/system/cpu/vulnerabilities/indirect_target_selection");
	bool uses = line && strstr(line, "thunks");

	free(line);
	return uses;
}

/*
 * Against Indirect Target Selection, the kernel sends indirect branches through thunks that it
 * writes to pages among the modules. Nothing lists those pages, so they are known by their content.
 */
static void find_thunks(int in, const Elf64_Ehdr *header, struct text *text)
{
	uint64_t last_symbol = text->ranges[text->nr_ranges - 1].end;
	Elf64_Phdr segment;

	for (size_t i = 0; read_segment(in, header, i, &segment); i++) {
		uint64_t size = MAX(last_symbol, segment.p_vaddr) - segment.p_vaddr + THUNK_SEARCH;

		if (segment.p_type != PT_LOAD || segment.p_vaddr < text->kernel.end ||
		    segment.p_vaddr >= MODULES_END)
			continue;
		for (uint64_t at = 0; at < MIN(size, segment.p_filesz); at += PAGE)
			if (is_thunk_page(in, segment.p_offset + at))
				add_range(text, segment.p_vaddr + at, segment.p_vaddr + at + PAGE);
	}
	merge_ranges(text);
}

/* Cut @range down to the segment of @in that it starts in. Returns its offset there, or 0. */
static uint64_t locate(int in, const Elf64_Ehdr *header, struct range *range)
{
	Elf64_Phdr segment;

	for (size_t i = 0; read_segment(in, header, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || range->start - segment.p_vaddr >= segment.p_filesz)
			continue;
		range->end = MIN(range->end, segment.p_vaddr + segment.p_filesz);
		return segment.p_offset + (range->start - segment.p_vaddr);
	}
	return 0;
}

static int copy_bytes(int in, uint64_t from, int out, uint64_t len)
{
	char *buf = xmalloc(CHUNK);
	int err = 0;

	for (uint64_t done = 0; !err && done < len;) {
		ssize_t got = pread(in, buf, MIN(CHUNK, len - done), from + done);

		err = got <= 0 ? -(got ? errno : EIO) : write_fully(out, buf, got);
		done += got;
	}
	free(buf);
	return err;
}

static int copy_text(int in, int out, struct text *text)
{
	struct records head = { 0 };
	Elf64_Ehdr header, *copy;
	uint64_t offset;
	int err = 0;

	if (read(in, &header, sizeof(header)) < 0)
		return -errno;
	if (uses_thunk_pages())
		find_thunks(in, &header, text);
	offset = roundup(sizeof(header) + text->nr_ranges * sizeof(Elf64_Phdr), PAGE);
	if (lseek(out, offset, SEEK_SET) < 0)
		return -errno;
	records_put(&head, &header, sizeof(header));
	for (struct range *range = text->ranges; !err && range < text->ranges + text->nr_ranges;
	     range++) {
		uint64_t from = locate(in, &header, range), len = range->end - range->start;
		const Elf64_Phdr segment = { PT_LOAD, PF_R | PF_W | PF_X, offset, range->start,
					     0, len, len, PAGE };

		if (!from)
			continue;
		records_put(&head, &segment, sizeof(segment));
		err = copy_bytes(in, from, out, len);
		offset += len;
	}
	copy = (Elf64_Ehdr *)head.buf;
	copy->e_phoff = sizeof(header);
	copy->e_phnum = (head.len - sizeof(header)) / sizeof(Elf64_Phdr);
	if (!err && pwrite(out, head.buf, head.len, 0) < 0)
		err = -errno;
	records_free(&head);
	return err;
}

static int copy_core(const char *directory, struct text *text)
{
	int in = open(KCORE, O_RDONLY | O_CLOEXEC);
	int out = in < 0 ? -errno : create(directory, "kcore");
	int err = out < 0 ? out : copy_text(in, out, text);

	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	return err;
}

static void add_kernel_map(struct records *records, struct range kernel)
{
	const struct perf_record_mmap map = {
		.header = { .type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL },
		.pid = -1, .start = kernel.start, .len = kernel.end - kernel.start,
		.pgoff = kernel.start,
	};

	records_add(records, &map, sizeof(map), "[kernel.kallsyms]_text",
		    &(struct perf_sample_id){ .id = ID_TRACKING });
}

int kcore_copy(const char *directory, struct records *records)
{
	struct records list = { 0 };
	struct text text = { 0 };
	int err = copy_list(directory, "modules", &list) ?: copy_list(directory, "kallsyms", &list);

	if (!err)
		find_text((char *)list.buf, &text);
	records_free(&list);
	if (!err && text.kernel.start) {
		add_kernel_map(records, text.kernel);
		err = copy_core(directory, &text);
	}
	free(text.ranges);
	if (err)
		return fail(-err, "cannot copy the kernel's text: %m");
	if (!text.kernel.start)
		return fail(EPERM, "/proc/kallsyms hides the kernel's addresses, which decoding "
			    "needs; run 'sysctl kernel.kptr_restrict=1'");
	return 0;
}

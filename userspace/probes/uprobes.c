// SPDX-License-Identifier: GPL-2.0
#include "probes/uprobes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/place.h"
#include "uapi/ptcap_probe.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

/* A file that nobody runs keeps its probes for a restart, unless there are more files than this. */
#define MAX_IDLE_FILES 32
/* The limit on probe events, since each probe on demand takes a descriptor */
#define MAX_PROBE_EVENTS 4096
/* The kernel lets its internal ENOTSUPP escape, for an instruction that it cannot displace. */
#define KERNEL_ENOTSUPP 524

struct probed_file {
	struct stat status;
	/* The module's name for the inode that has the code */
	uint64_t inode;
	uint32_t code_crc;
	struct uprobe *probes;
	size_t nr_probes;
	/* Each of these events keeps some of the probes alive. */
	struct number_set events;
};

struct pending_probe {
	struct binary *binary;
	struct uprobe probe;
};

struct uprobes {
	bool everyone;
	/* The oldest comes first. */
	struct probed_file *files;
	size_t nr_files, nr_dropped;
	struct pending_probe *pending;
	size_t nr_pending;
};

struct uprobes *uprobes_new(bool everyone)
{
	struct uprobes *uprobes = xcalloc(1, sizeof(*uprobes));

	uprobes->everyone = everyone;
	return uprobes;
}

static void close_events(struct probed_file *file)
{
	while (file->events.count)
		close(file->events.items[--file->events.count]);
}

static void drop_file(struct uprobes *uprobes, struct probed_file *file)
{
	close_events(file);
	free(file->events.items);
	free(file->probes);
	uprobes->nr_dropped++;
	uprobes->nr_files--;
	memmove(file, file + 1, (uprobes->files + uprobes->nr_files - file) * sizeof(*file));
}

void uprobes_stop(struct uprobes *uprobes)
{
	for (size_t i = 0; i < uprobes->nr_files; i++)
		close_events(&uprobes->files[i]);
}

void uprobes_free(struct uprobes *uprobes)
{
	if (!uprobes)
		return;
	while (uprobes->nr_files)
		drop_file(uprobes, &uprobes->files[uprobes->nr_files - 1]);
	free(uprobes->files);
	free(uprobes->pending);
	free(uprobes);
}

static uint32_t crc_of_code(const struct binary *binary)
{
	uint32_t crc = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		uint64_t end = segment.p_offset + segment.p_filesz;
		unsigned char chunk[1 << 16];
		ssize_t size = 1;

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		for (uint64_t at = segment.p_offset; at < end && size > 0; at += size) {
			size = pread(binary->fd, chunk, MIN(end - at, sizeof(chunk)), at);
			crc = crc32(crc, chunk, MAX(size, 0));
		}
	}
	return crc;
}

static int fail_request(int errnum, const struct binary *binary)
{
	if (errnum == EACCES || errnum == EPERM)
		return fail(errnum, "cannot set probes in %s: %m\n"
			    "  Run as root, or add CAP_DAC_OVERRIDE to CAP_BPF and CAP_PERFMON.",
			    binary->path);
	if (errnum == ESTALE)
		return fail(errnum, "%s changed while it was being probed", binary->path);
	if (errnum == EBUSY)
		return fail(errnum, "another capture still has probes in the build that %s overwrote",
			    binary->path);
	if (errnum == KERNEL_ENOTSUPP)
		return fail(EOPNOTSUPP, "the kernel cannot probe an instruction in %s", binary->path);
	return fail(errnum, "cannot set probes in %s: %s%s", binary->path, error_text(),
		    errnum == EMFILE ? "\n  Raise 'ulimit -n'." : "");
}

/* Ask the module for the file's inode and ctime, and check that the file is still as we read it. */
static int identify(const struct binary *binary, struct ptcap_probe_request *identity)
{
	int fd;

	*identity = (struct ptcap_probe_request){ .action = PTCAP_PROBE_SET, .file_fd = binary->fd };
	fd = verb_open_probe(identity);
	if (fd < 0)
		return fail_request(-fd, binary);
	close(fd);
	return binary_is_unchanged(binary) ? 0 : fail_request(ESTALE, binary);
}

/* Returns the descriptor of the event. @request has its action, its flags and its program. */
static int send_request(struct ptcap_probe_request *request, const struct binary *binary,
			const struct uprobe *probes, size_t nr_probes, const struct number_set *pids)
{
	struct ptcap_probe_request identity;
	struct ptcap_probe_site *sites;
	int fd, err = identify(binary, &identity);

	if (err)
		return err;
	sites = xcalloc(nr_probes + 1, sizeof(*sites));
	for (size_t i = 0; i < nr_probes; i++)
		sites[i] = (struct ptcap_probe_site){ probes[i].offset, probes[i].semaphore,
						      probes[i].action.cookie, probes[i].copy_address };
	request->file_fd = binary->fd;
	request->ctime = identity.ctime;
	request->sites = (uintptr_t)sites;
	request->nr_sites = nr_probes;
	request->pids = (uintptr_t)pids->items;
	request->nr_pids = pids->count;
	fd = verb_open_probe(request);
	free(sites);
	return fd < 0 ? fail_request(-fd, binary) : fd;
}

/* For the actions that leave nothing to keep open */
static int perform(enum ptcap_probe_action action, const struct binary *binary,
		   const struct uprobe *probes, size_t nr_probes, const struct number_set *pids)
{
	struct ptcap_probe_request request = { .action = action };
	int fd = send_request(&request, binary, probes, nr_probes, pids);

	return fd < 0 ? fd : close(fd);
}

/*
 * Returns the record of the build that @binary is, or NULL. A new ctime may come from a mere chmod
 * or link, so the code decides. The probes of an earlier build in the same inode are dropped.
 */
static struct probed_file *find_file(struct uprobes *uprobes, const struct binary *binary)
{
	struct probed_file *file, *end = uprobes->files + uprobes->nr_files;
	struct ptcap_probe_request identity;

	for (file = uprobes->files; file < end; file++)
		if (binary_is_version(binary, &file->status))
			return file;
	if (!uprobes_may_have(uprobes, binary->stat.st_ino) || identify(binary, &identity))
		return NULL;
	for (file = uprobes->files; file < end; file++) {
		if (!binary_is_file(binary, &file->status) || file->inode != identity.inode)
			continue;
		if (file->code_crc != crc_of_code(binary)) {
			drop_file(uprobes, file);
			return NULL;
		}
		/* This makes the module trust the file again, with its new ctime. */
		if (perform(PTCAP_PROBE_INSERT, binary, NULL, 0, &(struct number_set){ 0 }))
			return NULL;
		file->status = binary->stat;
		return file;
	}
	return NULL;
}

static int find_or_add_file(struct uprobes *uprobes, const struct binary *binary,
			    struct probed_file **file)
{
	struct ptcap_probe_request identity;
	int err;

	*file = find_file(uprobes, binary);
	if (*file)
		return 0;
	err = identify(binary, &identity);
	if (err)
		return err;
	*file = ARRAY_APPEND(uprobes->files, uprobes->nr_files);
	**file = (struct probed_file){ .status = binary->stat, .inode = identity.inode,
				       .code_crc = crc_of_code(binary) };
	return 0;
}

/* Set @probes, which have one program. On failure the file has no probes left. */
static int set_in_file(struct uprobes *uprobes, const struct binary *binary,
		       const struct uprobe *probes, size_t nr_probes, const struct number_set *pids)
{
	struct ptcap_probe_request request = {
		.action = PTCAP_PROBE_SET,
		.flags = (probes->action.on_return ? PTCAP_PROBE_ON_RETURN : 0) |
			 (uprobes->everyone ? PTCAP_PROBE_EVERYONE : 0),
		.program_fd = bpf_program__fd(probes->action.program),
	};
	struct probed_file *file;
	int fd, err = find_or_add_file(uprobes, binary, &file);

	if (err)
		return err;
	fd = send_request(&request, binary, probes, nr_probes, pids);
	if (fd < 0) {
		/* If only a probe on demand was refused, the file's other probes stay valid. */
		if (!probes->on_demand || !file->nr_probes)
			drop_file(uprobes, file);
		return fd;
	}
	number_set_add(&file->events, fd);
	for (size_t i = 0; i < nr_probes; i++)
		*ARRAY_APPEND(file->probes, file->nr_probes) = probes[i];
	return 0;
}

static bool is_same_probe(const struct uprobe *a, const struct uprobe *b)
{
	return a->offset == b->offset && a->action.program == b->action.program &&
	       a->action.cookie == b->action.cookie && a->action.on_return == b->action.on_return;
}

static bool is_set(struct uprobes *uprobes, const struct binary *binary, const struct uprobe *probe)
{
	const struct probed_file *file = find_file(uprobes, binary);

	for (size_t i = 0; file && i < file->nr_probes; i++)
		if (is_same_probe(&file->probes[i], probe))
			return true;
	return false;
}

/* Every probe in a file is made here, so none escapes place_check(). */
static int make_probe(const struct site *site, struct probe_action action, struct uprobe *probe)
{
	int err = place_check(site->binary, site->address);

	if (err)
		return fail(-err, "cannot probe %#" PRIx64 " in %s: %s", site->address,
			    site->binary->path, error_text());
	*probe = (struct uprobe){ .offset = site->address, .semaphore = site->semaphore,
				  .action = action };
	return 0;
}

int uprobes_add(struct uprobes *uprobes, const struct site *site, struct probe_action action)
{
	struct pending_probe new = { .binary = site->binary };
	int err = make_probe(site, action, &new.probe);

	if (err || is_set(uprobes, new.binary, &new.probe))
		return err;
	for (size_t i = 0; i < uprobes->nr_pending; i++)
		if (uprobes->pending[i].binary == new.binary &&
		    is_same_probe(&uprobes->pending[i].probe, &new.probe))
			return 0;
	*ARRAY_APPEND(uprobes->pending, uprobes->nr_pending) = new;
	return 0;
}

bool uprobes_are_pending(const struct uprobes *uprobes)
{
	return uprobes->nr_pending;
}

static bool share_request(const struct pending_probe *a, const struct pending_probe *b)
{
	return a->binary == b->binary && a->probe.action.program == b->probe.action.program &&
	       a->probe.action.on_return == b->probe.action.on_return;
}

int uprobes_set(struct uprobes *uprobes, const struct number_set *pids)
{
	struct pending_probe *next = uprobes->pending, *end = next + uprobes->nr_pending;
	struct uprobe *probes = xcalloc(uprobes->nr_pending + 1, sizeof(*probes));
	int result = 0;

	while (next < end) {
		const struct pending_probe *first = next;
		size_t count = 0;
		int err;

		while (next < end && share_request(first, next))
			probes[count++] = next++->probe;
		err = first->binary ? set_in_file(uprobes, first->binary, probes, count, pids) : 0;
		for (struct pending_probe *later = next; err && later < end; later++)
			if (later->binary == first->binary)
				later->binary = NULL;
		if (err)
			result = err;
	}
	uprobes->nr_pending = 0;
	free(probes);
	return result;
}

int uprobes_demand(struct uprobes *uprobes, const struct site *site, struct probe_action action,
		   pid_t tid)
{
	const struct number_set pids = { &tid, 1 };
	struct uprobe probe;
	size_t count = 0;
	int err = make_probe(site, action, &probe);

	if (err)
		return err;
	if (is_set(uprobes, site->binary, &probe))
		return perform(PTCAP_PROBE_INSERT, site->binary, &probe, 1, &pids);
	for (size_t i = 0; i < uprobes->nr_files; i++)
		count += uprobes->files[i].events.count;
	if (count >= MAX_PROBE_EVENTS)
		return fail(E2BIG, "calls have come from about %d other places, which is the limit",
			    MAX_PROBE_EVENTS);
	probe.on_demand = true;
	return set_in_file(uprobes, site->binary, &probe, 1, &pids);
}

bool uprobes_may_have(const struct uprobes *uprobes, ino_t inode)
{
	for (size_t i = 0; i < uprobes->nr_files; i++)
		if (uprobes->files[i].status.st_ino == inode)
			return true;
	return false;
}

size_t uprobes_of(struct uprobes *uprobes, struct binary *binary, const struct uprobe **list)
{
	const struct probed_file *file = find_file(uprobes, binary);

	*list = file ? file->probes : NULL;
	return file ? file->nr_probes : 0;
}

static int change_all(struct uprobes *uprobes, enum ptcap_probe_action action,
		      struct binary *binary, const struct number_set *pids)
{
	const struct uprobe *probes;
	size_t count = uprobes_of(uprobes, binary, &probes);

	return count ? perform(action, binary, probes, count, pids) : 0;
}

int uprobes_insert(struct uprobes *uprobes, struct binary *binary, const struct number_set *pids)
{
	return change_all(uprobes, PTCAP_PROBE_INSERT, binary, pids);
}

int uprobes_remove(struct uprobes *uprobes, struct binary *binary, const struct number_set *pids)
{
	return change_all(uprobes, PTCAP_PROBE_REMOVE, binary, pids);
}

int uprobes_mend(struct binary *binary, const struct uprobe *probes, size_t nr_probes, pid_t tid)
{
	return perform(PTCAP_PROBE_MEND, binary, probes, nr_probes, &(struct number_set){ &tid, 1 });
}

void uprobes_sweep(struct uprobes *uprobes)
{
	for (size_t i = 0; i < uprobes->nr_files;) {
		struct probed_file *file = &uprobes->files[i];
		uint64_t state = PTCAP_FILE_MAPPED;

		if (file->events.count)
			verb_perform(file->events.items[0], &state);
		if (state & PTCAP_FILE_MAPPED ||
		    (state & PTCAP_FILE_LINKED && uprobes->nr_files <= MAX_IDLE_FILES))
			i++;
		else
			drop_file(uprobes, file);
	}
}

size_t uprobes_nr_dropped(const struct uprobes *uprobes)
{
	return uprobes->nr_dropped;
}

struct number_set uprobes_descriptors(const struct uprobes *uprobes)
{
	struct number_set all = { 0 };

	for (size_t i = 0; i < uprobes->nr_files; i++)
		for (size_t j = 0; j < uprobes->files[i].events.count; j++)
			number_set_add(&all, uprobes->files[i].events.items[j]);
	return all;
}

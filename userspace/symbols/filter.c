// SPDX-License-Identifier: GPL-2.0
/*
 * Parses perf's address filters, separated by commas or spaces:
 *
 *	filter|start|stop|tracestop START [/ SIZE] [@FILE]
 *
 * START and SIZE are numbers or "SYMBOL [#N]", and START may be "*". Unlike
 * perf, it does not need spaces around "/" and "@".
 */
#include "symbols/filter.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/resolver.h"
#include "util/array.h"
#include "util/error.h"

#define SPACES " \t\n"
#define KERNEL_START (1ULL << 63)
/* kallsyms does not say where the last function ends. */
#define LAST_FUNCTION_SIZE 4096

static const struct action {
	const char *name, *kernel_name;
	bool is_range;
} actions[] = {
	{ "filter", "filter", true },
	{ "tracestop", "stop", true },
	{ "start", "start", false },
	{ "stop", "stop", false },
};

struct bound {
	bool given;
	uint64_t number;
	char *symbol;
	int occurrence;
};

struct filter {
	const struct action *action;
	struct bound start, end;
	char *file;

	struct binary *binary;
	uint64_t address, size;
};

static bool take(const char **text, char expected)
{
	*text += strspn(*text, SPACES);
	if (**text != expected)
		return false;
	*text += 1 + strspn(*text + 1, SPACES);
	return true;
}

static const struct action *find_action(const char *text)
{
	size_t length = strcspn(text, SPACES);

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (length == strlen(actions[i].name) &&
		    !strncasecmp(text, actions[i].name, length))
			return &actions[i];
	return NULL;
}

/* Inside the brackets of a C++ name, spaces and commas are part of it. */
static size_t word_length(const char *text)
{
	size_t length = 0;

	for (int depth = 0; text[length] && text[length] != '@'; length++) {
		if (depth <= 0 && strchr(SPACES ",/#", text[length]))
			break;
		depth += !!strchr("(<", text[length]) - !!strchr(")>", text[length]);
	}
	return length;
}

static int parse_number(const char **text, uint64_t *number)
{
	int length = word_length(*text);
	char *end;

	errno = 0;
	*number = strtoull(*text, &end, 0);
	if (errno || !isdigit((unsigned char)**text) || end != *text + length)
		return fail(EINVAL, "'%.*s' is not a number", length, *text);
	*text = end;
	return 0;
}

static int parse_bound(const char **text, struct bound *bound, const char *what)
{
	size_t length = word_length(*text);
	uint64_t number;

	if (!length)
		return fail(EINVAL, "%s is missing", what);
	bound->given = true;
	if (isdigit((unsigned char)**text))
		return parse_number(text, &bound->number);

	bound->symbol = xstrndup(*text, length);
	bound->occurrence = OCCURRENCE_ONLY;
	*text += length;
	if (!take(text, '#'))
		return 0;
	bound->occurrence = OCCURRENCE_GLOBAL;
	if (take(text, 'g') || take(text, 'G'))
		return 0;
	if (parse_number(text, &number) || number > INT_MAX)
		return fail(EINVAL, "'#' must be followed by a number or 'g'");
	bound->occurrence = number;
	return 0;
}

/* A file's name may hold spaces and commas: it ends where the next filter begins. */
static size_t file_name_length(const char *text)
{
	size_t length = 0;

	for (;;) {
		const char *next;

		length += strcspn(text + length, SPACES ",");
		next = text + length + strspn(text + length, SPACES ",");
		if (!*next || find_action(next))
			return length;
		length = next - text;
	}
}

static int parse_filter(const char **text, struct filter *filter)
{
	size_t length;
	int err;

	filter->action = find_action(*text);
	if (!filter->action)
		return fail(EINVAL, "expected filter, tracestop, start or stop at '%s'", *text);
	*text += strlen(filter->action->name);
	*text += strspn(*text, SPACES);
	err = parse_bound(text, &filter->start, "the address or symbol");
	if (!err && take(text, '/'))
		err = parse_bound(text, &filter->end, "the size or symbol after '/'");
	if (err || !take(text, '@'))
		return err;
	length = file_name_length(*text);
	if (!length)
		return fail(EINVAL, "the file after '@' is missing");
	filter->file = xstrndup(*text, length);
	*text += length;
	return 0;
}

static int cover_everything(struct resolver *resolver, struct filter *filter)
{
	const struct symbol_table *table;
	int err;

	if (filter->binary) {
		filter->size = filter->binary->stat.st_size;
		return 0;
	}
	err = resolve_table(resolver, NULL, &table);
	if (err || !table->count)
		return err;
	filter->address = table->symbols[0].address;
	filter->size = table->symbols[table->count - 1].address + LAST_FUNCTION_SIZE -
		       filter->address;
	return 0;
}

static int resolve_bound(struct resolver *resolver, const struct filter *filter,
			 const struct bound *bound, struct site *site)
{
	int err = resolve_symbol(resolver, filter->binary, bound->symbol, bound->occurrence, site);

	if (err == -ENOENT && !filter->file)
		return fail(ENOENT, "%s\n  A function of a program needs '@ FILE'.", error_text());
	return err;
}

static int resolve_start(struct resolver *resolver, struct filter *filter)
{
	struct site site;
	int err;

	filter->address = filter->start.number;
	if (!filter->start.symbol)
		return 0;
	if (!strcmp(filter->start.symbol, "*"))
		return cover_everything(resolver, filter);
	err = resolve_bound(resolver, filter, &filter->start, &site);
	if (err)
		return err;
	filter->address = site.address;
	filter->size = filter->action->is_range ? site.symbol->size : 0;
	return 0;
}

static int resolve_end(struct resolver *resolver, struct filter *filter)
{
	struct site site;
	int err;

	if (!filter->end.symbol) {
		filter->size = filter->end.number;
		return 0;
	}
	err = resolve_bound(resolver, filter, &filter->end, &site);
	if (err)
		return err;
	if (site.address + site.symbol->size < filter->address)
		return fail(EINVAL, "'%s' ends before the range starts", filter->end.symbol);
	filter->size = site.address + site.symbol->size - filter->address;
	return 0;
}

static int resolve_filter(struct resolver *resolver, struct filter *filter)
{
	int err = filter->file ? resolve_binary(resolver, filter->file, &filter->binary) : 0;

	if (!err)
		err = resolve_start(resolver, filter);
	if (!err && filter->end.given)
		err = resolve_end(resolver, filter);
	if (err)
		return err;
	if (!filter->binary && filter->start.symbol && !filter->address)
		return fail(EACCES,
			    "the kernel hides its addresses: this needs CAP_SYSLOG and kernel.kptr_restrict below 2");
	if (!filter->binary && filter->address < KERNEL_START)
		return fail(EINVAL, "%#" PRIx64 " is not a kernel address: an offset needs '@ FILE'",
			    filter->address);
	if (!filter->size || !strcmp(filter->action->kernel_name, "start"))
		return fail(EINVAL,
			    "Intel PT filters by ranges only: use 'filter' or 'tracestop', with a symbol or 'START / SIZE'");
	return 0;
}

static void append(char **list, const struct filter *filter, const char *file)
{
	char *old = *list;

	*list = xasprintf("%s%s%s 0x%" PRIx64 "/0x%" PRIx64 "%s%s", old ?: "", old ? "," : "",
			  filter->action->kernel_name, filter->address, filter->size,
			  file ? "@" : "", file ?: "");
	free(old);
}

/*
 * The kernel looks the name up with the event's context locked. On Linux 7.3,
 * following a link in /proc then takes our exec_update_lock, in the reverse of
 * perf's order. That cannot deadlock, as we do not exec, but lockdep reports it.
 */
char *address_filter_file(const char *link)
{
	char *path = realpath(link, NULL);
	struct stat linked, named;

	if (path && !strpbrk(path, " ,\n") && !stat(link, &linked) && !stat(path, &named) &&
	    linked.st_dev == named.st_dev && linked.st_ino == named.st_ino)
		return path;
	free(path);
	return xstrdup(link);
}

static int add_filter(struct address_filters *filters, const struct filter *filter)
{
	char link[32], *path;
	int fd;

	filters->count++;
	if (!filter->binary) {
		filters->in_kernel = true;
		append(&filters->for_kernel, filter, NULL);
		append(&filters->for_decoder, filter, NULL);
		return 0;
	}
	fd = fcntl(filter->binary->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return fail(errno, "cannot keep %s open: %m", filter->binary->path);
	*ARRAY_APPEND(filters->fds, filters->nr_fds) = fd;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	path = address_filter_file(link);
	append(&filters->for_kernel, filter, path);
	free(path);

	/* perf refuses the whole file if a name holds one of its separators. */
	path = xstrdup(filter->binary->path);
	for (char *separator = path; (separator = strpbrk(separator, " ,"));)
		*separator = '_';
	append(&filters->for_decoder, filter, path);
	free(path);
	return 0;
}

int address_filters_add(struct address_filters *filters, const char *expression,
			const struct symbol_scope *scope)
{
	struct resolver *resolver = resolver_new(scope);
	const char *text = expression + strspn(expression, SPACES ",");
	int err;

	do {
		struct filter filter = { 0 };

		err = parse_filter(&text, &filter) ?: resolve_filter(resolver, &filter) ?:
		      add_filter(filters, &filter);
		free(filter.start.symbol);
		free(filter.end.symbol);
		free(filter.file);
		text += strspn(text, SPACES ",");
	} while (!err && *text);
	resolver_free(resolver);
	return err ? fail(-err, "--filter '%s': %s", expression, error_text()) : 0;
}

void address_filters_free(struct address_filters *filters)
{
	for (size_t i = 0; i < filters->nr_fds; i++)
		close(filters->fds[i]);
	free(filters->fds);
	free(filters->for_kernel);
	free(filters->for_decoder);
	*filters = (struct address_filters){ 0 };
}

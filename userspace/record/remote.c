// SPDX-License-Identifier: GPL-2.0
#include "record/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"

#define BLANKS " \t\r"

struct remote {
	int fd, ack_fd;
	const char *event;
	char line[256];
	size_t len;
};

struct remote *remote_new(int fd, int ack_fd, const char *event)
{
	struct remote *remote = xmalloc(sizeof(*remote));

	*remote = (struct remote){ .fd = fd, .ack_fd = ack_fd, .event = event };
	return remote;
}

void remote_free(struct remote *remote)
{
	free(remote);
}

int remote_fd(const struct remote *remote)
{
	return remote->fd;
}

/*
 * The FIFO is opened for reading and writing, so that open(2) does not wait for the other side, and
 * there is no end of file when that side closes.
 */
static int open_fifo(const char *path, int mode __attribute__((unused)))
{
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return fail(errno, "cannot open '%s': %m%s", path,
			    errno == ENOENT ? "; make it with mkfifo" : "");
	if (!fstat(fd, &status) && S_ISFIFO(status.st_mode))
		return fd;
	close(fd);
	return fail(EINVAL, "'%s' is not a FIFO; make one with mkfifo", path);
}

/* The descriptor stays open across exec, as in perf, so that COMMAND can steer its own trace. */
static int take_descriptor(const char *text, int mode)
{
	char *end;
	long fd = strtol(text, &end, 10);
	int flags = end == text || end[strspn(end, BLANKS)] || fd < 0 || fd > INT_MAX ? -1 :
		    fcntl(fd, F_GETFL);

	if (flags < 0 || ((flags & O_ACCMODE) != mode && (flags & O_ACCMODE) != O_RDWR))
		return fail(EBADF, "'%s' is not a descriptor that is open for %s", text,
			    mode == O_RDONLY ? "reading" : "writing");
	return fd;
}

int remote_parse(const char *text, int *fd, int *ack_fd)
{
	char *copy = xstrdup(text + strspn(text, BLANKS)), *ack = copy;
	const char *kind = strsep(&ack, ":"), *control = strsep(&ack, ",");
	int (*take)(const char *name, int mode) = !strcasecmp(kind, "fifo") ? open_fifo :
						  !strcasecmp(kind, "fd") ? take_descriptor : NULL;
	int result = take && control ? take(control, O_RDONLY) :
		     fail(EINVAL, "'%s' is not fifo:CTL[,ACK] or fd:CTL[,ACK]", text);

	*fd = result;
	if (result >= 0 && ack && *ack)
		*ack_fd = result = take(ack + strspn(ack, BLANKS), O_WRONLY);
	free(copy);
	return result < 0 ? result : 0;
}

static bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, 0) > 0;
}

static enum remote_command interpret(struct remote *remote)
{
	static const char *const names[] = {
		[REMOTE_ENABLE] = "enable", [REMOTE_DISABLE] = "disable",
		[REMOTE_SNAPSHOT] = "snapshot", [REMOTE_STOP] = "stop", [REMOTE_PING] = "ping",
		[REMOTE_EVLIST] = "evlist",
	};
	const char *word, *argument;
	char *rest;

	remote->line[remote->len] = '\0';
	remote->len = 0;
	word = strtok_r(remote->line, BLANKS, &rest);
	if (!word)
		return REMOTE_NONE;
	argument = strtok_r(NULL, BLANKS, &rest);
	for (size_t command = REMOTE_ENABLE; command < ARRAY_SIZE(names); command++) {
		if (strcasecmp(word, names[command]) != 0)
			continue;
		if (command > REMOTE_DISABLE || !argument || !strcasecmp(argument, remote->event))
			return command;
		/* perf also acknowledges a command for an unknown event, and does nothing. */
		warning("--control: there is no event '%s', only %s", argument, remote->event);
		return REMOTE_PING;
	}
	warning("--control: '%s' is not enable, disable, snapshot, stop, ping or evlist", word);
	return REMOTE_NONE;
}

/*
 * The descriptor may be blocking, and other processes share its flags, so poll before each byte. As
 * in perf, the last command needs no newline.
 */
enum remote_command remote_read(struct remote *remote)
{
	for (size_t count = 0; count < sizeof(remote->line); count++) {
		char byte = '\0';

		if (!is_ready(remote->fd, POLLIN))
			return interpret(remote);
		if (read(remote->fd, &byte, 1) != 1)
			remote->fd = -1;
		if (!byte || byte == '\n')
			return interpret(remote);
		if (remote->len < sizeof(remote->line) - 1)
			remote->line[remote->len++] = byte;
	}
	return REMOTE_NONE;
}

/* perf sends the NUL too, and programs that read five bytes rely on it. */
void remote_acknowledge(const struct remote *remote)
{
	static const char ack[] = "ack\n";

	if (remote->ack_fd >= 0 && is_ready(remote->ack_fd, POLLOUT) &&
	    write(remote->ack_fd, ack, sizeof(ack)) < 0)
		warning("--control: cannot acknowledge a command: %m");
}

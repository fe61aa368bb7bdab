// SPDX-License-Identifier: GPL-2.0
/*
 * A whole reader: it runs a command, and writes the raw trace of its first thread to a file.
 *
 *	cc -o reader reader.c $(pkg-config --cflags --libs libptcap)
 *	./reader trace.pt ls /
 */
#include <err.h>
#include <errno.h>
#include <libptcap.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN 127

/* The child waits for a byte on *@go, so that its trace can be opened before its exec. */
static pid_t fork_command(char **command, int *go)
{
	int ends[2];
	pid_t child;
	char byte;

	child = pipe(ends) ? -1 : fork();
	if (child < 0)
		err(1, "cannot start a process");
	if (!child) {
		close(ends[1]);
		if (read(ends[0], &byte, 1) != 1)
			_exit(CANNOT_RUN);
		close(ends[0]);
		execvp(command[0], command);
		err(CANNOT_RUN, "cannot run %s", command[0]);
	}
	close(ends[0]);
	*go = ends[1];
	return child;
}

static void report_gaps(const struct ptcap_chunk *chunk, long at)
{
	for (unsigned int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++)
		if (chunk->gap & PTCAP_GAP_BIT(cause))
			warnx("gap by byte %ld: %s", at, ptcap_gap_name(cause));
}

static void write_what_is_new(struct ptcap_trace *trace, FILE *out)
{
	struct ptcap_chunk chunk;

	do {
		errno = -ptcap_read(trace, &chunk);
		if (errno)
			err(1, "cannot read the trace");
		if (fwrite(chunk.data, 1, chunk.size, out) != chunk.size)
			err(1, "cannot write the trace");
		report_gaps(&chunk, ftell(out));
	} while (chunk.size || chunk.gap);
}

int main(int argc, char **argv)
{
	struct ptcap_options options = {
		.size = sizeof(options),
		.flags = PTCAP_OPEN_START_ON_EXEC,
		.buffer_size = 4 << 20,
	};
	struct pollfd ready = { .events = POLLIN };
	struct ptcap_trace *trace;
	int go, status;
	FILE *out;

	if (argc < 3)
		errx(2, "usage: reader FILE COMMAND...");
	options.tid = fork_command(argv + 2, &go);
	trace = ptcap_open(&options);
	if (!trace)
		err(1, "cannot trace; 'ptcap check' says why");
	out = fopen(argv[1], "w");
	if (!out)
		err(1, "cannot write %s", argv[1]);
	if (write(go, "", 1) != 1)
		err(1, "cannot start the command");

	/* The event is readable at each quarter of the buffer, and hangs up when the thread ends. */
	ready.fd = ptcap_fd(trace);
	while (!(ready.revents & POLLHUP)) {
		if (poll(&ready, 1, -1) < 0)
			err(1, "cannot wait for the trace");
		write_what_is_new(trace, out);
	}
	ptcap_close(trace);
	if (fclose(out))
		err(1, "cannot write %s", argv[1]);
	waitpid(options.tid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * usage: from-memory NAME COMMAND...
 * Runs a copy of COMMAND from a memfd. The kernel reports NAME, whatever it holds, as its path.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int program, copy;

	if (argc < 3)
		errx(2, "usage: from-memory NAME COMMAND...");
	program = open(argv[2], O_RDONLY);
	copy = memfd_create(argv[1], 0);
	if (program < 0 || copy < 0 || sendfile(copy, program, NULL, INT_MAX) < 0)
		err(1, "cannot copy %s", argv[2]);
	fexecve(copy, argv + 2, environ);
	err(1, "cannot run the copy");
}

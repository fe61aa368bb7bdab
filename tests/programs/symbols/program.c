// SPDX-License-Identifier: GPL-2.0
/* Calls each of its functions once. Given an argument, it first waits for the end of its input. */
#include <unistd.h>

#include "sample.h"

static void twin(void)
{
}

void in_program(void)
{
	twin();
}

int main(int argc, char **argv)
{
	char byte;

	if (argc > 1 && (write(STDOUT_FILENO, argv[1], 1) < 0 || read(STDIN_FILENO, &byte, 1) < 0))
		return 1;
	in_program();
	call_other_twin();
	in_library();
	return 0;
}

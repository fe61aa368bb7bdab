// SPDX-License-Identifier: GPL-2.0
/* Runs in the guest, and passes its command line to the CPU model. */
#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../mailbox.h"

static const char usage[] =
	"usage: labctl COMMAND\n"
	"\n"
	"  stats                 the model's totals, as JSON\n"
	"  msrs                  each CPU's RTIT MSRs, one JSON object to a line\n"
	"  violations            print the violations so far, and forgive them\n"
	"  misbehave SPEC|none   select faults, such as all:7 or skid+late-pmi\n"
	"  count START-END...    count instructions in these ranges (hex), and all in\n"
	"                        user mode, from zero\n"
	"  count off             stop counting\n"
	"  preset error|stopped  set bits of RTIT_STATUS; join them with +\n"
	"  vmx on|off            enter or leave VMX operation (broadwell)\n"
	"\n"
	"preset and vmx act on every CPU that labctl may run on: choose with taskset.\n";

static void ask(char **words)
{
	static struct mailbox mailbox;
	unsigned int leaf = CONTROL_LEAF;
	size_t used = 0;

	memset(&mailbox, 0, sizeof(mailbox));
	for (char **word = words; *word; word++) {
		used += snprintf(mailbox.text + used, sizeof(mailbox.text) - used, "%s%s",
				 word == words ? "" : "\n", *word);
		if (used >= sizeof(mailbox.text))
			errx(2, "the command is too long");
	}
	asm volatile("cpuid" : "+a"(leaf) : "S"(&mailbox) : "rbx", "rcx", "rdx", "memory");
	if (mailbox.status == MAILBOX_UNANSWERED)
		errx(1, "the CPU model does not answer: run this in the lab's guest");
	if (mailbox.status == MAILBOX_REFUSED)
		errx(2, "%.*s", (int)strcspn(mailbox.text, "\n"), mailbox.text);
	fputs(mailbox.text, stdout);
}

static void ask_on_each_cpu(char **words)
{
	cpu_set_t allowed, one;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one))
			err(1, "cannot move to CPU %d", cpu);
		ask(words);
	}
}

int main(int argc, char **argv)
{
	if (argc < 2 || !strcmp(argv[1], "--help")) {
		fputs(usage, argc < 2 ? stderr : stdout);
		return argc < 2 ? 2 : 0;
	}
	if (!strcmp(argv[1], "preset") || !strcmp(argv[1], "vmx"))
		ask_on_each_cpu(argv + 1);
	else
		ask(argv + 1);
	return 0;
}

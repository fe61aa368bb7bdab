/* SPDX-License-Identifier: GPL-2.0 */
/* How labctl talks to the model: CPUID with this leaf, and the address of a mailbox in RSI. */
#ifndef MODEL_MAILBOX_H
#define MODEL_MAILBOX_H

#include <stdint.h>

#define CONTROL_LEAF 0x4c414221

enum mailbox_status {
	MAILBOX_UNANSWERED,
	MAILBOX_DONE,
	MAILBOX_REFUSED,
};

/* Every page of it must be present and written to: the model cannot take a page fault. */
struct mailbox {
	uint32_t status;
	char text[192 << 10];	/* the command's words, one to a line; then the answer */
};

#endif

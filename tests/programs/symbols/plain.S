/* SPDX-License-Identifier: GPL-2.0 */
/* A function that assembles for 32 and for 64 bits, and a relocation in the text beside it. */
	.text
	.globl plain
	.type plain, @function
plain:
	ret
	.size plain, . - plain
	.dc.a plain

	.section .note.GNU-stack, "", @progbits

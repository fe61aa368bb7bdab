// SPDX-License-Identifier: GPL-2.0
/* Jumps to offset 0x100 of a code segment whose base is 0x10000000, and back to 64-bit code. */
#include <asm/ldt.h>
#include <err.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BASE		0x10000000
#define OFFSET		0x100
#define LDT_SELECTOR	0x7

int main(void)
{
	/* This is "ljmp $0x33, $BASE". */
	static const uint8_t far_jump[] = { 0xea, 0, 0, 0, BASE >> 24, 0x33, 0 };
	/* The registers' upper halves may be gone by then, so the code at BASE makes exit(0). */
	static const uint8_t back[] = { 0xb8, SYS_exit, 0, 0, 0, 0x31, 0xff, 0x0f, 0x05 };
	static const uint32_t target[] = { OFFSET, LDT_SELECTOR };
	const struct user_desc segment = { .base_addr = BASE, .limit = 0xfff, .seg_32bit = 1,
					   .contents = MODIFY_LDT_CONTENTS_CODE, .useable = 1 };
	uint8_t *code = mmap((void *)BASE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED || syscall(SYS_modify_ldt, 1, &segment, sizeof(segment)))
		err(1, "cannot make the segment");
	memcpy(code, back, sizeof(back));
	memcpy(code + OFFSET, far_jump, sizeof(far_jump));
	asm volatile("ljmpl *%0" : : "m"(target) : "memory");
	return 1;
}

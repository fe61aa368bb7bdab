/* SPDX-License-Identifier: GPL-2.0 */
/* Functions for the search for exits. A label NAME_N marks each return that it must find in NAME. */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH push %rbx; .cfi_def_cfa_offset 16
#define POP .cfi_remember_state; pop %rbx; .cfi_def_cfa_offset 8

	.text
FUNCTION(two_returns)
	test %edi, %edi
	jz 1f
two_returns_1:
	ret
1:	mov $0xc3c3c3c3, %eax
two_returns_2:
	rep ret
END(two_returns)

FUNCTION(tail_calls)
	test %edi, %edi
	jz .Lnameless
tail_calls_1:
	ret
END(tail_calls)

.Lnameless:
	.cfi_startproc
	inc %eax
tail_calls_2:
	ret
	.cfi_endproc

FUNCTION(runs_on)
	inc %eax
END(runs_on)

FUNCTION(run_into)
	inc %eax
runs_on_1:
	ret
END(run_into)

/* The return of the next function is none of this one's. */
FUNCTION(never_returns)
	PUSH
	call two_returns
END(never_returns)

FUNCTION(switches)
	PUSH
	mov (%rsi), %rax
	call two_returns
	jmp *%rax
	.p2align 4
	POP
switches_1:
	ret
	.cfi_restore_state
	xor %eax, %eax
	POP
switches_2:
	ret
END(switches)

FUNCTION(loops_to_entry)
	dec %edi
	jnz loops_to_entry
loops_to_entry_1:
	ret
END(loops_to_entry)

/* The search must give up on each of the rest. */
FUNCTION(jumps_anywhere)
	jmp *%rdi
END(jumps_anywhere)

FUNCTION(undescribed_epilogue)
	PUSH
	pop %rbx
	jmp *%rdi
END(undescribed_epilogue)

FUNCTION(ends_in_library)
	jmp getpid@plt
END(ends_in_library)

FUNCTION(holds_data)
	jmp 1f
	.byte 0xc3
1:	ret
END(holds_data)

FUNCTION(overlaps)
	jz 1f
	.byte 0xb0
1:	ret
	ret
END(overlaps)

FUNCTION(retpoline)
	call 2f
1:	pause
	jmp 1b
2:	mov %rdi, (%rsp)
	ret
END(retpoline)

FUNCTION(pushes_its_target)
	PUSH
	ret
END(pushes_its_target)

/* The kernel can probe neither of the first two instructions. */
FUNCTION(begins_badly)
	lock incl (%rdi)
	vpbroadcastb %esi, %zmm16
begins_badly_1:
	ret
END(begins_badly)

/* The kernel takes the opcode of VPOR for that of a jump. */
FUNCTION(only_vectors)
1:	.rept 16
	vpor %ymm1, %ymm0, %ymm0
	.endr
	vzeroupper
	loop 1b
	ret
END(only_vectors)

	.section .note.GNU-stack, "", @progbits

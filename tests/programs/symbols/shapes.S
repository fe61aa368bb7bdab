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
	nop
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
	loop 1b
	ret
END(only_vectors)

/*
 * The rest is for place_check(). It must clear each label that begins with "yes_",
 * and refuse each that begins with "no_".
 */
FUNCTION(kinds)
yes_endbr:	endbr64
yes_nop:	nop
yes_relative:	mov two_returns(%rip), %eax
yes_tls:	mov %fs:0x28, %rax
yes_sse:	pxor %xmm0, %xmm0
yes_branch:	jz 1f
1:
no_vex:		vpor %ymm1, %ymm0, %ymm0
no_evex:	vpbroadcastb %esi, %zmm16
no_lock:	lock incl (%rdi)
no_nop5:	.byte 0x0f, 0x1f, 0x44, 0, 0
no_pushf:	pushf
no_popf:	popf
no_string:	rep movsb
no_syscall:	syscall
no_xbegin:	xbegin 1f
1:
no_xchg_r8:	.byte 0x49, 0x90
no_call:	call two_returns
no_call_far:	call *%rax
no_segment:	mov %eax, %ss
no_notrack:	notrack jmp *%rax
END(kinds)

FUNCTION(middles)
	.byte 0xb8
no_operand:	.long 0x90909090
	jz 1f
yes_prefix:	.byte 0x48
1:
no_overlapped:	mov %eax, %ebx
	ret
END(middles)

FUNCTION(cases)
	PUSH
	jmp *%rdi
yes_case:	xor %eax, %eax
	POP
yes_case_returns:	ret
no_after_frame:	nop
END(cases)

FUNCTION(table_in_frame)
	PUSH
	mov no_table(%rip), %eax
	jmp yes_past_table
no_table:	.long 0x90909090
yes_past_table:	pop %rbx
	ret
END(table_in_frame)

FUNCTION(text_after_call)
	call yes_past_text
no_text:	.ascii "PQ"
yes_past_text:	pop %rax
	ret
END(text_after_call)

/* As in glibc's setcontext(), the unwind table ends before the symbol does. */
FUNCTION(short_table)
	nop
	.cfi_endproc
yes_past_fde:	ret
	.size short_table, . - short_table

/* The symbol begins inside an instruction of the function that the unwind table describes. */
	.cfi_startproc
no_disputed:	nop
	.byte 0xb8
	.globl misplaced
	.type misplaced, @function
misplaced:
no_misplaced:	.long 0x90909090
	ret
END(misplaced)

/* The table of a signal's trampoline begins in the padding before it. */
	.byte 0x0f, 0x1f, 0x40
	.cfi_startproc
	.cfi_signal_frame
no_padding:	.byte 0
	mov $15, %rax
	syscall
	.cfi_endproc

no_function:	nop
	ret

	.globl BORINGSSL_bcm_text_start, BORINGSSL_bcm_text_end
BORINGSSL_bcm_text_start:
FUNCTION(checked)
no_checked:	ret
END(checked)
BORINGSSL_bcm_text_end:
FUNCTION(unchecked)
yes_unchecked:	ret
END(unchecked)

	.section .note.GNU-stack, "", @progbits

/* The first use of a jump of jump.c's arrives here, with its link in
 * %r11. It goes on to the function that bind_link finds, with its arguments as they were. No
 * function of the runtime takes a floating-point argument. */
#if defined(__x86_64__)
    .text
    .globl bind_and_jump
    .hidden bind_and_jump
    .type bind_and_jump, %function
bind_and_jump:
    .cfi_startproc
    endbr64
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    movq %r11, %rdi
    call bind_link
    movq %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size bind_and_jump, . - bind_and_jump
#endif

.section .note.GNU-stack, "", %progbits

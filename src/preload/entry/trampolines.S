/* dlsym and dlopen read their caller's address, for RTLD_NEXT, RTLD_DEFAULT and RUNPATH. So their
 * stand-ins must leave by a true jump, which C cannot promise. Each asks a function of lookup.c,
 * giving it the caller's address too, and gets a pair back: where to jump with the arguments as
 * they were, or null and the result to return. */

.macro stand_in name, route
    .text
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    movq (%rsp), %rdx
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    call \route
    movq (%rsp), %rdi
    movq 8(%rsp), %rsi
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    testq %rax, %rax
    jz 1f
    jmp *%rax
1:  movq %rdx, %rax
    ret
#elif defined(__aarch64__)
    hint #34 /* bti c */
    stp x29, x30, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    stp x0, x1, [sp, #16]
    mov x2, x30
    bl \route
    mov x16, x0
    mov x17, x1
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_adjust_cfa_offset -32
    .cfi_restore x29
    .cfi_restore x30
    cbz x16, 1f
    br x16
1:  mov x0, x17
    ret
#else
#error "cumemtrace runs on x86-64 and aarch64"
#endif
    .cfi_endproc
    .size \name, . - \name
.endm

stand_in dlsym, route_dlsym
stand_in dlopen, route_dlopen

.section .note.GNU-stack, "", %progbits

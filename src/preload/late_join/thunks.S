/* The code that patched slots lead to. It passes on arguments that it knows nothing about. */
#include "preload/late_join/patches.h"

    .text
    .globl patch_thunks, dlsym_watcher
    .hidden patch_thunks, dlsym_watcher
    .p2align 4

#ifdef __x86_64__

patch_thunks:
    .cfi_startproc
    .set row, 0
.rept MOST_PATCHES
    endbr64
    mov $row, %r11d
    jmp forward
    .balign THUNK_SIZE
    .set row, row + 1
.endr
    .cfi_endproc

    .type forward, %function
forward:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $16, %rsp
.irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register
.endr
    mov %r11, %rdi
    call patch_choose
    mov %rdx, -8(%rbp)
.irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
.endr
.irp offset, 72, 64, 56, 48, 40, 32, 24, 16
    push \offset(%rbp)
.endr
    call *%rax
    cmpq $0, -8(%rbp)
    je 1f
    mov %rax, -16(%rbp)
    call gate_leave
    mov -16(%rbp), %rax
1:  leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size forward, . - forward

/* dlsym reads its caller's address, so it is reached by a jump. */
dlsym_watcher:
    .cfi_startproc
    endbr64
.irp register, rdi, rsi, rax
    push %\register
    .cfi_adjust_cfa_offset 8
.endr
    call frameworks_before_dlsym
.irp register, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
.endr
    jmp *%rax
    .cfi_endproc

#else

/* No slot is patched on other processors. */
patch_thunks:
dlsym_watcher:
    .long 0

#endif

.section .note.GNU-stack, "", %progbits

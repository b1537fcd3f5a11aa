/* The code that is copied into the target process. A held thread calls its start, which starts a
 * thread and returns. That thread loads the tracer and hands it the request. So all that can wait
 * for a lock happens on a thread of our own, while the program runs. */
#ifdef __x86_64__

#include "cli/attach/stub_layout.h"

#define DATA(offset) (.Lstart + STUB_CODE_SIZE + offset)(%rip)
#define FUNCTION(index) *DATA(STUB_FUNCTIONS + 8 * index)
#define ERRNO_LOCATION FUNCTION(0)
#define PTHREAD_CREATE FUNCTION(1)
#define PTHREAD_DETACH FUNCTION(2)
#define REGISTER_ATFORK FUNCTION(3)
#define DLOPEN FUNCTION(4)
#define DLSYM FUNCTION(5)
#define DLERROR FUNCTION(6)

#define RTLD_NOW 2
#define SYS_NANOSLEEP 35
/* A constructor that forks holds the loader's lock, so neither side waits for the other for long. */
#define PATIENCE_MS 2000

    .section .rodata
    .globl stub_code, stub_code_end
    .hidden stub_code, stub_code_end
stub_code:
.Lstart:
    push %rbx
    push %r12
    push %rax
    call ERRNO_LOCATION
    mov %rax, %rbx
    mov (%rax), %r12d
    lea DATA(STUB_THREAD), %rdi
    xor %esi, %esi
    lea .Lserve(%rip), %rdx
    xor %ecx, %ecx
    movl $1, DATA(STUB_IS_BUSY)
    call PTHREAD_CREATE
    test %eax, %eax
    jz 1f
    mov %eax, DATA(STUB_START_ERROR)
    movl $0, DATA(STUB_IS_BUSY)
1:  mov %r12d, (%rbx)
    pop %rax
    pop %r12
    pop %rbx
    ret

.Lserve:
    push %rbx
    mov DATA(STUB_THREAD), %rdi
    call PTHREAD_DETACH
    cmpl $0, DATA(STUB_HAS_FORK_HANDLERS)
    jne 1f
    movl $1, DATA(STUB_HAS_FORK_HANDLERS)
    lea .Lbefore_fork(%rip), %rdi
    lea .Lafter_fork(%rip), %rsi
    lea .Lin_child(%rip), %rdx
    xor %ecx, %ecx
    call REGISTER_ATFORK
1:  lock orl $1, DATA(STUB_HOLDS_FORKS)
    mov $PATIENCE_MS, %ebx
2:  cmpl $0, DATA(STUB_FORKS)
    jle 3f
    call .Lpause
    dec %ebx
    jnz 2b
3:  lea DATA(STUB_LIBRARY), %rdi
    mov $RTLD_NOW, %esi
    call DLOPEN
    test %rax, %rax
    jz .Lfail
    mov %rax, %rdi
    lea .Lentry(%rip), %rsi
    call DLSYM
    test %rax, %rax
    jz .Lfail
    lea DATA(STUB_REQUEST), %rdi
    call *%rax
.Lfinish:
    movl $0, DATA(STUB_HOLDS_FORKS)
    movl $0, DATA(STUB_IS_BUSY)
    xor %eax, %eax
    pop %rbx
    ret

/* The loader's message becomes the answer, which was all zeros. */
.Lfail:
    call DLERROR
    test %rax, %rax
    jz .Lfinish
    lea DATA(STUB_ANSWER), %rdi
    xor %ecx, %ecx
1:  mov (%rax, %rcx), %dl
    test %dl, %dl
    jz .Lfinish
    mov %dl, (%rdi, %rcx)
    inc %ecx
    cmp $STUB_ANSWER_SIZE - 1, %ecx
    jb 1b
    jmp .Lfinish

.Lbefore_fork:
    mov $PATIENCE_MS, %edx
1:  lock incl DATA(STUB_FORKS)
    cmpl $0, DATA(STUB_HOLDS_FORKS)
    je 2f
    dec %edx
    jz 2f
    lock decl DATA(STUB_FORKS)
    call .Lpause
    jmp 1b
2:  ret

.Lafter_fork:
    lock decl DATA(STUB_FORKS)
    ret

.Lin_child:
    movl $0, DATA(STUB_FORKS)
    movl $0, DATA(STUB_HOLDS_FORKS)
    movl $0, DATA(STUB_IS_BUSY)
    ret

/* This keeps errno, rbx and rdx. */
.Lpause:
    lea .Lmillisecond(%rip), %rdi
    xor %esi, %esi
    mov $SYS_NANOSLEEP, %eax
    syscall
    ret

.Lmillisecond:
    .quad 0, 1000000
.Lentry:
    .asciz "cumemtrace_serve_request"
stub_code_end:

#endif

.section .note.GNU-stack, "", %progbits

/* Go's runtime ends a process with a raw system call, after which its recording would look like
 * that of a killed one. So the function that makes the call is overwritten with a jump to _exit. */
#ifdef __x86_64__

#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/loader.h"

#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024
};

/* runtime.exit is the same in every version: mov edi, [rsp+8]; mov eax, 231; syscall; ret. */
static const uint8_t runtime_exit[] = {0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7,
                                       0,    0,    0,    0x0f, 0x05, 0xc3};

/* A goroutine's stack is too small for C, so the first thread to exit takes this one. */
__attribute__((used)) static char *go_exit_stack;

/* Go's signal handlers do not expect this stack. */
__attribute__((used)) static void go_exit_in_c(int status)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    _exit(status);
}

/* A thread that comes second pauses until the first has ended the process. */
__attribute__((naked)) static void go_exit(void)
{
    __asm__("    movl 8(%rsp), %edi\n"
            "    xorl %eax, %eax\n"
            "    xchgq %rax, go_exit_stack(%rip)\n"
            "    testq %rax, %rax\n"
            "    jz 1f\n"
            "    movq %rax, %rsp\n"
            "    call go_exit_in_c\n"
            "1:  movl $34, %eax\n"
            "    syscall\n"
            "    jmp 1b\n");
}

/* Returns null unless the program has that code exactly once. */
static uint8_t *find_runtime_exit(void)
{
    struct dl_phdr_info program;
    uint8_t *found = NULL;
    if (!loader_find(getauxval(AT_ENTRY), &program))
        return NULL;
    for (size_t i = 0; i < program.dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program.dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_X))
            continue;
        uint8_t *at = (uint8_t *)(program.dlpi_addr + segment->p_vaddr);
        const uint8_t *end = at + segment->p_filesz;
        for (; (at = memmem(at, (size_t)(end - at), runtime_exit, sizeof runtime_exit)); at++) {
            if (found)
                return NULL;
            found = at;
        }
    }
    return found;
}

/* The pages stay executable throughout, since other threads run the code around this. */
static void redirect_go_exit(void)
{
    uint8_t *code = tracer.writer.header->flags & REC_GO ? find_runtime_exit() : NULL;
    if (!code)
        return;
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    uint8_t *page = code - (uintptr_t)code % (uintptr_t)getpagesize();
    size_t size = (size_t)(code - page) + sizeof runtime_exit;
    if (stack == MAP_FAILED || mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return;
    go_exit_stack = stack + STACK_SIZE;
    const struct __attribute__((packed)) {
        uint8_t move_to_rax[2];
        void (*target)(void);
        uint8_t jump_to_rax[2];
    } jump = {{0x48, 0xb8}, go_exit, {0xff, 0xe0}};
    _Static_assert(sizeof jump == sizeof runtime_exit, "The jump takes the function's place.");
    memcpy(code, &jump, sizeof jump);
    mprotect(page, size, PROT_READ | PROT_EXEC);
}
ON_EVENT(TRACER_STARTED, redirect_go_exit);

#endif

/* DISPATCH(symbol, parameter types...) exports the function real_SYMBOL. As in NVIDIA's driver, the
 * export only calls it through a writable slot, which a tool that joins late can replace. The code
 * has the shape of driver 595's, but never finds that the driver has shut down. */
#ifndef CUDASIM_DISPATCH_H
#define CUDASIM_DISPATCH_H

#include "sim/signature.h"

#ifdef __x86_64__
static const int shut_down_mark;
#define DISPATCH(symbol, ...)                                                    \
    static __typeof__(real_##symbol) *slot_##symbol = real_##symbol;             \
    __attribute__((naked, no_stack_protector)) SIM_EXPORT cu_status symbol(void) \
    {                                                                            \
        __asm__("cmpl $0x321cba00, %1; je 1f\n"                                  \
                "push %%rbp; .cfi_def_cfa_offset 16; .cfi_offset 6, -16\n"       \
                "mov %%rsp, %%rbp; .cfi_def_cfa_register 6\n"                    \
                ".if %c2; .irp at, 72, 64, 56, 48, 40, 32, 24, 16\n"             \
                "pushq \\at(%%rbp); .endr; .endif\n"                             \
                "call *%0; leave; .cfi_def_cfa 7, 8; ret\n"                      \
                "1: mov $4, %%eax; ret"                                          \
                : "+m"(slot_##symbol)                                            \
                : "m"(shut_down_mark), "i"(HAS_STACK_ARGUMENTS(__VA_ARGS__)));   \
    }
#define HAS_STACK_ARGUMENTS(...)                                    \
    (SIM_PICK(__VA_ARGS__, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, ) || \
     sizeof(struct {MEMBERS(__VA_ARGS__)}) > 6 * sizeof(void *))
#else
#define DISPATCH(symbol, ...) \
    SIM_EXPORT __typeof__(real_##symbol) symbol __attribute__((alias("real_" #symbol)));
#endif

#endif

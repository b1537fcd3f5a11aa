/* Built twice. Both builds have the same code at the same offsets, and differ in a frame's size. */
#include "probe.h"

void plugin_call(void (*function)(void))
{
    char room[ROOM];
    function();
    __asm__ volatile("" : : "r"(room) : "memory");
}

unsigned plugin_take(void)
{
    volatile unsigned stack = probe_take();
    return stack;
}

__attribute__((destructor)) static void leave(void)
{
    plugin_call(probe_check);
}

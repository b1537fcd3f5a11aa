/* Waits for a letter on a stack of the kind that its argument names. Then it checks that the memory
 * next to that stack is as it was. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    NEIGHBOUR_SIZE = 64 * 1024,
    STACK_SIZE = 32 * 1024,
    ROOM_LEFT = 1024,
    PATTERN = 0x5a
};

static char *neighbour, *stack, letter;

static void wait_for_letter(void)
{
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &letter, 1) != 1)
        _exit(2);
}

static void wait_below(size_t size)
{
    volatile char filler[size];
    filler[0] = 0;
    wait_for_letter();
    (void)filler[0];
}

static void wait_near_the_end(void)
{
    wait_below((size_t)((char *)__builtin_frame_address(0) - stack) - ROOM_LEFT);
}

static void *on_thread(void *unused)
{
    wait_near_the_end();
    return unused;
}

static void use_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_create(&thread, &attributes, on_thread, NULL);
    pthread_join(thread, NULL);
}

static void *on_fibers_thread(void *unused)
{
    ucontext_t scheduler, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, wait_near_the_end, 0);
    swapcontext(&scheduler, &fiber);
    return unused;
}

int main(int argc, char **argv)
{
    neighbour = memset(malloc(NEIGHBOUR_SIZE + STACK_SIZE), PATTERN, NEIGHBOUR_SIZE);
    stack = neighbour + NEIGHBOUR_SIZE;
    const char *kind = argv[argc - 1];
    if (strcmp(kind, "thread") == 0) {
        use_thread();
    } else if (strcmp(kind, "fiber") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, on_fibers_thread, NULL);
        pthread_join(thread, NULL);
    } else {
        wait_below(1 << 20); /* The main stack then ends just below the wait. */
    }
    for (size_t i = 0; i < NEIGHBOUR_SIZE; i++)
        if (neighbour[i] != PATTERN) {
            puts("overwritten");
            return 1;
        }
    return letter != 'x';
}

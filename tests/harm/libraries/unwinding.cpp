// A C++ plugin that unwinds its stack in both ways, in a host that has no C++ runtime of its own.
#include "harm.h"

struct Buffer {
    void *data = allocate(64);
    ~Buffer()
    {
        OK(cudaFree(data));
        puts("unwound");
    }
};

static void *leave(void *)
{
    Buffer buffer;
    pthread_exit(nullptr);
}

extern "C" void run(size_t size)
{
    allocate(size);
    try {
        Buffer buffer;
        throw 1;
    } catch (int) {
        puts("caught");
    }
    OK(pthread_join(start_thread(leave, nullptr), nullptr));
}

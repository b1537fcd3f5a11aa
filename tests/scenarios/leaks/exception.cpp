// An exception passes a raw pointer's free. The buffer that has an owner is freed.
#include "check.h"
#include <cuda_runtime_api.h>

struct Owner {
    void *data;
    Owner()
    {
        OK(cudaMalloc(&data, 100));
    }
    ~Owner()
    {
        OK(cudaFree(data));
    }
};

static void load(bool corrupt)
{
    Owner owned;
    void *staging;
    OK(cudaMallocHost(&staging, 4096)); // expect: leak resource=pinned count=1 bytes=4096
    if (corrupt)
        throw 1;
    OK(cudaFreeHost(staging));
}

int main()
{
    for (int file = 0; file < 3; file++) {
        try {
            load(file == 1);
        } catch (int) {
        }
    }
}

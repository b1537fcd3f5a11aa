// An object that owns a buffer is passed by value, so two destructors free it.
// says: copied
#include "check.h"
#include <cuda_runtime_api.h>

struct Batch {
    void *data;
    Batch()
    {
        OK(cudaMalloc(&data, 4096)); // at: made
    }
    ~Batch()
    {
        // at: freed
        // expect: double-free resource=device count=1 bytes=4096 site.function~~Batch
        // also: history=alloc@made,free@freed,free@freed
        cudaFree(data);
    }
};

static void train(Batch)
{
}

int main()
{
    Batch batch;
    train(batch);
}

// A batch owns its buffer but can be copied, so two destructors free the same pointer.
// The fix: delete the copy constructor, and pass the batch by reference.
#include <cuda_runtime.h>

struct Batch {
    float *samples;
    explicit Batch(size_t count)
    {
        cudaMallocHost(&samples, count * sizeof(float));
    }
    ~Batch()
    {
        cudaFreeHost(samples);
    }
};

static void augment(Batch batch)
{
    batch.samples[0] = 1;
}

int main()
{
    Batch batch(1024);
    augment(batch);
}

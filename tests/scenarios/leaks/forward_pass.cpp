// A forward pass takes managed memory for each layer's output and never frees it. The same line
// is reached from training and from evaluation, which makes two findings.
#include "check.h"
#include <cuda_runtime_api.h>

struct Layer {
    size_t width;

    float *forward(size_t batch) const
    {
        void *output;
        // expect: leak resource=managed count=30 bytes=179200 via=train
        // also: site.function~Layer::forward
        // expect: leak resource=managed count=3 bytes=2240 via=evaluate
        OK(cudaMallocManaged(&output, batch * width * sizeof(float), cudaMemAttachGlobal));
        return static_cast<float *>(output);
    }
};

static void predict(size_t batch)
{
    static const Layer layers[] = {{64}, {66}, {10}};
    for (const Layer &layer : layers)
        layer.forward(batch);
}

int main()
{
    for (int step = 0; step < 10; step++)
        predict(32); // at: train
    predict(4);      // at: evaluate
}

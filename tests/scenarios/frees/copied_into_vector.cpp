// A vector copies an owner of pinned memory. The blame is the user's, not the C++ library's.
#include "check.h"
#include <cuda_runtime_api.h>
#include <vector>

struct Frame {
    void *pixels;
    Frame()
    {
        OK(cudaMallocHost(&pixels, 640)); // at: made
    }
    ~Frame()
    {
        // at: freed
        // expect: double-free resource=pinned count=1 history=alloc@made,free@freed,free@freed
        cudaFreeHost(pixels);
    }
};

int main()
{
    std::vector<Frame> frames;
    frames.push_back(Frame());
}

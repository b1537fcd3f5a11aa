#include <cuda_runtime_api.h>
#include <vector>

class Arena
{
    std::vector<void *> blocks_;
    size_t used_ = 0;
    static constexpr size_t kBlock = 1 << 20;

  public:
    void *alloc(size_t n)
    {
        if (blocks_.empty() || used_ + n > kBlock) {
            cudaMalloc(&blocks_.emplace_back(), kBlock);
            used_ = 0;
        }
        used_ += n;
        return static_cast<char *>(blocks_.back()) + used_ - n;
    }
    void reset()
    {
        for (void *b : blocks_)
            cudaFree(b);
        blocks_.clear();
    }
    ~Arena()
    {
        reset();
    }
};

int main()
{
    Arena perFrame;
    for (int frame = 0; frame < 400; ++frame) {
        cudaMemset(perFrame.alloc(49152), 0, 49152);
        cudaMemset(perFrame.alloc(16384), 0, 16384);
        cudaDeviceSynchronize();
    }
}

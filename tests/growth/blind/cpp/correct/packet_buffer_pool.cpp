// Handles bursts of packets with a pool of device buffers in power-of-two size classes. Buffers
// return to the pool after each burst, and a burst has at most 24 packets.
#include <cuda_runtime.h>

#include <cstdlib>
#include <map>
#include <random>
#include <vector>

struct Block {
    void *data;
    size_t size;
};

class Pool
{
  public:
    Block take(size_t wanted)
    {
        Block block{nullptr, 1024};
        while (block.size < wanted)
            block.size *= 2;
        auto &spare = free_[block.size];
        if (!spare.empty()) {
            block.data = spare.back();
            spare.pop_back();
        } else if (cudaMalloc(&block.data, block.size) != cudaSuccess) {
            std::abort();
        }
        return block;
    }
    void give(const Block &block)
    {
        free_[block.size].push_back(block.data);
    }
    ~Pool()
    {
        for (auto &entry : free_)
            for (void *data : entry.second)
                cudaFree(data);
    }

  private:
    std::map<size_t, std::vector<void *>> free_;
};

int main()
{
    Pool pool;
    std::mt19937 rng(77);
    std::vector<char> wire(65536);
    for (int burst = 0; burst < 350; ++burst) {
        std::vector<Block> held(1 + rng() % 24);
        for (Block &block : held) {
            const size_t length = 64 + rng() % 60000;
            block = pool.take(length);
            cudaMemcpy(block.data, wire.data(), length, cudaMemcpyHostToDevice);
        }
        for (const Block &block : held)
            pool.give(block);
    }
    return 0;
}

// A hand-written arena. CUDA sees one allocation, which is freed; the three cumemtrace_pool_ calls
// show the blocks inside it. The bug: an empty request returns early and keeps its scratch block.
#include <cuda_runtime.h>
#include <cumemtrace.h>

#include <vector>

class Arena
{
  public:
    static constexpr size_t block_size = 64 << 10;

    explicit Arena(size_t blocks)
    {
        cudaMalloc(&segment, blocks * block_size);
        for (size_t i = 0; i < blocks; i++)
            spare.push_back(segment + i * block_size);
    }
    Arena(const Arena &) = delete;
    ~Arena()
    {
        cumemtrace_pool_destroy("arena");
        cudaFree(segment);
    }

    char *take()
    {
        char *block = spare.back();
        spare.pop_back();
        cumemtrace_pool_alloc("arena", block, block_size);
        return block;
    }

    void give(char *block)
    {
        cumemtrace_pool_free("arena", block);
        spare.push_back(block);
    }

  private:
    char *segment = nullptr;
    std::vector<char *> spare;
};

static void serve(Arena &arena, size_t length)
{
    char *scratch = arena.take();
    if (length == 0)
        return;
    cudaMemset(scratch, 0, length);
    arena.give(scratch);
}

int main()
{
    Arena arena(64);
    for (size_t request = 0; request < 100; request++)
        serve(arena, request % 10);
}

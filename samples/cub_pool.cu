// CUB's caching allocator, with the three cumemtrace_pool_ calls around it. Without them, cached
// memory looks like a leak of whoever asked for it first. The bug: `keys` is never given back.
#include <cub/util_allocator.cuh>
#include <cumemtrace.h>

struct Pool {
    cub::CachingDeviceAllocator cache;

    ~Pool()
    {
        cumemtrace_pool_destroy("cub");
    }

    void *take(size_t size)
    {
        void *block = nullptr;
        if (cache.DeviceAllocate(&block, size) == cudaSuccess)
            cumemtrace_pool_alloc("cub", block, size);
        return block;
    }

    void give(void *block)
    {
        cumemtrace_pool_free("cub", block);
        cache.DeviceFree(block);
    }
};

static void sort_batch(Pool &pool, size_t count)
{
    void *scratch = pool.take(count * sizeof(int));
    void *keys = pool.take(count * sizeof(int));
    cudaMemset(keys, 0, count * sizeof(int));
    pool.give(scratch);
}

int main()
{
    Pool pool;
    for (int batch = 0; batch < 20; batch++)
        sort_batch(pool, 1000);
}

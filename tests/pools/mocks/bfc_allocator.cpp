// The allocator of JAX and TensorFlow, declared as they declare it, over a toy arena.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <thread>

#ifdef NO_STATISTICS
#define GetStats Renamed
#endif

namespace tsl
{
struct AllocationAttributes {
};

struct AllocatorStats {
#ifdef OTHER_STATISTICS
    long added_later = 0;
#endif
    long num_allocs = 0, bytes_in_use = 0, peak_bytes_in_use = 0, largest_alloc_size = 0;
    std::optional<long> bytes_limit;
};

struct Allocator {
    virtual ~Allocator() = default;
#ifdef MOVED_SLOTS
    virtual void AddedLater()
    {
        abort();
    }
#endif
    virtual void *AllocateRaw(size_t, size_t, const AllocationAttributes &) = 0;
    virtual void DeallocateRaw(void *) = 0;
    virtual size_t AllocatedSize(const void *) const = 0;
    virtual std::optional<AllocatorStats> GetStats() = 0;
};

struct BFCAllocator : Allocator {
    static constexpr size_t chunk = 4096, chunks = 256;
    explicit BFCAllocator(bool is_on_gpu);
    void *AllocateRaw(size_t, size_t, const AllocationAttributes &) override;
    void DeallocateRaw(void *) override;
    size_t AllocatedSize(const void *) const override;
    std::optional<AllocatorStats> GetStats() override;
    bool is_on_gpu, is_taken[chunks] = {};
    char *arena = nullptr;
};

BFCAllocator::BFCAllocator(bool on_gpu) : is_on_gpu(on_gpu)
{
}

void *BFCAllocator::AllocateRaw(size_t, size_t size, const AllocationAttributes &)
{
    if (!arena && is_on_gpu)
        cudaMalloc(reinterpret_cast<void **>(&arena), chunk * chunks);
    else if (!arena)
        arena = static_cast<char *>(malloc(chunk * chunks));
    for (size_t i = 0; size <= chunk && i < chunks; i++)
        if (!is_taken[i]) {
            is_taken[i] = true;
            return arena + i * chunk;
        }
    return nullptr;
}

void BFCAllocator::DeallocateRaw(void *block)
{
    is_taken[(static_cast<char *>(block) - arena) / chunk] = false;
}

size_t BFCAllocator::AllocatedSize(const void *) const
{
    return chunk;
}

std::optional<AllocatorStats> BFCAllocator::GetStats()
{
    AllocatorStats stats;
    stats.num_allocs = std::count(is_taken, is_taken + chunks, true);
    stats.bytes_in_use = stats.peak_bytes_in_use = stats.num_allocs * long{chunk};
    stats.largest_alloc_size = chunk;
    stats.bytes_limit = chunk * chunks;
    return stats;
}
} // namespace tsl

namespace tensorflow
{
struct GPUBFCAllocator : tsl::BFCAllocator {
    GPUBFCAllocator() : BFCAllocator(true)
    {
    }
};
} // namespace tensorflow

static tsl::Allocator *const on_gpu = new tensorflow::GPUBFCAllocator;
static tsl::Allocator *const on_cpu = new tsl::BFCAllocator(false);

// A compiled function with three results.
static void *execute(void *results)
{
    for (int i = 0; i < 3; i++)
        static_cast<void **>(results)[i] = on_gpu->AllocateRaw(64, 100, {});
    return nullptr;
}

#ifndef MAJOR
#define MAJOR 0
#endif

static struct Api {
    size_t size = sizeof(Api);
    void *unused[3];
    int major = MAJOR, minor = 58;
    void *earlier[55];
    void *(*volatile execute)(void *) = ::execute;
} api;

#pragma GCC visibility push(default)
extern "C" {
void start()
{
    cudaFree(nullptr);
}

void *take(size_t size)
{
    on_cpu->AllocateRaw(64, size, {});
    return on_gpu->AllocateRaw(64, size, {});
}

void give(void *block)
{
    on_gpu->DeallocateRaw(block);
}

void *GetPjrtApi()
{
    return &api;
}

void *take_by_call()
{
    void *results[3];
    api.execute(results);
    give(results[0]);
    give(results[1]);
    return results[2];
}

void TFE_Execute(void *, void **result, int *, void *)
{
    std::thread([=] { *result = take(100); }).join();
}
}
#pragma GCC visibility pop

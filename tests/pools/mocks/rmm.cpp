// The functions of librmm.so that the adapter redirects. With CALLER it is a library that uses
// them.
#include <cuda_runtime_api.h>

#include <cstddef>
#include <utility>

#ifndef MAXIMUM
#define MAXIMUM (~size_t{0})
#endif

namespace cuda
{
struct stream_ref {
    void *stream;
};
} // namespace cuda

namespace rmm::_RMM_99_2::mr::detail
{
struct block_base {
    char *start;
};

struct block : block_base {
    size_t size;
    bool is_head;
};

struct pool_memory_resource_impl {
    block expand_pool();
    block try_to_expand(size_t, size_t, cuda::stream_ref);
    std::pair<block, block> TAKE(const block &, size_t);
    block free_block(void *, size_t);
    size_t pool_size() const;
    size_t size_to_grow(size_t) const;
};

struct arena_memory_resource_impl {
    void *allocate(cuda::stream_ref, size_t, size_t);
    void deallocate(cuda::stream_ref, void *, size_t, size_t);
};

struct fixed_size_memory_resource_impl {
    std::pair<block_base, block_base> allocate_from_block(const block_base &, size_t);
    block_base free_block(void *, size_t);
};

#ifdef CALLER
static pool_memory_resource_impl pool;
static block rest;

extern "C" void start()
{
    rest = pool.expand_pool();
}

extern "C" void *take(size_t size)
{
    if (size > rest.size)
        return pool.try_to_expand(0, size, {}).start;
    auto [taken, left] = pool.TAKE(rest, size);
    rest = left;
    return taken.start;
}

extern "C" size_t give(void *start)
{
    return pool.free_block(start, 100).size;
}
#else
block pool_memory_resource_impl::expand_pool()
{
    block whole = {{nullptr}, 1 << 20, true};
    cudaMalloc(reinterpret_cast<void **>(&whole.start), whole.size);
    return whole;
}

block pool_memory_resource_impl::try_to_expand(size_t, size_t, cuda::stream_ref)
{
    return {};
}

std::pair<block, block> pool_memory_resource_impl::TAKE(const block &from, size_t size)
{
    return {{{from.start}, size, from.is_head}, {{from.start + size}, from.size - size, false}};
}

block pool_memory_resource_impl::free_block(void *start, size_t size)
{
    return {{static_cast<char *>(start)}, size, false};
}

size_t pool_memory_resource_impl::pool_size() const
{
    return 1 << 20;
}

size_t pool_memory_resource_impl::size_to_grow(size_t size) const
{
    return size <= MAXIMUM - pool_size() ? size : 0;
}

void *arena_memory_resource_impl::allocate(cuda::stream_ref, size_t, size_t)
{
    return nullptr;
}

void arena_memory_resource_impl::deallocate(cuda::stream_ref, void *, size_t, size_t)
{
}

std::pair<block_base, block_base>
fixed_size_memory_resource_impl::allocate_from_block(const block_base &from, size_t)
{
    return {from, {nullptr}};
}

block_base fixed_size_memory_resource_impl::free_block(void *start, size_t)
{
    return {static_cast<char *>(start)};
}
#endif
} // namespace rmm::_RMM_99_2::mr::detail

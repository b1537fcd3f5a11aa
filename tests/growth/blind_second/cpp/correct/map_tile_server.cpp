// Serves map tiles from a device cache. The least recently used tile is evicted once 96 are held.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <random>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

struct Tile {
    unsigned id;
    void *pixels;
};

int main()
{
    constexpr size_t tile_bytes = size_t{256} * 1024;
    std::mt19937 rng(11);
    std::list<Tile> cache;
    for (int request = 0; request < 900; ++request) {
        const unsigned id = rng() % 300;
        auto hit =
            std::find_if(cache.begin(), cache.end(), [id](const Tile &t) { return t.id == id; });
        if (hit != cache.end()) {
            cache.splice(cache.begin(), cache, hit);
            continue;
        }
        if (cache.size() == 96) {
            check(cudaFree(cache.back().pixels));
            cache.pop_back();
        }
        Tile tile{id, nullptr};
        check(cudaMalloc(&tile.pixels, tile_bytes));
        check(cudaMemset(tile.pixels, 0, tile_bytes));
        cache.push_front(tile);
    }
    for (const Tile &tile : cache)
        check(cudaFree(tile.pixels));
    return 0;
}

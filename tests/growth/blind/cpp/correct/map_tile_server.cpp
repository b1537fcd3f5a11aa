// Serves map tiles through a least-recently-used cache on the device. The cache holds at most 96
// tiles and frees each one that it evicts.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <random>
#include <vector>

static void check(cudaError_t status)
{
    if (status != cudaSuccess)
        std::abort();
}

struct Tile {
    int id;
    void *pixels;
};

int main()
{
    const size_t tile_bytes = size_t{256} * 256 * 4;
    std::vector<char> decoded(tile_bytes), response(4096);
    std::list<Tile> cache;
    std::mt19937 rng(11);
    std::geometric_distribution<int> popularity(0.02);

    for (int request = 0; request < 1500; ++request) {
        const int id = popularity(rng);
        auto hit =
            std::find_if(cache.begin(), cache.end(), [&](const Tile &t) { return t.id == id; });
        if (hit != cache.end()) {
            cache.splice(cache.begin(), cache, hit);
        } else {
            if (cache.size() == 96) {
                check(cudaFree(cache.back().pixels));
                cache.pop_back();
            }
            void *pixels = nullptr;
            check(cudaMalloc(&pixels, tile_bytes));
            check(cudaMemcpy(pixels, decoded.data(), tile_bytes, cudaMemcpyHostToDevice));
            cache.push_front({id, pixels});
        }
        check(cudaMemcpy(response.data(), cache.front().pixels, response.size(),
                         cudaMemcpyDeviceToHost));
    }
    for (const Tile &tile : cache)
        check(cudaFree(tile.pixels));
    return 0;
}

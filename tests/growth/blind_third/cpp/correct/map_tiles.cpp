#include <algorithm>
#include <cuda_runtime_api.h>
#include <list>
#include <random>

int main()
{
    std::list<std::pair<int, void *>> tiles;
    std::mt19937 rng(9);
    char pixel[4];
    for (int frame = 0; frame < 500; ++frame) {
        int id = int(rng() % 400);
        auto it = std::find_if(tiles.begin(), tiles.end(), [&](auto &t) { return t.first == id; });
        if (it != tiles.end()) {
            tiles.splice(tiles.begin(), tiles, it);
        } else {
            if (tiles.size() == 64) {
                cudaFree(tiles.back().second);
                tiles.pop_back();
            }
            void *p;
            cudaMalloc(&p, 65536);
            cudaMemset(p, 0, 65536);
            tiles.emplace_front(id, p);
        }
        cudaMemcpy(pixel, tiles.front().second, 4, cudaMemcpyDeviceToHost);
    }
    for (auto &t : tiles)
        cudaFree(t.second);
}

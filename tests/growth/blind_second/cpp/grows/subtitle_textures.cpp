// Caches rendered subtitles on the device by their text. The text includes a timestamp, so the
// cache gains an entry every second and is emptied only at exit.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <unordered_map>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

int main()
{
    constexpr size_t bytes = size_t{512} * 48 * 4;
    std::unordered_map<std::string, void *> textures;
    void *screen = nullptr;
    check(cudaMalloc(&screen, bytes));
    for (int frame = 0; frame < 1200; ++frame) {
        void *&texture = textures["Camera 1, " + std::to_string(frame / 25) + " s"];
        if (texture == nullptr) {
            check(cudaMalloc(&texture, bytes)); // leaks
            check(cudaMemset(texture, 255, bytes));
        }
        check(cudaMemcpy(screen, texture, bytes, cudaMemcpyDeviceToDevice));
    }
    for (const auto &entry : textures)
        check(cudaFree(entry.second));
    check(cudaFree(screen));
    return 0;
}

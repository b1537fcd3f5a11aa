// Plays six levels, each of which streams in its textures as the player advances. Every texture
// is freed when its level ends.
#include <cuda_runtime.h>

#include <cstdio>
#include <random>
#include <vector>

static bool play(int frames, void *screen, std::mt19937 &rng)
{
    std::vector<void *> textures;
    bool ok = true;
    for (int frame = 0; ok && frame < frames; ++frame) {
        if (frame % 4 == 0) {
            const size_t side = size_t{64} << (rng() % 4);
            void *texture = nullptr;
            size_t pitch = 0;
            ok = cudaMallocPitch(&texture, &pitch, side * 4, side) == cudaSuccess;
            if (!ok)
                break;
            cudaMemset2D(texture, pitch, 255, side * 4, side);
            textures.push_back(texture);
        }
        cudaMemcpy(screen, textures[rng() % textures.size()], 256, cudaMemcpyDeviceToDevice);
    }
    for (void *texture : textures)
        cudaFree(texture);
    return ok;
}

int main()
{
    void *screen = nullptr;
    if (cudaMalloc(&screen, size_t{1280} * 720 * 4) != cudaSuccess)
        return 1;
    std::mt19937 rng(1993);
    int finished = 0;
    for (int frames : {120, 200, 160, 260, 180, 320})
        finished += play(frames, screen, rng) ? 1 : 0;
    cudaFree(screen);
    std::printf("%d levels finished\n", finished);
    return finished == 6 ? 0 : 1;
}

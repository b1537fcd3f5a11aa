#include <cuda_runtime_api.h>
#include <map>
#include <random>

struct Channel {
    cudaStream_t stream;
    cudaEvent_t ready;
    void *taps;
    Channel()
    {
        cudaStreamCreate(&stream);
        cudaEventCreate(&ready);
        cudaMalloc(&taps, 32768);
    }
    Channel(const Channel &) = delete;
    ~Channel()
    {
        cudaFree(taps);
        cudaEventDestroy(ready);
        cudaStreamDestroy(stream);
    }
};

int main()
{
    std::map<int, Channel> channels;
    std::minstd_rand rng(7);
    for (int packet = 0; packet < 400; ++packet) {
        Channel &c = channels[int(rng() % 24)];
        cudaMemsetAsync(c.taps, 0, 32768, c.stream);
        cudaEventRecord(c.ready, c.stream);
        cudaEventSynchronize(c.ready);
    }
}

#include <cuda_runtime_api.h>
#include <queue>

int main()
{
    const size_t bytes = 160 * 120 * 3;
    std::queue<void *> pending;
    for (int tick = 0; tick < 240; ++tick) {
        for (int eye = 0; eye < 2; ++eye) {
            void *img;
            cudaMalloc(&img, bytes);
            cudaMemset(img, eye, bytes);
            pending.push(img);
        }
        cudaDeviceSynchronize();
        cudaFree(pending.front());
        pending.pop();
    }
    for (; !pending.empty(); pending.pop())
        cudaFree(pending.front());
}

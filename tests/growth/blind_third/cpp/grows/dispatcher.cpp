#include <cuda_runtime_api.h>
#include <vector>

struct Dispatcher {
    struct Slot {
        cudaStream_t s;
        bool busy;
    };
    std::vector<Slot> slots;
    cudaStream_t acquire()
    {
        for (auto &x : slots)
            if (!x.busy) {
                x.busy = true;
                return x.s;
            }
        cudaStream_t s;
        cudaStreamCreate(&s);
        slots.push_back({s, true});
        return s;
    }
    void release(cudaStream_t s)
    {
        for (auto x : slots)
            if (x.s == s)
                x.busy = false;
    }
    ~Dispatcher()
    {
        for (auto &x : slots)
            cudaStreamDestroy(x.s);
    }
};

int main()
{
    Dispatcher d;
    void *out;
    cudaMalloc(&out, 4096);
    for (int task = 0; task < 150; ++task) {
        auto s = d.acquire();
        cudaMemsetAsync(out, 0, 4096, s);
        cudaStreamSynchronize(s);
        d.release(s);
    }
    cudaFree(out);
}

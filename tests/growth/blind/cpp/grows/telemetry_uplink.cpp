// Sends telemetry frames and queues those that cannot be sent. Once the link drops it is never
// reopened, so every later frame stays in the unbounded retry queue until shutdown.
#include <cuda_runtime.h>

#include <cstdio>
#include <deque>
#include <vector>

struct Link {
    int lease = 650;
    std::vector<char> wire = std::vector<char>(24576);

    bool send(const void *frame)
    {
        if (lease == 0)
            return false;
        --lease;
        cudaMemcpy(wire.data(), frame, wire.size(), cudaMemcpyDeviceToHost);
        return true;
    }
};

int main()
{
    Link link;
    std::deque<void *> retry;
    for (int tick = 0; tick < 1000; ++tick) {
        void *frame = nullptr;
        if (cudaMalloc(&frame, link.wire.size()) != cudaSuccess)
            return 1;
        cudaMemset(frame, tick & 0xff, link.wire.size());
        retry.push_back(frame); // leaks
        while (!retry.empty() && link.send(retry.front())) {
            cudaFree(retry.front());
            retry.pop_front();
        }
    }
    std::printf("%zu frames unsent\n", retry.size());
    for (void *frame : retry)
        cudaFree(frame);
    return 0;
}

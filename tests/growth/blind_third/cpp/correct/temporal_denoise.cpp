#include <cuda_runtime_api.h>
#include <deque>
#include <vector>

int main()
{
    std::vector<unsigned char> frame(320 * 240);
    std::deque<void *> window;
    for (int f = 0; f < 150; ++f) {
        void *d;
        cudaMalloc(&d, frame.size());
        cudaMemcpy(d, frame.data(), frame.size(), cudaMemcpyHostToDevice);
        window.push_back(d);
        if (window.size() > 30) {
            cudaFree(window.front());
            window.pop_front();
        }
        cudaMemcpy(frame.data(), window[window.size() / 2], frame.size(), cudaMemcpyDeviceToHost);
    }
    for (void *d : window)
        cudaFree(d);
}

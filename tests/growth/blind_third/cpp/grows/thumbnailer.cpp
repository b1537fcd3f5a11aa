#include <cuda_runtime_api.h>
#include <string>
#include <unordered_map>

int main()
{
    std::unordered_map<std::string, void *> decoded;
    char thumb[1024];
    for (int now = 0; now < 220; ++now) {
        std::string url = "img" + std::to_string(now % 6) + ".jpg?t=" + std::to_string(now);
        void *&p = decoded[url];
        if (!p) {
            cudaMalloc(&p, 120000);
            cudaMemset(p, 0, 120000);
        }
        cudaMemcpy(thumb, p, sizeof thumb, cudaMemcpyDeviceToHost);
    }
    for (auto &[url, p] : decoded)
        cudaFree(p);
}

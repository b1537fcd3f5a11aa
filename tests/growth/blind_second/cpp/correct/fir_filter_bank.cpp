// Filters audio blocks with coefficient tables built on first use. The cache never evicts, but
// there are only 40 presets.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

int main()
{
    std::mt19937 rng(31);
    std::geometric_distribution<int> popularity(0.12);
    std::map<int, void *> tables;
    for (int block = 0; block < 800; ++block) {
        const int preset = std::min(popularity(rng), 39);
        void *&table = tables[preset];
        if (table == nullptr) {
            CHECK(cudaMalloc(&table, 32768));
            CHECK(cudaMemset(table, preset, 32768));
        }
        void *output = nullptr;
        CHECK(cudaMalloc(&output, 16384));
        CHECK(cudaMemcpy(output, table, 16384, cudaMemcpyDeviceToDevice));
        CHECK(cudaFree(output));
    }
    for (const auto &entry : tables)
        CHECK(cudaFree(entry.second));
    return 0;
}

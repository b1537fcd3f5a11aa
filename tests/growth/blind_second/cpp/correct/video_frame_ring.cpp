// Streams video frames through a ring of device slots. Each slot is allocated on first use and
// then reused, so there are never more than 24.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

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
    constexpr size_t frame_bytes = size_t{320} * 240 * 3;
    std::vector<unsigned char> frame(frame_bytes, 16);
    std::array<void *, 24> ring{};
    for (size_t n = 0; n < 400; ++n) {
        void *&slot = ring[n % ring.size()];
        if (slot == nullptr)
            CHECK(cudaMalloc(&slot, frame_bytes));
        CHECK(cudaMemcpy(slot, frame.data(), frame_bytes, cudaMemcpyHostToDevice));
    }
    for (void *slot : ring)
        CHECK(cudaFree(slot));
    return 0;
}

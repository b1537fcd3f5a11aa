// Gathers the frames of each group of pictures on the device, encodes the group and drops it.
// A scene cut ends a group early, and no group is longer than 48 frames.
#include <cuda_runtime.h>

#include <memory>
#include <random>
#include <vector>

namespace
{
struct DeviceDelete {
    void operator()(void *p) const
    {
        cudaFree(p);
    }
};
using Surface = std::unique_ptr<void, DeviceDelete>;
constexpr size_t frame_bytes = size_t{640} * 360 * 3 / 2;

Surface capture(int shade)
{
    void *raw = nullptr;
    if (cudaMalloc(&raw, frame_bytes) != cudaSuccess)
        return nullptr;
    cudaMemset(raw, shade, frame_bytes);
    return Surface(raw);
}

void encode(const std::vector<Surface> &group)
{
    std::vector<char> packet(2048);
    for (const Surface &frame : group)
        cudaMemcpy(packet.data(), frame.get(), packet.size(), cudaMemcpyDeviceToHost);
}
} // namespace

int main()
{
    std::mt19937 rng(5);
    std::bernoulli_distribution scene_cut(0.015);
    std::vector<Surface> group;
    for (int frame = 0; frame < 700; ++frame) {
        group.push_back(capture(frame % 256));
        if (!group.back())
            return 1;
        if (group.size() == 48 || scene_cut(rng)) {
            encode(group);
            group.clear();
        }
    }
    encode(group);
    return 0;
}

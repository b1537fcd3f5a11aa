// Uploads lidar scans of varying length into one buffer, which is replaced whenever a scan does
// not fit. The sensor gives at most 120,000 points, so the buffer stops at that size.
#include <cuda_runtime.h>

#include <cstdio>
#include <random>
#include <vector>

struct Point {
    float x, y, z, intensity;
};

int main()
{
    constexpr size_t kMaxPoints = 120000;
    std::vector<Point> scan(kMaxPoints);
    std::mt19937 rng(2024);
    std::uniform_int_distribution<size_t> returns(5000, kMaxPoints);
    Point *cloud = nullptr;
    size_t capacity = 0;

    for (int sweep = 0; sweep < 400; ++sweep) {
        const size_t count = returns(rng);
        if (count > capacity) {
            cudaFree(cloud);
            if (cudaMalloc(&cloud, count * sizeof(Point)) != cudaSuccess)
                return 1;
            capacity = count;
        }
        cudaMemcpy(cloud, scan.data(), count * sizeof(Point), cudaMemcpyHostToDevice);
    }
    std::printf("largest scan: %zu points\n", capacity);
    cudaFree(cloud);
    return 0;
}

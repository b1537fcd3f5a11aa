// Appends sensor readings to a device log that doubles when full. The log is flushed to the host
// on reaching 4 MiB, so it never doubles past that.
#include <cuda_runtime.h>

#include <cstdlib>
#include <vector>

struct Log {
    char *data = nullptr;
    size_t used = 0;
    size_t capacity = 0;
};

static void append(Log &log, const std::vector<char> &reading)
{
    if (log.used + reading.size() > log.capacity) {
        log.capacity = log.capacity == 0 ? reading.size() : log.capacity * 2;
        char *larger = nullptr;
        if (cudaMalloc(&larger, log.capacity) != cudaSuccess)
            std::abort();
        if (log.used > 0)
            cudaMemcpy(larger, log.data, log.used, cudaMemcpyDeviceToDevice);
        cudaFree(log.data);
        log.data = larger;
    }
    cudaMemcpy(log.data + log.used, reading.data(), reading.size(), cudaMemcpyHostToDevice);
    log.used += reading.size();
}

int main()
{
    const std::vector<char> reading(8192, 1);
    std::vector<char> archive(size_t{4} << 20);
    Log log;
    for (int tick = 0; tick < 2400; ++tick) {
        append(log, reading);
        if (log.used == archive.size()) {
            cudaMemcpy(archive.data(), log.data, log.used, cudaMemcpyDeviceToHost);
            log.used = 0;
        }
    }
    cudaFree(log.data);
    return 0;
}

// Imports batches of records, some of which fail validation after their buffers are allocated.
// The buffers are owned by objects, so the exception frees them too.
#include <cuda_runtime.h>

#include <iostream>
#include <random>
#include <stdexcept>
#include <vector>

class DeviceBuffer
{
  public:
    explicit DeviceBuffer(size_t bytes)
    {
        if (cudaMalloc(&data_, bytes) != cudaSuccess)
            throw std::runtime_error("out of device memory");
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    DeviceBuffer &operator=(const DeviceBuffer &) = delete;
    ~DeviceBuffer()
    {
        cudaFree(data_);
    }
    void *get() const
    {
        return data_;
    }

  private:
    void *data_ = nullptr;
};

static void import_batch(const std::vector<int> &rows)
{
    const size_t bytes = rows.size() * sizeof(int);
    DeviceBuffer raw(bytes);
    cudaMemcpy(raw.get(), rows.data(), bytes, cudaMemcpyHostToDevice);
    if (rows.front() % 13 == 0)
        throw std::invalid_argument("bad header");
    DeviceBuffer parsed(bytes * 2);
    cudaMemcpy(parsed.get(), raw.get(), bytes, cudaMemcpyDeviceToDevice);
}

int main()
{
    std::mt19937 rng(8);
    int rejected = 0;
    for (int batch = 0; batch < 600; ++batch) {
        try {
            import_batch(std::vector<int>(1000 + rng() % 30000, batch));
        } catch (const std::invalid_argument &) {
            ++rejected;
        } catch (const std::exception &error) {
            std::cerr << error.what() << '\n';
            return 1;
        }
    }
    std::cout << rejected << " batches rejected\n";
    return 0;
}

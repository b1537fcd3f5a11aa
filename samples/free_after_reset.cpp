// Main ends with a device reset, and the tensor's destructor runs after that.
// The fix: end the tensor's scope before the reset.
#include <cuda_runtime.h>

struct Tensor {
    float *data;
    explicit Tensor(size_t count)
    {
        cudaMalloc(&data, count * sizeof(float));
    }
    Tensor(const Tensor &) = delete;
    ~Tensor()
    {
        cudaFree(data);
    }
};

int main()
{
    Tensor weights(1024);
    cudaDeviceReset();
}

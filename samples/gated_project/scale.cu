// Scales a vector several times, and forgets to free the output each time.
#include <cstdlib>

const int COUNT = 256;

__global__ void multiply(const float *in, float *out, float factor)
{
    out[threadIdx.x] = in[threadIdx.x] * factor;
}

void scale(float *values, float factor)
{
    size_t bytes = COUNT * sizeof(float);
    float *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, values, bytes, cudaMemcpyHostToDevice);
    multiply<<<1, COUNT>>>(in, out, factor);
    cudaMemcpy(values, out, bytes, cudaMemcpyDeviceToHost);
    cudaFree(in);
}

int main(int argc, char **argv)
{
    float values[COUNT] = {1.0f};
    for (long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1; rounds > 0; rounds--)
        scale(values, 2.0f);
    return cudaDeviceSynchronize() != cudaSuccess;
}

// The worker's kernel.

__global__ void do_nothing()
{
}

extern "C" cudaError_t launch_kernel(cudaStream_t stream)
{
    do_nothing<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
}

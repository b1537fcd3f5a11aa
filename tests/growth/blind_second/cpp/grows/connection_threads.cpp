// Handles each connection on a new thread with a lazily created stream. Nothing destroys the
// stream when its thread ends.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

static cudaStream_t thread_stream()
{
    thread_local cudaStream_t stream = nullptr;
    if (stream == nullptr)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); // leaks
    return stream;
}

static void serve(int messages)
{
    for (int i = 0; i < messages; ++i) {
        void *payload = nullptr;
        check(cudaMalloc(&payload, 20000));
        check(cudaMemsetAsync(payload, 0, 20000, thread_stream()));
        check(cudaStreamSynchronize(thread_stream()));
        check(cudaFree(payload));
    }
}

int main()
{
    for (int connection = 0; connection < 60; ++connection)
        std::thread(serve, 2 + connection % 5).join();
    return 0;
}

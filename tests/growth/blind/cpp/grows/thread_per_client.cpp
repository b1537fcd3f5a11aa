// Serves each client on a new thread with a lazily created thread-local stream. The threads end
// but their streams are never destroyed.
#include <cuda_runtime.h>

#include <array>
#include <cstdlib>
#include <thread>

static cudaStream_t local_stream()
{
    thread_local cudaStream_t stream = nullptr;
    if (stream == nullptr)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); // leaks
    return stream;
}

static void serve(int client)
{
    std::array<char, 1024> reply{};
    for (int message = 0; message < 2 + client % 4; ++message) {
        void *buffer = nullptr;
        if (cudaMalloc(&buffer, 32768) != cudaSuccess)
            std::abort();
        cudaMemsetAsync(buffer, message, 32768, local_stream());
        cudaMemcpyAsync(reply.data(), buffer, reply.size(), cudaMemcpyDeviceToHost, local_stream());
        cudaStreamSynchronize(local_stream());
        cudaFree(buffer);
    }
}

int main()
{
    int client = 0;
    for (int wave = 0; wave < 40; ++wave) {
        std::array<std::thread, 3> handlers;
        for (auto &handler : handlers)
            handler = std::thread(serve, client++);
        for (auto &handler : handlers)
            handler.join();
    }
    return 0;
}

#include <cuda_runtime_api.h>
#include <stack>

int main()
{
    constexpr size_t bytes = 200 * 200 * sizeof(float);
    void *field, *adjoint;
    cudaMalloc(&field, bytes);
    cudaMalloc(&adjoint, bytes);
    std::stack<void *> tape;
    for (int t = 0; t < 120; ++t) {
        cudaMemset(field, t, bytes);
        void *snap;
        cudaMalloc(&snap, bytes);
        cudaMemcpy(snap, field, bytes, cudaMemcpyDeviceToDevice);
        tape.push(snap);
        cudaDeviceSynchronize();
    }
    for (; !tape.empty(); tape.pop()) {
        cudaMemcpy(adjoint, tape.top(), bytes, cudaMemcpyDeviceToDevice);
        cudaDeviceSynchronize();
        cudaFree(tape.top());
    }
    cudaFree(field);
    cudaFree(adjoint);
}

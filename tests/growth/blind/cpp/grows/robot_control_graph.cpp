// Captures a control step as a graph and rebuilds it whenever the plan changes. Each rebuild
// overwrites the previous executable graph without destroying it.
#include <cuda_runtime.h>

#include <cstdlib>
#include <random>

struct Controller {
    cudaStream_t stream = nullptr;
    cudaGraphExec_t exec = nullptr;
    void *plan = nullptr;
    void *command = nullptr;
};

static void ok(cudaError_t code)
{
    if (code != cudaSuccess)
        std::abort();
}

static void rebuild(Controller &c, size_t horizon)
{
    cudaGraph_t graph = nullptr;
    ok(cudaStreamBeginCapture(c.stream, cudaStreamCaptureModeThreadLocal));
    ok(cudaMemsetAsync(c.plan, 0, horizon * 64, c.stream));
    ok(cudaMemcpyAsync(c.command, c.plan, 64, cudaMemcpyDeviceToDevice, c.stream));
    ok(cudaStreamEndCapture(c.stream, &graph));
    ok(cudaGraphInstantiateWithFlags(&c.exec, graph, 0)); // leaks
    ok(cudaGraphDestroy(graph));
}

int main()
{
    Controller c;
    ok(cudaStreamCreate(&c.stream));
    ok(cudaMalloc(&c.plan, 16384));
    ok(cudaMalloc(&c.command, 64));
    std::mt19937 rng(6);
    for (int tick = 0; tick < 1600; ++tick) {
        if (tick == 0 || rng() % 25 == 0)
            rebuild(c, 16 + rng() % 200);
        ok(cudaGraphLaunch(c.exec, c.stream));
        ok(cudaStreamSynchronize(c.stream));
    }
    ok(cudaGraphExecDestroy(c.exec));
    ok(cudaFree(c.command));
    ok(cudaFree(c.plan));
    ok(cudaStreamDestroy(c.stream));
    return 0;
}

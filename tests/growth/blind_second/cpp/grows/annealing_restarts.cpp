// Restarts an annealing search several times. Each restart allocates a new coupling matrix over
// the pointer to the previous one.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

struct Solver {
    void *couplings = nullptr;

    void reset()
    {
        CHECK(cudaMalloc(&couplings, size_t{24} << 20)); // leaks
        CHECK(cudaMemset(couplings, 0, 65536));
    }
    void sweep() const
    {
        void *proposal = nullptr;
        CHECK(cudaMalloc(&proposal, 65536));
        CHECK(cudaMemcpy(proposal, couplings, 65536, cudaMemcpyDeviceToDevice));
        CHECK(cudaFree(proposal));
    }
};

int main()
{
    Solver solver;
    for (int restart = 0; restart < 6; ++restart) {
        solver.reset();
        for (int i = 0; i < 120; ++i)
            solver.sweep();
    }
    CHECK(cudaFree(solver.couplings));
    return 0;
}

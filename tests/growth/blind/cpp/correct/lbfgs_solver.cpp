// Runs a limited-memory quasi-Newton solver. It allocates a pair of correction vectors in every
// iteration and keeps only the latest 20 pairs.
#include <cuda_runtime.h>

#include <cstdlib>
#include <deque>
#include <utility>

constexpr size_t kBytes = 50000 * sizeof(double);

static double *new_vector()
{
    double *v = nullptr;
    if (cudaMalloc(&v, kBytes) != cudaSuccess)
        std::abort();
    cudaMemset(v, 0, kBytes);
    return v;
}

int main()
{
    double *x = new_vector();
    double *gradient = new_vector();
    std::deque<std::pair<double *, double *>> history;
    auto drop_oldest = [&history] {
        cudaFree(history.front().first);
        cudaFree(history.front().second);
        history.pop_front();
    };

    for (int iteration = 0; iteration < 130; ++iteration) {
        double *s = new_vector();
        double *y = new_vector();
        cudaMemcpy(s, x, kBytes, cudaMemcpyDeviceToDevice);
        cudaMemcpy(y, gradient, kBytes, cudaMemcpyDeviceToDevice);
        history.emplace_back(s, y);
        if (history.size() > 20)
            drop_oldest();
    }

    while (!history.empty())
        drop_oldest();
    cudaFree(gradient);
    cudaFree(x);
    return 0;
}

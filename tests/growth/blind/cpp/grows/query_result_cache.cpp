// Caches the result of each query on the device. Nothing is evicted and new queries keep coming,
// so the cache grows until its destructor runs at exit.
#include <cuda_runtime.h>

#include <cstdlib>
#include <random>
#include <string>
#include <unordered_map>

class ResultCache
{
  public:
    ~ResultCache()
    {
        for (auto &entry : results_)
            cudaFree(entry.second);
    }

    const void *lookup(const std::string &query)
    {
        auto found = results_.find(query);
        if (found != results_.end())
            return found->second;
        const size_t bytes = 4096 * query.size();
        void *rows = nullptr;
        if (cudaMalloc(&rows, bytes) != cudaSuccess)
            std::abort();
        cudaMemset(rows, 0, bytes);
        results_[query] = rows; // leaks
        return rows;
    }

  private:
    std::unordered_map<std::string, void *> results_;
};

int main()
{
    ResultCache cache;
    std::mt19937 rng(3);
    char page[512];
    for (int i = 0; i < 1000; ++i) {
        const bool popular = rng() % 100 < 75;
        const std::string query = popular ? "top products " + std::to_string(rng() % 20)
                                          : "order " + std::to_string(rng());
        cudaMemcpy(page, cache.lookup(query), sizeof page, cudaMemcpyDeviceToHost);
    }
    return 0;
}

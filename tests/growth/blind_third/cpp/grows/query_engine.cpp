#include <cuda_runtime_api.h>
#include <vector>

class Engine
{
    std::vector<void *> owned;
    void *allocate(size_t n)
    {
        cudaMalloc(&owned.emplace_back(), n);
        return owned.back();
    }
    void *table = allocate(64 << 20);

  public:
    int count(int key)
    {
        void *counter = allocate(sizeof(int));
        cudaMemcpy(table, &key, sizeof key, cudaMemcpyHostToDevice);
        cudaMemset(counter, 0, sizeof(int));
        int n = 0;
        cudaMemcpy(&n, counter, sizeof n, cudaMemcpyDeviceToHost);
        return n;
    }
    ~Engine()
    {
        for (void *p : owned)
            cudaFree(p);
    }
};

int main()
{
    Engine engine;
    for (int q = 0; q < 800; ++q)
        engine.count(q);
}

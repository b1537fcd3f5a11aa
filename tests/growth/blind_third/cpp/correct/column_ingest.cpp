#include <algorithm>
#include <cuda_runtime_api.h>
#include <vector>

struct Column {
    char *data = nullptr;
    size_t size = 0, capacity = 0;
    void append(const void *src, size_t n)
    {
        if (size + n > capacity) {
            capacity = std::max(2 * capacity, size + n);
            void *p;
            cudaMalloc(&p, capacity);
            if (size)
                cudaMemcpy(p, data, size, cudaMemcpyDeviceToDevice);
            cudaFree(data);
            data = static_cast<char *>(p);
        }
        cudaMemcpy(data + size, src, n, cudaMemcpyHostToDevice);
        size += n;
    }
    ~Column()
    {
        cudaFree(data);
    }
};

int main()
{
    std::vector<char> table(200 * 16384);
    Column col;
    for (size_t off = 0; off < table.size(); off += 16384)
        col.append(&table[off], 16384);
    cudaMemcpy(table.data(), col.data, col.size, cudaMemcpyDeviceToHost);
}

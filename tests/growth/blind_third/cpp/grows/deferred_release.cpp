#include <cuda_runtime_api.h>
#include <vector>

class Mesh
{
    void *vertices = nullptr;
    std::vector<void *> retired;

  public:
    void update(const std::vector<float> &v)
    {
        if (vertices)
            retired.push_back(vertices);
        cudaMalloc(&vertices, v.size() * sizeof(float));
        cudaMemcpy(vertices, v.data(), v.size() * sizeof(float), cudaMemcpyHostToDevice);
    }
    void collect()
    {
        for (void *p : retired)
            cudaFree(p);
        retired.clear();
    }
    ~Mesh()
    {
        collect();
        cudaFree(vertices);
    }
};

int main()
{
    Mesh cloth;
    for (int f = 0; f < 200; ++f) {
        cloth.update(std::vector<float>(9000 + f * 37 % 500));
        cudaDeviceSynchronize();
    }
}

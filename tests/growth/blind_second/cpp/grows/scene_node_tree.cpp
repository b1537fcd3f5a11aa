// Builds and discards a small scene for each level. Children own their parent through a shared
// pointer, so no node or mesh is ever destroyed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

struct Node {
    void *mesh = nullptr;
    std::shared_ptr<Node> parent;
    std::vector<std::shared_ptr<Node>> children;

    explicit Node(size_t bytes)
    {
        CHECK(cudaMalloc(&mesh, bytes));
        CHECK(cudaMemset(mesh, 0, bytes));
    }
    Node(const Node &) = delete;
    Node &operator=(const Node &) = delete;
    ~Node()
    {
        cudaFree(mesh);
    }
};

int main()
{
    for (size_t level = 0; level < 14; ++level) {
        auto root = std::make_shared<Node>(400000);
        for (size_t i = 0; i < 3 + level % 4; ++i) {
            auto child = std::make_shared<Node>(30000 * (i + 1));
            child->parent = root; // leaks
            root->children.push_back(child);
        }
        CHECK(cudaDeviceSynchronize());
    }
    return 0;
}

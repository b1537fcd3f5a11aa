// Opens and closes documents whose nodes own vertex buffers. A group and its children hold shared
// pointers to each other, so documents with a group are never destroyed.
#include <cuda_runtime.h>

#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

struct Node {
    explicit Node(size_t bytes)
    {
        if (cudaMalloc(&vertices, bytes) != cudaSuccess)
            std::abort();
        cudaMemset(vertices, 0, bytes);
    }
    Node(const Node &) = delete;
    Node &operator=(const Node &) = delete;
    ~Node()
    {
        cudaFree(vertices);
    }

    void *vertices = nullptr;
    std::shared_ptr<Node> parent;
    std::vector<std::shared_ptr<Node>> children;
};

static void attach(const std::shared_ptr<Node> &group, const std::shared_ptr<Node> &child)
{
    group->children.push_back(child);
    child->parent = group; // leaks
}

int main()
{
    std::mt19937 rng(64);
    for (int document = 0; document < 85; ++document) {
        std::vector<std::shared_ptr<Node>> nodes(4 + rng() % 12);
        for (auto &node : nodes)
            node = std::make_shared<Node>(12 * (500 + rng() % 9000));
        if (rng() % 3 == 0) {
            attach(nodes[0], nodes[1]);
            attach(nodes[0], nodes[2]);
        }
        cudaDeviceSynchronize();
    }
    return 0;
}
